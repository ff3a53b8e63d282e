import type { Decision, Question } from './kind.js'
import type { Replay } from './replay.js'

export interface BuildOptions {
  targets: string[]
  /** What came after `--`. */
  args: string[]
  params: Record<string, string>
  base?: string | undefined
  at?: string | undefined
  /** Commands at once. By default, the cores. */
  jobs?: number | undefined
  keepGoing: boolean
  skipFailed: boolean
  isDryRun: boolean
  force: boolean
  /** Agent calls that are not cached halt instead of being made. */
  holdsAgents?: boolean
  /** Show what cached commands printed when they ran. */
  replaysLogs?: boolean
  /** Services that are targets are stopped when this resolves. By default they run until the run is interrupted. */
  whileServing?(): Promise<unknown>
  /** Is offered the run, in case it had nothing to do. */
  replay?: Replay | undefined
  /** How long to sit out a usage limit, in milliseconds. */
  wait?: number | undefined
  /** The command that builds the same again. */
  command: string
  /** Puts a question to the person at the terminal, if there is one. */
  askPerson?: ((stage: string, question: Question, signal: AbortSignal) => Promise<Decision | undefined>) | undefined
}
