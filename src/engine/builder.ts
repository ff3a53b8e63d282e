import { type Stage, type Stages, stageNamed } from '../graph/stage.js'
import { remember } from '../support/collections.js'
import { digestData } from '../support/digest.js'
import { createContext } from './context.js'
import { blockedOutcome, outcomeOfError } from './endings.js'
import { bindGates } from './gates.js'
import { buildInstances } from './instances.js'
import type { Demand, Job } from './job.js'
import { Joins, type Junction, type Placement } from './joins.js'
import { causesOf, hasPassed, isPending, newTally, type Outcome, type StageResult } from './outcome.js'
import { perform } from './perform.js'
import { Reports } from './reports.js'
import { gateScope, instanceName, type Scope, scopeFor, standsForInstances } from './scope.js'
import type { Session } from './session.js'
import type { Bound, Tree } from './tree.js'
import { keyedOutputs, Values } from './values.js'

/**
 * The one operation: build a stage on a tree. Each stage asks for its needs and waits, and results are shared by stage
 * and tree, so the graph schedules itself. Slots are taken further down, by commands and calls alone.
 */
export class Builder {
  readonly session: Session
  readonly stages: Stages
  readonly joins = new Joins(this)
  readonly reports: Reports
  /** Every result so far, in the order of finishing. */
  readonly results: StageResult[] = []
  /** Changes that --skip-failed went on without. */
  readonly leftOut = new Set<StageResult>()
  readonly #builds = new Map<string, Promise<StageResult>>()

  constructor(session: Session) {
    this.session = session
    this.stages = session.project.stages
    this.reports = new Reports(session)
  }

  /** Builds targets as if a group needed them, except that one with no change upstream stays in the checkout. */
  async targets(
    junction: Junction,
    targets: Stage[],
    scope: Scope,
  ): Promise<{ results: StageResult[]; placement: Placement }> {
    const gathered = this.joins.gather(junction, targets, scope)
    const build = async (stage: Stage) => {
      const own = scopeFor(stage, scope)
      if (!stage.traits.followsTree) return this.once(stage, own)
      const merged = stage.traits.hasChanges ? await gathered : undefined
      const { tree, blockers } = merged?.blockers.length === 0 ? merged : await this.joins.placementOf(stage, own)
      return this.at(stage, own, { tree: this.session.trees.isCheckout(tree) ? undefined : tree, blockers })
    }
    const [placement, ...results] = await Promise.all([gathered, ...targets.map(build)])
    return { results: [...results, ...placement.blockers], placement }
  }

  /** Builds a stage that does not follow trees, on its own. */
  async once(stage: Stage, scope: Scope): Promise<StageResult> {
    return this.at(stage, scope, await this.joins.placementOf(stage, scope))
  }

  async at(stage: Stage, scope: Scope, { tree, blockers }: Placement): Promise<StageResult> {
    return this.#counted(await this.#build(stage, { scope, tree, isGate: false }, blockers))
  }

  /** Builds a stage that follows trees, for a dependant. */
  async wanted(stage: Stage, demand: Demand): Promise<StageResult> {
    const result = await this.onTree(stage, demand)
    // A failure in a checkout that has drifted is tried again on the snapshot, so it does not count yet.
    return demand.isGate || result.hasDrifted ? result : this.#counted(result)
  }

  /** Commands on the snapshot run in the checkout, unless the checkout has drifted from it. */
  async onTree(stage: Stage, demand: Demand): Promise<StageResult> {
    if (!demand.tree || !stage.kind.usesCheckout || !this.session.trees.isCheckout(demand.tree))
      return this.#build(stage, demand)
    const inCheckout = await this.#build(stage, { ...demand, tree: undefined })
    return inCheckout.hasDrifted && !this.session.signal.aborted ? this.#build(stage, demand) : inCheckout
  }

  /** Runs a stage that is no part of the graph. */
  async performAlone(stage: Stage, definition: object, tree: Tree, gates: Bound[]): Promise<StageResult> {
    const job = this.#newJob(stage, { scope: [], tree, isGate: false })
    return this.#finish(job, () => stage.kind.run(definition, createContext(this, job, gates)))
  }

  /** Reports a failure that belongs to no one stage. */
  reportFault(name: string, error: unknown): StageResult {
    const outcome = outcomeOfError(error)
    const result = {
      ...newTally(),
      name,
      stage: name,
      outcome,
      outputs: {},
      tree: undefined,
      followsTree: false,
      needs: [],
    }
    this.reports.add(result, { kind: 'merge', isGate: false, milliseconds: 0 })
    return this.#counted(result)
  }

  /** True if the build may go on without these results. */
  leaveOut(results: StageResult[]): boolean {
    const isChange = ({ stage }: StageResult) => this.stages.get(stage)?.traits.hasChanges ?? true
    const canSkip = this.session.options.skipFailed && results.every((result) => isChange(result) && !isPending(result))
    if (canSkip) for (const result of results) this.leftOut.add(result)
    return canSkip
  }

