// The one stream of events that the terminal, --json, events.jsonl and plugins all read.
import type { Usage } from '../agents/usage.js'
import type { Finding } from '../engine/findings.js'
import type { HaltKind, Outputs, Status } from '../engine/outcome.js'

export interface StageReport {
  kind: string
  /** `hit` appears only in a dry run. */
  status: Status | 'hit'
  cached: boolean
  /** Why it ran, or why it did not. */
  reason: string
  outputs: Outputs
  message: string
  milliseconds: number
  calls: number
  /** The keys of its results in the cache. */
  keys: string[]
  /** Why its cached result was made. */
  lastReason?: string | undefined
  findings?: Finding[] | undefined
  log?: string | undefined
}

/** Why a run halted, and how to go on. It is also written to a file. */
export interface HaltManifest {
  reason: HaltKind
  stage: string | null
  message: string
  files?: string[] | undefined
  usage: Usage
  /** The work that was kept. */
  refs: string[]
  next: string
}

/** The changes that passed their gates, as one commit on its snapshot. */
export interface Offer {
  commit: string
  tree: string
  ref: string
  stages: string[]
  files: string[]
}

export interface CallTotal {
  stage: string
  agent: string
  calls: number
  usage: Usage
}

export type RunStatus = 'running' | 'passed' | 'failed' | 'halted' | 'interrupted' | 'planned'

export interface RunSummary {
  run: string
  status: RunStatus
  halt: HaltManifest | null
  /** Agent calls really made, failed ones too. */
  calls: number
  usage: Usage
  stages: Record<string, StageReport>
  targets: string[]
  /** The command that builds the same again. */
  command: string
  startedAt: string
  milliseconds: number
  /** The stages that made the run fail or halt. */
  problems: { stage: string; status: Status; message: string }[]
  next: string | null
  change: Offer | null
  saved: { calls: number; milliseconds: number; usage: Usage }
  callsBy: CallTotal[]
  /** In a dry run: the most agent calls that the build could make. */
  mostCalls?: number
}

export interface AuditDecision {
  operation: string
  target: string
  decision: 'allow' | 'halt' | 'discard' | 'restore'
  rule: string
}

export type RunEvent =
  | { type: 'run-started'; run: string; targets: string[] }
  /** A command or a call of the stage really starts. `work` tells one from another. */
  | { type: 'work-started'; stage: string; work: number; agent?: string; label?: string | undefined; reason: string }
  | { type: 'work-finished'; stage: string; work: number; state: string; usage?: Usage; log?: string | undefined }
  /** What an agent is doing now. */
  | { type: 'activity'; stage: string; work: number; text: string }
  | { type: 'tokens'; stage: string; work: number; tokens: number }
  /** Lines from a command. They are in its log, and not in events.jsonl. */
  | { type: 'output'; stage: string; text: string }
  | { type: 'progress'; stage: string; message: string }
  | { type: 'notice'; message: string }
  | ({ type: 'audit'; stage: string; agent: string } & AuditDecision)
  /** A gate is built on several trees, and finishes on each. */
  | { type: 'stage-finished'; stage: string; isGate: boolean; report: StageReport }
  | { type: 'run-finished'; summary: RunSummary }
