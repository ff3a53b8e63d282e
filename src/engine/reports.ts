import { upstreamOf } from '../graph/stage.js'
import type { StageReport } from '../report/events.js'
import { unique } from '../support/collections.js'
import { hasPassed, isPending, type StageResult } from './outcome.js'
import type { Session } from './session.js'

interface Circumstances {
  kind: string
  isGate: boolean
  milliseconds: number
}

/** Turns results into what users are told. A stage that is built on several trees has one report in the end. */
export class Reports {
  readonly #session: Session
  readonly #cached = new WeakSet<StageResult>()
  /** Stages whose failure counts. A later pass as a gate must not hide it. */
  readonly #failed = new Set<string>()
  /** The length of the longest chain of needs that ends in each stage. */
  readonly #depths = new Map<string, number>()
  readonly byName = new Map<string, StageReport>()

  constructor(session: Session) {
    this.#session = session
  }

  add(result: StageResult, circumstances: Circumstances): void {
    const { name, hasDrifted } = result
    const report = this.#describe(result, circumstances)
    this.#session.emit({ type: 'stage-finished', stage: name, isGate: circumstances.isGate, report })
    // A merge lists no needs, so it goes last.
    if (circumstances.kind !== 'merge') this.#depths.set(name, this.#depthOf(result))
    const earlier = this.byName.get(name)
    const latest = earlier && (this.#failed.has(name) || report.status === 'skipped') ? earlier : report
    if (!hasPassed(result) && !circumstances.isGate && !hasDrifted) this.#failed.add(name)
    this.byName.set(name, earlier ? combined(latest, earlier, report) : report)
  }

  /** Needs come first, and then names decide, so that no listing depends on which stage happened to finish first. */
  inOrder(): [string, StageReport][] {
    const depthOf = (name: string) => this.#depths.get(name) ?? Number.MAX_SAFE_INTEGER
    return [...this.byName].sort(([a], [b]) => depthOf(a) - depthOf(b) || (a < b ? -1 : 1))
  }

  /** For stages that the run never reached. */
  addUnreached(name: string, kind: string): void {
    const { isDryRun } = this.#session.options
    const reason = isDryRun ? 'on stages that have not run' : 'the run did not reach it'
    const report = { kind, reason, cached: false, outputs: {}, message: '', milliseconds: 0, calls: 0, keys: [] }
    if (!this.byName.has(name)) this.byName.set(name, { ...report, status: isDryRun ? 'depends' : 'skipped' })
  }

  /** A stage that ended before it had a tree lists no needs, so the graph is asked too. */
  #depthOf({ stage, needs, instances = [] }: StageResult): number {
    const declared = this.#session.project.stages.get(stage)
    const names = [...needs, ...instances].map(({ name }) => name).concat(declared ? upstreamOf(declared) : [])
    return 1 + names.reduce((most, name) => Math.max(most, this.#depths.get(name) ?? 0), 0)
  }

  #describe(result: StageResult, { kind, milliseconds }: Circumstances): StageReport {
    const { outcome, outputs, hits, misses, needs, findings, log } = result
    const gathers = kind === 'group' || kind === 'pipeline' || result.instances !== undefined
    const isSettled = !isPending(result) && outcome.status !== 'skipped'
    const cached =
      isSettled &&
      (gathers ? (result.instances ?? needs).every((need) => this.#cached.has(need)) : misses === 0 && hits > 0)
    if (cached) this.#cached.add(result)
    const message = outcome.message ?? ''
    const why = unique(result.reasons)
      .slice(0, kind === 'develop' ? 1 : undefined)
      .join('; ')
    const ownReason = cached ? 'nothing that it depends on changed' : why || message || 'its needs ran'
    return {
      ...{ kind, cached, outputs, message, milliseconds, log },
      status: this.#session.options.isDryRun && outcome.status === 'passed' ? 'hit' : outcome.status,
      reason: outcome.status === 'depends' && why ? `${message}; ${why}` : ownReason,
      calls: result.calls.length,
      keys: result.keys,
      lastReason: cached ? result.pastReasons[0] : undefined,
      findings: findings.length > 0 ? findings : undefined,
    }
  }
}

function combined(shown: StageReport, earlier: StageReport, later: StageReport): StageReport {
  return {
    ...shown,
    cached: earlier.cached && (later.cached || later.status === 'skipped'),
    reason: shown.cached && !earlier.cached ? earlier.reason : shown.reason,
    milliseconds: earlier.milliseconds + later.milliseconds,
    calls: earlier.calls + later.calls,
    keys: unique([...earlier.keys, ...later.keys]),
  }
}
