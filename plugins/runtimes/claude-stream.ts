import {
  crashOf,
  type Failure,
  type FailureKind,
  type RuntimeCall,
  type RuntimeEvent,
  type RuntimeResult,
  type SpawnResult,
  type TokenCounts,
} from 'unison-build/plugin'

interface ClaudeUsage {
  input_tokens?: number
  cache_read_input_tokens?: number
  cache_creation_input_tokens?: number
  output_tokens?: number
}

interface Block {
  type?: string
  text?: string
  name?: string
  input?: { command?: string; file_path?: string; notebook_path?: string; path?: string; pattern?: string }
}

/** The fields that Unison reads, from any of the CLI's events. */
export interface ClaudeEvent {
  type?: string
  subtype?: string
  message?: { id?: string; content?: Block[]; usage?: ClaudeUsage }
  error?: string
  error_status?: number | null
  attempt?: number
  rate_limit_info?: { status?: string; resetsAt?: number }
  is_error?: boolean
  result?: string
  errors?: string[]
  structured_output?: unknown
  api_error_status?: number | null
  terminal_reason?: string
  usage?: ClaudeUsage
  total_cost_usd?: number
  permission_denials?: { tool_name?: string; tool_input?: Block['input'] }[]
}

const KINDS: Record<string, FailureKind> = {
  prompt_too_long: 'context-overflow',
  error_max_budget_usd: 'budget',
  error_max_structured_output_retries: 'invalid-answer',
  max_output_tokens: 'invalid-answer',
  authentication_failed: 'login',
  billing_error: 'login',
  model_not_found: 'model',
  rate_limit: 'rate-limit',
  overloaded: 'server',
  server_error: 'server',
}

const OPERATIONS: Record<string, 'execute' | 'read' | 'write'> = {
  Bash: 'execute',
  Read: 'read',
  Edit: 'write',
  Write: 'write',
  NotebookEdit: 'write',
}

/** Follows the events of one Claude Code process. */
export class ClaudeStream {
  readonly #call: RuntimeCall
  // Each block of a message repeats the message's usage.
  readonly #usageByMessage = new Map<string | undefined, ClaudeUsage>()
  #final: ClaudeEvent | undefined
  #lastError: string | undefined
  #closedWindow: { resetsAt?: number } | undefined

  constructor(call: RuntimeCall) {
    this.#call = call
  }

  read(event: ClaudeEvent): void {
    if (event.type === 'assistant') this.#readMessage(event)
    else if (event.subtype === 'api_retry') this.#readRetry(event)
    else if (event.type === 'rate_limit_event') {
      this.#closedWindow = event.rate_limit_info?.status === 'rejected' ? event.rate_limit_info : undefined
    } else if (event.type === 'result') {
      this.#final = event
      this.#call.answered()
    } else this.#call.report({ type: 'text', text: '' })
  }

  result(spawned: SpawnResult): RuntimeResult {
    const final = this.#final
    if (!final) return { type: 'failure', failure: crashOf(spawned) }
    const denials = (final.permission_denials ?? []).map(
      ({ tool_name, tool_input }) => `${tool_name} ${targetOf(tool_input)}`,
    )
    const usage = { ...countsOf([final.usage ?? {}]), usd: final.total_cost_usd }
    // An error from the API also ends with the subtype "success".
    if (final.is_error || final.subtype !== 'success')
      return { type: 'failure', failure: this.#failure(final), usage, denials }
    if (!spawned.isClean) return { type: 'failure', failure: crashOf(spawned), usage, denials }
    return { type: 'answer', text: final.result ?? '', json: final.structured_output, usage, denials }
  }

  #readMessage({ message, error }: ClaudeEvent): void {
    this.#lastError = error
    this.#usageByMessage.set(message?.id, message?.usage ?? {})
    this.#call.report({ type: 'usage', usage: countsOf([...this.#usageByMessage.values()]) })
    for (const block of message?.content ?? []) this.#call.report(eventOf(block))
  }

  #readRetry({ error, error_status, attempt = 1 }: ClaudeEvent): void {
    this.#call.report({ type: 'retry', message: `${error_status ?? 'no connection'} ${error ?? ''}`.trim() })
    // One retry may refresh a login. After that the CLI would go on for minutes with a key that cannot work.
    if (error === 'authentication_failed' && attempt >= 2) {
      this.#call.abandon({ kind: 'login', message: `The provider refused the login (${error_status}).` })
    }
  }

  #failure(final: ClaudeEvent): Failure {
    const message = final.result || final.errors?.join('; ') || `The run ended with ${final.subtype}.`
    const named = [final.terminal_reason, final.subtype, this.#lastError].map((name) => KINDS[name ?? '']).find(Boolean)
    const isServerFault = final.terminal_reason === 'api_error' && (final.api_error_status ?? 500) >= 500
    const kind = named ?? (isServerFault ? 'server' : 'crash')
    if (kind !== 'rate-limit' || !this.#closedWindow) return { kind, message }
    const { resetsAt } = this.#closedWindow
    return { kind: 'usage-window', message, retryAt: resetsAt && resetsAt * 1000 }
  }
}

const targetOf = (input: Block['input']): string =>
  String(input?.command ?? input?.file_path ?? input?.notebook_path ?? input?.pattern ?? input?.path ?? '')

function eventOf({ type, text = '', name = '', input }: Block): RuntimeEvent {
  // That tool is how the answer arrives.
  if (type !== 'tool_use' || name === 'StructuredOutput') return { type: 'text', text }
  const operation = OPERATIONS[name] ?? 'other'
  return { type: 'tool', operation, target: operation === 'other' ? `${name} ${targetOf(input)}` : targetOf(input) }
}

function countsOf(usages: ClaudeUsage[]): TokenCounts {
  const total = (field: keyof ClaudeUsage) => usages.reduce((sum, usage) => sum + (usage[field] ?? 0), 0)
  return {
    inputTokens: total('input_tokens') + total('cache_creation_input_tokens'),
    cachedTokens: total('cache_read_input_tokens'),
    outputTokens: total('output_tokens'),
  }
}
