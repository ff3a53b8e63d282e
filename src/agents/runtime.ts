import type { AgentConfig } from '../config/types.js'
import type { Exit } from '../process/exit.js'
import type { TokenCounts } from './usage.js'

/** An agent of the config, ready to be called. */
export interface Agent extends Omit<AgentConfig, 'system'> {
  name: string
  /** The folder of the config that defines it, from the repository's root. */
  directory: string
  /** The content of its `system` file. */
  systemPrompt?: string | undefined
}

export type Access = 'read' | 'write'

export type FailureKind =
  | 'login'
  | 'rate-limit'
  | 'usage-window'
  | 'server'
  | 'context-overflow'
  | 'model'
  | 'timeout'
  | 'crash'
  | 'invalid-answer'
  | 'budget'

export interface Failure {
  kind: FailureKind
  message: string
  /** When the provider says that it will take calls again, in milliseconds since 1970. */
  retryAt?: number | undefined
}

export type RuntimeResult = {
  usage?: TokenCounts | undefined
  /** Tool calls that the CLI refused, in words. */
  denials?: string[]
} & ({ type: 'answer'; text: string; json?: unknown } | { type: 'failure'; failure: Failure })

export type RuntimeEvent =
  | { type: 'text'; text: string }
  | { type: 'tool'; operation: 'execute' | 'read' | 'write' | 'other'; target: string }
  /** The usage of the call so far. */
  | { type: 'usage'; usage: TokenCounts }
  /** The CLI is trying again by itself. That is not progress. */
  | { type: 'retry'; message: string }

export interface SpawnRequest {
  command: string[]
  input: string
  environment?: Record<string, string>
  /** Gets each line of stdout that is a JSON object. Without it, stdout is collected and returned. */
  onEvent?(event: Record<string, unknown>): void
}

export interface SpawnResult {
  exit: Exit
  /** True for exit code 0, and for a process that was ended because it lingered after `answered`. */
  isClean: boolean
  stdout: string
  /** The end of stderr. */
  stderr: string
}

/** One attempt at a call. Limits, logs, timers and the end of processes are the engine's business. */
export interface RuntimeCall {
  agent: Agent
  /** The full path of the runtime's `executable`. */
  executable: string
  prompt: string
  access: Access
  schema: Record<string, unknown> | undefined
  /** The worktree, and the folder in it to start in. */
  root: string
  cwd: string
  /** Commands that a developer may run. */
  commands: string[]
  /** Commands, and absolute globs of paths to write, that the CLI should refuse if it can. */
  denied: { commands: string[]; paths: string[] }
  /** What is left of the tightest `usd` limit. */
  usdLeft: number | undefined
  spawn(request: SpawnRequest): Promise<SpawnResult>
  /** Writes a file outside the worktree that lasts for the call, and gives its path. */
  file(name: string, content: string): string
  report(event: RuntimeEvent): void
  /** Says that the result has arrived, so the process may be ended if it lingers. */
  answered(): void
  /** Ends the call as failed, without waiting for the CLI to give up. */
  abandon(failure: Failure): void
}

export interface Runtime {
  /** The program that must be installed for this agent. */
  executable(agent: Agent): string
  /** The command that installs it. Only runtimes that have one are candidates for `auto`. */
  install?: string
  can: {
    /** It reports progress, so silence means that it hangs. */
    stream: boolean
    cost: boolean
    mcp: boolean
  }
  /** What is wrong with an agent's settings for this runtime. */
  check?(agent: Agent): string[]
  /** Something that the user should know before the first call, such as who will be billed. */
  caution?(environment: Record<string, string>): string | undefined
  call(call: RuntimeCall): Promise<RuntimeResult>
}
