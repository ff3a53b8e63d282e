import { delimiter, join } from 'node:path'
import { shadowEditableInstalls } from '../process/python.js'
import { commandLine, shellWord } from '../support/words.js'
import { CommandVariables, type Launch } from './command-process.js'
import { type Job, valueEnvironment } from './job.js'
import type { CommandRequest } from './kind.js'
import type { Lease } from './lease.js'

export const isCached = ({
  service,
  cache,
  inputs,
  outputs,
}: Partial<Record<keyof CommandRequest, unknown>>): boolean => !service && Boolean(cache ?? inputs ?? outputs)

/** What a stage's command is, and how it is started in the checkout or in a worktree. */
export class Invocation {
  readonly command: string | string[]
  readonly cwd: string
  readonly isCached: boolean
  readonly variables: CommandVariables
  readonly #job: Job
  readonly #path: string[]

  constructor(job: Job, request: CommandRequest) {
    const { session, stage } = job
    this.#job = job
    this.#path = request.path ?? []
    this.command = withArguments(request.command, session.plan.named.has(stage.name) ? session.options.args : [])
    this.cwd = request.cwd ?? stage.unit.directory
    this.isCached = isCached(request)
    this.variables = new CommandVariables(
      request,
      request.service ? session.services.servesCachedCommand(stage.name) : this.isCached,
    )
  }

  /** `shared` is what the services that it needs tell their dependants. */
  launch(lease: Lease | undefined, reason: string, shared: Record<string, string> = {}): Launch {
    const { session, stage, name, isGate, tally } = this.#job
    const root = lease?.root ?? session.checkout.root
    const given = { ...this.variables.environment, ...valueEnvironment(this.#job), ...shared }
    const environment = lease ? lease.environment(given) : given
    if (this.#path.length > 0)
      environment.PATH = [...this.#path.map((folder) => join(root, folder)), environment.PATH].join(delimiter)
    if (lease) shadowEditableInstalls(environment, session.checkout.root, root, this.cwd)
    session.redactor.learn(this.variables.declared)
    return {
      ...{
        name,
        reason,
        root,
        environment,
        command: this.command,
        cwd: this.cwd,
        timeout: stage.timeout,
        isQuiet: isGate,
      },
      onLog(path) {
        tally.log = path
      },
      hints: (tail) => this.variables.withheldHint(`${commandLine(this.command)} ${tail}`),
    }
  }
}

function withArguments(command: string | string[], args: string[]): string | string[] {
  if (args.length === 0) return command
  return typeof command === 'string' ? `${command.trimEnd()} ${args.map(shellWord).join(' ')}` : [...command, ...args]
}
