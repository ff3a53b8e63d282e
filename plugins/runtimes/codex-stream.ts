import {
  crashOf,
  type Failure,
  type FailureKind,
  type RuntimeCall,
  type RuntimeResult,
  type SpawnResult,
  type TokenCounts,
} from 'unison-build/plugin'
import { refusalsIn } from './codex-refusals.js'

interface Item {
  id?: string
  type?: string
  text?: string
  command?: string
  changes?: { path: string }[]
  server?: string
  tool?: string
}

/** The fields that Unison reads, from any of the CLI's events. */
export interface CodexEvent {
  type?: string
  thread_id?: string
  item?: Item
  message?: string
  error?: { message?: string }
  usage?: { input_tokens?: number; cached_input_tokens?: number; output_tokens?: number }
}

// Codex gives no error codes, so the message of its failure event is all there is. The first match wins.
const KINDS: [RegExp, FailureKind][] = [
  [/usage limit/i, 'usage-window'],
  [/status:? 40[13]\b|Missing environment variable|\b(log|sign) ?in\b|quota exceeded/i, 'login'],
  [/status:? 429\b|rate limit/i, 'rate-limit'],
  [/ran out of room|context window|exceeds the maximum length/i, 'context-overflow'],
  [/Incomplete response.*max_output_tokens/i, 'invalid-answer'],
  [/status:? 5\d\d\b|high demand|at capacity|stream disconnected|connection failed|error sending request/i, 'server'],
  [/status:? 404\b|model.*(does not exist|not found|not supported)/i, 'model'],
]

const TOOL_ITEMS = ['command_execution', 'file_change', 'mcp_tool_call', 'web_search']

const MOST_WAITS_FOR_NETWORK = 3

/** Follows the events of one Codex process. */
export class CodexStream {
  readonly #call: RuntimeCall
  readonly #seenItems = new Set<string | undefined>()
  readonly #startedAt = new Date()
  #thread: string | undefined
  #answer = ''
  #final: CodexEvent | undefined
  #waitsForNetwork = 0

  constructor(call: RuntimeCall) {
    this.#call = call
  }

  read(event: CodexEvent): void {
    this.#thread ??= event.thread_id
    if (event.item) this.#readItem(event.item)
    else if (event.type === 'error') this.#readError(event.message ?? '')
    else if (event.type === 'turn.completed' || event.type === 'turn.failed') {
      this.#final = event
      this.#call.answered()
    }
  }

  result(spawned: SpawnResult): RuntimeResult {
    const refusals = this.#thread ? refusalsIn(this.#thread, this.#startedAt) : []
    // The risk policy judges what was tried, whether or not it worked.
    for (const refusal of refusals) this.#call.report({ type: 'tool', ...refusal })
    return { ...this.#outcome(spawned), denials: refusals.map(({ operation, target }) => `${operation} ${target}`) }
  }

  #outcome(spawned: SpawnResult): RuntimeResult {
    const usage = countsOf(this.#final?.usage)
    if (this.#final?.type === 'turn.failed')
      return { type: 'failure', failure: classify(this.#final.error?.message ?? '') }
    if (this.#final && spawned.isClean) return { type: 'answer', text: this.#answer, usage }
    // A prompt that is too large is refused on stderr alone.
    const kind = classify(spawned.stderr).kind === 'context-overflow' ? 'context-overflow' : 'crash'
    return { type: 'failure', failure: { ...crashOf(spawned), kind }, usage }
  }

  #readItem({ id, type, text = '', command = '', changes = [], server, tool }: Item): void {
    const { report } = this.#call
    this.#waitsForNetwork = 0
    if (type === 'agent_message') this.#answer = text
    report({ type: 'text', text: type === 'agent_message' ? text : '' })
    // An item is announced when it starts and again when it ends.
    if (this.#seenItems.has(id)) return
    this.#seenItems.add(id)
    // What was said before a tool ran is a remark on the way, and not the answer.
    if (TOOL_ITEMS.includes(type ?? '')) this.#answer = ''
    if (type === 'command_execution') report({ type: 'tool', operation: 'execute', target: command })
    if (type === 'mcp_tool_call') report({ type: 'tool', operation: 'other', target: `${server} ${tool}` })
    for (const { path } of changes) report({ type: 'tool', operation: 'write', target: path })
  }

  /** These are not fatal: runs that succeed have them too. But Codex would wait for the network for ever. */
  #readError(message: string): void {
    this.#call.report({ type: 'retry', message })
    if (message.includes('waiting for network') && ++this.#waitsForNetwork >= MOST_WAITS_FOR_NETWORK) {
      this.#call.abandon({ kind: 'server', message })
    }
  }
}

const classify = (message: string): Failure => ({
  kind: KINDS.find(([pattern]) => pattern.test(message))?.[1] ?? 'crash',
  message,
})

function countsOf(usage: CodexEvent['usage']): TokenCounts | undefined {
  if (!usage) return undefined
  const { input_tokens = 0, cached_input_tokens = 0, output_tokens = 0 } = usage
  return {
    inputTokens: input_tokens - cached_input_tokens,
    cachedTokens: cached_input_tokens,
    outputTokens: output_tokens,
  }
}
