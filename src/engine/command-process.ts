import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { type Environment, inheritedEnvironment, pickVariables, strictEnvironment } from '../process/environment.js'
import { describeExit, succeeded } from '../process/exit.js'
import { mapValues } from '../support/collections.js'
import { digestText } from '../support/digest.js'
import { startTimer } from '../support/duration.js'
import { commandLine, count, formatDuration, listed } from '../support/words.js'
import type { CommandRequest } from './kind.js'
import { failed, StageEnded } from './outcome.js'
import type { Session } from './session.js'

export interface Launch {
  /** The name that it is shown under. */
  name: string
  command: string | string[]
  root: string
  cwd: string
  environment: Environment
  timeout: number | undefined
  reason: string
  /** Its output goes to its log only. */
  isQuiet: boolean
  /** Ends the command without making it a failure. */
  stop?: AbortSignal | undefined
  onText?(text: string): void
  onLog?(path: string | undefined): void
  /** More to say if it fails, given the end of its output. */
  hints?(tail: string): string[]
}

/** Runs a command with a log and a deadline. Anything but success ends the stage. */
export async function launch(session: Session, request: Launch): Promise<void> {
  const { name: stage, command, root, timeout, stop } = request
  const cwd = join(root, request.cwd)
  if (!existsSync(cwd)) throw commandFailure(request, `Its folder ${request.cwd} does not exist.`, '')
  const work = session.nextNumber()
  const log = session.openLog(stage, work, (text) => {
    request.onText?.(text)
    if (!request.isQuiet) session.emit({ type: 'output', stage, text })
  })
  const deadline = new AbortController()
  const timer = startTimer(timeout, () => deadline.abort())
  session.checkout.learnSecrets(request.cwd)
  session.emit({ type: 'work-started', stage, work, reason: request.reason })
  const exit = await session.supervisor.run({
    ...{ command, cwd, environment: request.environment },
    signal:
      timer || stop ? AbortSignal.any([session.signal, deadline.signal, stop ?? deadline.signal]) : session.signal,
    isThorough: root !== session.checkout.root,
    onOutput: (stream, bytes) => log.write(stream, bytes),
  })
  clearTimeout(timer)
  log.close()
  session.store.growth += log.size
  request.onLog?.(log.path)
  session.emit({ type: 'work-finished', stage, work, state: describeExit(exit), log: log.path })
  if (succeeded(exit)) return
  session.signal.throwIfAborted()
  if (stop?.aborted) return
  const what = deadline.signal.aborted ? `timed out after ${formatDuration(timeout ?? 0)}` : describeExit(exit)
  throw commandFailure(request, `The command ${what}.`, log.tail)
}

/** A failure that a developer can be asked to fix. It names no folder, since the developer works in another. */
export function commandFailure(
  request: Pick<Launch, 'command' | 'root' | 'hints' | 'isQuiet'>,
  problem: string,
  tail: string,
): StageEnded {
  const output = tail.replaceAll(`${request.root}/`, '').replaceAll(request.root, '.')
  const shown = request.isQuiet && output ? output.split('\n').slice(-20) : []
  return new StageEnded({
    status: 'failed',
    message: [problem, ...shown, ...(request.hints?.(tail) ?? [])].join('\n'),
    feedback: [`$ ${commandLine(request.command)}`, output, problem].filter(Boolean).join('\n'),
    signature: digestText(problem + withoutNoise(output)),
  })
}

/** Takes out what differs between two runs of one failure: times, addresses, ports and process ids. */
const withoutNoise = (output: string) =>
  output.replace(/\d+\.\d+|\d+ ?(ms|s|seconds?)\b|\d\d:\d\d:\d\d|0x[\da-f]+|\b[\da-f]{7,}\b|\d{4,}|\/tmp\/\S+/gi, '#')

/** The variables of a command: those it gets, and those that are part of its key. */
export class CommandVariables {
  readonly declared: Environment
  /** Digests, never values. Null is unset, which differs from empty. */
  readonly keyed: Record<string, string | null> = {}
  readonly #passed: string[] | undefined

  constructor({ env = [], passEnv = [] }: CommandRequest, isCached: boolean) {
    this.declared = Array.isArray(env) ? pickVariables(env) : mapValues(env, String)
    this.#passed = isCached ? passEnv : undefined
    if (Array.isArray(env)) for (const name of env) if (!name.includes('*')) this.keyed[name] = null
    for (const [name, value] of Object.entries(this.declared)) this.keyed[name] = digestText(value)
  }

  get environment(): Environment {
    return { ...(this.#passed ? strictEnvironment(this.#passed) : inheritedEnvironment()), ...this.declared }
  }

  /** Names what the command did not get, and first what it seems to have asked for. */
  withheldHint(evidence: string): string[] {
    const { environment } = this
    const withheld = Object.keys(inheritedEnvironment()).filter(
      (name) => !(name in environment) && !/^(_|PWD|OLDPWD|SHLVL)$/.test(name),
    )
    if (withheld.length === 0) return []
    const words = new Set(evidence.split(/\W+/))
    const mentioned = withheld.filter((name) => words.has(name))
    const which =
      mentioned.length > 0 ? listed(mentioned) : `${count(withheld.length, 'variable')} (${listed(withheld.sort(), 4)})`
    return [`It is cached, so it did not get ${which}. If it needs one, list it in \`env\` (keyed) or \`passEnv\`.`]
  }
}

const toolOutputs = new WeakMap<Session, Map<string, Promise<string>>>()

/** The digest of what a `tools` command prints. Stages that ask at the same moment share one process. */
export function toolOutput(session: Session, command: string, cwd: string, environment: Environment): Promise<string> {
  const known = toolOutputs.get(session) ?? new Map<string, Promise<string>>()
  toolOutputs.set(session, known)
  const key = JSON.stringify([command, cwd, environment, session.checkout.epoch])
  const output =
    known.get(key) ?? session.hold('command', undefined, () => readTool(session, command, cwd, environment))
  known.set(key, output)
  return output
}

async function readTool(
  { supervisor, checkout, signal }: Session,
  command: string,
  cwd: string,
  environment: Environment,
) {
  const printed = { stdout: '', stderr: '' }
  const exit = await supervisor.run({
    ...{ command, environment, isThorough: false },
    cwd: existsSync(join(checkout.root, cwd)) ? join(checkout.root, cwd) : checkout.root,
    signal: AbortSignal.any([signal, AbortSignal.timeout(60_000)]),
    onOutput(stream, bytes) {
      printed[stream] += bytes.toString('latin1')
    },
  })
  signal.throwIfAborted()
  if (!succeeded(exit))
    throw failed(`Its \`tools\` command \`${command}\` ${describeExit(exit)}.\n${printed.stderr.slice(-2000)}`.trim())
  return digestText(`${printed.stdout}\0${printed.stderr}`)
}
