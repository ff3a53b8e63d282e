// All that a plugin may import.
import type { Access, Agent, Failure, Runtime, SpawnResult } from './agents/runtime.js'
import type { Usage } from './agents/usage.js'
import type { StageKind } from './engine/kind.js'
import { describeExit } from './process/exit.js'
import type { RunEvent } from './report/events.js'

export type * from './agents/runtime.js'
export type { TokenCounts, Usage } from './agents/usage.js'
export { configDirectory } from './config/directory.js'
export type { McpServer } from './config/types.js'
export type { Finding, ReportedFinding } from './engine/findings.js'
export type * from './engine/kind.js'
export type { HaltKind, Outcome, Outputs } from './engine/outcome.js'
export type { Tree } from './engine/tree.js'
export { literal } from './graph/literal.js'
export type { RunEvent, RunSummary, StageReport } from './report/events.js'
export { UserError } from './support/errors.js'

export interface CallInfo {
  run: string
  stage: string
  agent: Agent
  access: Access
  prompt: string
}

export interface PluginCommand {
  description: string
  /** Gets the words after the command's name, and returns the exit code. */
  run(args: string[], project: { root: string; directory: string }): Promise<number | undefined>
}

export interface Plugin {
  name: string
  /** By the key that selects each. */
  kinds?: Record<string, StageKind>
  runtimes?: Record<string, Runtime>
  commands?: Record<string, PluginCommand>
  /** Gets every event of a run, with secrets already hidden. */
  onEvent?(event: RunEvent): void
  /** Runs before a call is really made. It may add unkeyed context to the prompt, or halt the stage. */
  beforeCall?(call: CallInfo): Promise<{ context?: string; halt?: string } | undefined>
  afterCall?(call: CallInfo, result: { text: string; usage: Usage }): Promise<void>
}

export const definePlugin = (plugin: Plugin): Plugin => plugin

export const defineKind = <Definition>(kind: StageKind<Definition>): StageKind<Definition> => kind

/** The failure of a process that ended without a result. */
export const crashOf = ({ exit, stderr }: SpawnResult): Failure => ({
  kind: 'crash',
  message: `It ${describeExit(exit)} without an answer.${stderr && `\n${stderr}`}`,
})
