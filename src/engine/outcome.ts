import type { FailureKind } from '../agents/runtime.js'
import type { Usage } from '../agents/usage.js'
import type { Edits, Listing } from '../files/listing.js'
import type { Finding } from './findings.js'
import type { Lease } from './lease.js'
import type { Service } from './services.js'
import type { Tree } from './tree.js'

export type Outputs = Record<string, unknown>

export type HaltKind =
  | 'limit'
  | 'rounds'
  | 'stall'
  | 'conflict'
  | 'approval'
  | 'risk'
  | 'ledger'
  | 'storage'
  | 'healed'
  | 'held'
  | 'no-verdict'
  | Exclude<FailureKind, 'budget'>

interface Ending {
  message: string
  /** The command to type next. By default, the same build again. */
  next?: string | undefined
  outputs?: Outputs
}

/** How a stage ends. */
export type Outcome =
  | { status: 'passed'; outputs?: Outputs; message?: string | undefined; tree?: Tree }
  /** `feedback` is what a developer is shown. `signature` is equal for failures that are the same. */
  | (Ending & { status: 'failed'; feedback?: string; signature?: string })
  /** `kept` is the work to offer to `unison diff`. */
  | (Ending & { status: 'halted'; reason: HaltKind; files?: string[]; kept?: Tree })
  | (Ending & { status: 'skipped' | 'interrupted' })
  /** Only in a dry run. */
  | (Ending & { status: 'will-run' | 'depends' })

export type Status = Outcome['status']

/**
 * Carries an outcome out of a stage's function. The context throws it, and does not return it, so that no kind can
 * go on after a spent limit or a missing answer by forgetting to look.
 */
export class StageEnded extends Error {
  override name = 'StageEnded'
  readonly outcome: Outcome

  constructor(outcome: Outcome) {
    super(outcome.message)
    this.outcome = outcome
  }
}

export const halted = (reason: HaltKind, message: string, next?: string): StageEnded =>
  new StageEnded({ status: 'halted', reason, message, next })

export const failed = (message: string, next?: string): StageEnded =>
  new StageEnded({ status: 'failed', message, next })

/** The files that one command made. */
export interface Production {
  stage: string
  /** What stands for the files in an agent's key. For outputs that name their folder, it is the command's key. */
  id: string
  /** Outputs that are no part of any tree. */
  products: Listing
  /** What it changed in sources that it rewrites in place. */
  edits: Edits
  /** Set if the outputs name the folder that they were made in, and so are of no use in any other. */
  boundTo: string | undefined
  /** Runs the command again in a worktree, for when its outputs cannot be put there. */
  remake(lease: Lease): Promise<void>
}

/** What the engine notes while a stage is built. */
export interface Tally {
  hits: number
  misses: number
  /** Why it ran, for each piece of work that did. */
  reasons: string[]
  /** Why its cached results were made. */
  pastReasons: string[]
  calls: Usage[]
  /** The keys of the results that it used or made. */
  keys: string[]
  findings: Finding[]
  log?: string | undefined
  /** What stands for the stage in the keys of those that need it. By default, its outputs. */
  fingerprint?: string
  productions: Production[]
  /** What must be running for a command that needs this stage. */
  services: Service[]
  /** True if it ran in the checkout, on inputs that were not those of the snapshot. */
  hasDrifted: boolean
  /** Outputs that hold paths or a change, and so are written out for whoever reads them. */
  types: Record<string, 'files' | 'change'>
}

export const newTally = (): Tally => ({
  hits: 0,
  misses: 0,
  reasons: [],
  pastReasons: [],
  calls: [],
  keys: [],
  findings: [],
  productions: [],
  services: [],
  hasDrifted: false,
  types: {},
})

export interface StageResult extends Tally {
  /** With its item, if it has one. */
  name: string
  /** The name in the graph. */
  stage: string
  outcome: Outcome
  outputs: Outputs
  tree: Tree | undefined
  followsTree: boolean
  /** The results that it rests on. */
  needs: StageResult[]
  /** For a stage with `each`. */
  instances?: StageResult[]
}

export const hasPassed = (result: StageResult): boolean => result.outcome.status === 'passed'

export const isPending = ({ outcome }: StageResult): boolean =>
  outcome.status === 'will-run' || outcome.status === 'depends'

/** The stages that went wrong by themselves, among these and all that held them back. */
export function causesOf(results: StageResult[]): StageResult[] {
  const open = new Set(results.filter((result) => !hasPassed(result)))
  const causes: StageResult[] = []
  for (const result of open) {
    const blockers = result.needs.filter((need) => !hasPassed(need))
    for (const blocker of blockers) open.add(blocker)
    if (blockers.length === 0) causes.push(result)
  }
  return causes
}

const GRAVITY: Status[] = ['interrupted', 'failed', 'halted', 'will-run', 'depends', 'skipped']

export const gravestFirst = (results: StageResult[]): StageResult[] =>
  results.toSorted((a, b) => GRAVITY.indexOf(a.outcome.status) - GRAVITY.indexOf(b.outcome.status))

/** What the commands on the same tree have made, earliest first. */
export function upstreamProductions(needs: StageResult[]): Production[] {
  const seen = new Set<StageResult>()
  const productions = new Set<Production>()
  const stack = needs.toReversed().map((result) => ({ result, isOpen: false }))
  for (let top = stack.pop(); top; top = stack.pop()) {
    const { result, isOpen } = top
    if (isOpen) for (const production of result.productions) productions.add(production)
    if (isOpen || seen.has(result) || !result.followsTree) continue
    seen.add(result)
    stack.push({ result, isOpen: true })
    for (const need of result.needs.toReversed()) stack.push({ result: need, isOpen: false })
  }
  return [...productions]
}