  /** A failure that counts stops new work. A question does not: the rest can be done while it waits. */
  #counted(result: StageResult): StageResult {
    const { options } = this.session
    if (hasPassed(result) || isPending(result) || options.keepGoing || options.isDryRun) return result
    const isWaiting = ({ outcome }: StageResult) =>
      outcome.status === 'halted' && ['approval', 'held'].includes(outcome.reason)
    if (!causesOf([result]).every(isWaiting)) this.session.isDraining = true
    return result
  }

  #build(stage: Stage, wanted: Demand, blockers: StageResult[] = []): Promise<StageResult> {
    const { kind, traits } = stage
    const tree = wanted.tree ?? (kind.usesCheckout && traits.followsTree ? undefined : this.session.trees.snapshot)
    const judging = traits.leadsToAgent ? wanted.judging : undefined
    const place = traits.followsTree ? `${tree?.id}\n${judging?.base?.id}\n${judging?.task}` : ''
    return remember(this.#builds, `${instanceName(stage, wanted.scope)}\n${place}`, () => {
      const job = this.#newJob(stage, { ...wanted, tree, judging })
      job.needs = blockers
      return blockers.length > 0 ? this.#finish(job, async () => blockedOutcome(job, blockers)) : this.#afterNeeds(job)
    })
  }

  #newJob(stage: Stage, demand: Demand): Job {
    const binding = demand.scope.at(-1)
    const item = binding && (typeof binding.item === 'string' ? binding.item : JSON.stringify(binding.item))
    return {
      ...demand,
      stage,
      item,
      session: this.session,
      name: instanceName(stage, demand.scope),
      needs: [],
      tally: newTally(),
      definition: {},
      values: {},
    }
  }

  async #afterNeeds(job: Job): Promise<StageResult> {
    // A long chain of stages must not become a deep stack.
    await undefined
    const { stage, scope } = job
    const isWhole = standsForInstances(stage, scope)
    const names = isWhole ? stage.needs : [...stage.needs, ...stage.members]
    const results = await Promise.all(names.map((name) => this.#need(stageNamed(this.stages, name), job)))
    job.needs = this.withoutLeftOut(results)
    const blockers = job.needs.filter((need) => !hasPassed(need))
    // A dry run looks past a command that will run, to tell what else has changed.
    const mayLookAhead = blockers.every((need) => isPending(need) && need.followsTree)
    if (!mayLookAhead) return this.#finish(job, async () => blockedOutcome(job, blockers))
    const values = this.#valuesFor(job)
    const gates = bindGates(this, stage.gates, gateScope(scope))
    const work = () => (isWhole ? buildInstances(this, job, values) : perform(this, job, values, gates))
    if (blockers.length === 0) return this.#finish(job, work)
    const pending = () => blockedOutcome(job, blockers)
    return this.#finish(job, () => work().then(pending, pending))
  }

  #need(need: Stage, { scope: outer, tree, isGate, judging }: Job): Promise<StageResult> {
    const scope = scopeFor(need, outer)
    return need.traits.followsTree ? this.wanted(need, { scope, tree, isGate, judging }) : this.once(need, scope)
  }

  withoutLeftOut(results: StageResult[]): StageResult[] {
    if (!this.session.options.skipFailed) return results
    const isLeftOut = (result: StageResult) =>
      !hasPassed(result) && causesOf([result]).every((cause) => causesOf([...this.leftOut]).includes(cause))
    return results.some(hasPassed) ? results.filter((result) => !isLeftOut(result)) : results
  }

  #valuesFor({ stage, needs, scope }: Job): Values {
    const isCommand = stage.kind.usesCheckout || standsForInstances(stage, scope)
    return new Values(this.session, needs, scope, (isCommand ? stage.unit : this.session.project.unit).directory)
  }

  async #finish(job: Job, work: () => Promise<Outcome>): Promise<StageResult> {
    const startedAt = performance.now()
    const outcome = await work().catch(outcomeOfError)
    const { name, stage, tally, needs, instances, isGate } = job
    const outputs = outcome.outputs ?? {}
    const result: StageResult = {
      ...tally,
      ...{ name, outcome, outputs, needs, instances, stage: stage.name, followsTree: stage.traits.followsTree },
      tree: (outcome.status === 'passed' && outcome.tree) || job.tree,
      fingerprint: tally.fingerprint ?? digestData(keyedOutputs({ outputs, types: tally.types })),
      hasDrifted: job.tree === undefined && (tally.hasDrifted || needs.some((need) => need.hasDrifted)),
    }
    await this.session.services.noteFinished(stage.name)
    this.results.push(result)
    this.reports.add(result, { kind: stage.kindName, isGate, milliseconds: performance.now() - startedAt })
    return result
  }
}
