import { join } from 'node:path'
import { StringDecoder } from 'node:string_decoder'
import type { Session } from '../engine/session.js'
import type { Environment } from '../process/environment.js'
import { succeeded } from '../process/exit.js'
import type { Log } from '../process/log.js'
import type { AuditDecision } from '../report/events.js'
import { isRecord } from '../support/collections.js'
import { parseJson } from '../support/disk.js'
import { startTimer } from '../support/duration.js'
import { formatDuration } from '../support/words.js'
import type { Ticket } from './budget.js'
import type { RiskPolicy } from './risk.js'
import type { Installed } from './roster.js'
import type { Access, Failure, RuntimeEvent, RuntimeResult, SpawnRequest, SpawnResult } from './runtime.js'
import { type TokenCounts, toUsage } from './usage.js'

const LARGEST_ANSWER = 16_000_000
const DEFAULT_IDLE = 15 * 60_000

export interface Setting {
  stage: string
  work: number
  installed: Installed
  prompt: string
  access: Access
  schema: Record<string, unknown> | undefined
  commands: string[]
  root: string
  environment: Environment
  timeout: number
  risk: RiskPolicy
  ticket: Ticket
  log: Log
}

/** One process of an agent, watched: its timers, its spending, and what it does with its tools. */
export class Conversation {
  readonly #session: Session
  readonly #setting: Setting
  readonly #cwd: string
  readonly #stop = new AbortController()
  readonly #timers: Partial<Record<'total' | 'idle' | 'afterResult', NodeJS.Timeout | undefined>> = {}
  #abandoned: Failure | undefined
  #hasAnswered = false
  /** What the runtime reported along the way, for when it gives no total. */
  usageSoFar: TokenCounts | undefined
  /** The first thing that the risk policy forbade. */
  violation: AuditDecision | undefined

  constructor(session: Session, setting: Setting) {
    this.#session = session
    this.#setting = setting
    this.#cwd = join(setting.root, session.project.unit.directory)
  }

  async hold(): Promise<RuntimeResult> {
    const { installed, prompt, access, schema, commands, root, risk, timeout } = this.#setting
    this.#timers.total = startTimer(timeout, () =>
      this.#abandon({ kind: 'timeout', message: `It gave no answer in ${formatDuration(timeout)}.` }),
    )
    this.#noteProgress()
    try {
      const result = await installed.runtime.call({
        ...{
          prompt,
          access,
          schema,
          commands,
          root,
          agent: installed.agent,
          executable: installed.executable,
          cwd: this.#cwd,
        },
        denied: risk.denied(root),
        usdLeft: this.#session.budget.usdLeft(),
        spawn: (request) => this.#spawn(request),
        file: (name, content) => this.#session.writeFile(name, content),
        report: (event) => this.#report(event),
        answered: () => this.#answered(),
        abandon: (failure) => this.#abandon(failure),
      })
      const isOversize = result.type === 'answer' && Buffer.byteLength(result.text) > LARGEST_ANSWER
      const failure = this.#abandoned ?? (isOversize ? OVERSIZE : undefined)
      return failure ? { type: 'failure', failure, usage: result.usage } : result
    } finally {
      for (const timer of Object.values(this.#timers)) clearTimeout(timer)
    }
  }

  async #spawn({ command, input, environment, onEvent }: SpawnRequest): Promise<SpawnResult> {
    const { log, installed } = this.#setting
    const decoder = new StringDecoder('utf8')
    const printed = { stdout: '', stderr: '' }
    const read = (text: string) => {
      const lines = onEvent && text.includes('\n') ? (printed.stdout + text).split('\n') : [printed.stdout + text]
      printed.stdout = lines.pop() ?? ''
      for (const event of lines.map(parseJson)) if (isRecord(event)) onEvent?.(event)
      // Escapes can make an event up to twice the size of the answer in it.
      if (printed.stdout.length > LARGEST_ANSWER * (onEvent ? 2 : 1)) this.#abandon(OVERSIZE)
    }
    const exit = await this.#session.supervisor.run({
      ...{ command, input, cwd: this.#cwd, isThorough: true },
      environment: { ...this.#setting.environment, ...environment },
      signal: AbortSignal.any([this.#session.signal, this.#stop.signal]),
      onOutput: (stream, bytes) => {
        log.write(stream, bytes)
        if (!installed.runtime.can.stream) this.#noteProgress()
        if (stream === 'stderr') printed.stderr = (printed.stderr + bytes).slice(-4000)
        else if (!this.#abandoned) read(decoder.write(bytes))
      },
    })
    read(decoder.end() + (onEvent ? '\n' : ''))
    const isClean = succeeded(exit) || (exit.type === 'stopped' && this.#hasAnswered)
    // The first line may have been cut, and half a secret cannot be recognised.
    const stderr = printed.stderr.length < 4000 ? printed.stderr : printed.stderr.replace(/^\S*/, '')
    return { exit, isClean, stdout: printed.stdout, stderr: stderr.trim() }
  }

  #report(event: RuntimeEvent): void {
    const { stage, work, ticket, installed } = this.#setting
    const show = (text: string) => {
      const line =
        this.#session.redactor.text(text).replaceAll(`${this.#setting.root}/`, '').trim().split('\n')[0] ?? ''
      if (line) this.#session.emit({ type: 'activity', stage, work, text: line.slice(0, 200) })
    }
    if (event.type === 'retry') return show(`retrying: ${event.message}`)
    this.#noteProgress()
    if (event.type === 'text') return show(event.text)
    if (event.type === 'tool') {
      show(event.operation === 'other' ? event.target : `${event.operation} ${event.target}`)
      return this.#judge(event)
    }
    this.usageSoFar = event.usage
    ticket.line.usage = toUsage(event.usage, 'estimated', installed.agent.price)
    this.#session.emit({ type: 'tokens', stage, work, tokens: ticket.line.usage.tokens })
  }

  /** Spending is checked only as a tool starts: an answer that has already been paid for is worth keeping. */
  #judge(tool: RuntimeEvent & { type: 'tool' }): void {
    const { stage, installed, risk, root } = this.#setting
    const decision = risk.judgeTool(tool, root, this.#cwd)
    this.#session.emit({ type: 'audit', stage, agent: installed.agent.name, ...decision })
    if (decision.decision === 'halt') {
      this.violation ??= decision
      this.#stop.abort()
    }
    const overrun = this.#session.budget.overrun()
    if (overrun) this.#abandon({ kind: 'budget', message: overrun })
  }

  #noteProgress(): void {
    if (this.#hasAnswered) return
    const idle =
      this.#session.project.settings.limits.idle ??
      (this.#setting.installed.runtime.can.stream ? DEFAULT_IDLE : undefined)
    clearTimeout(this.#timers.idle)
    this.#timers.idle = startTimer(idle, () =>
      this.#abandon({ kind: 'timeout', message: `It showed no progress for ${formatDuration(idle ?? 0)}.` }),
    )
  }

  #answered(): void {
    this.#hasAnswered = true
    for (const timer of Object.values(this.#timers)) clearTimeout(timer)
    this.#timers.afterResult = startTimer(this.#session.project.settings.limits.afterResult, () => this.#stop.abort())
  }

  #abandon(failure: Failure): void {
    this.#abandoned ??= failure
    this.#stop.abort()
  }
}

const OVERSIZE: Failure = { kind: 'crash', message: 'Its answer is over the limit of 16 MB.' }
