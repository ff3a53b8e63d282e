import type { Project } from '../graph/project.js'
import { reachable, type Stage, stageNamed, upstreamOf } from '../graph/stage.js'
import type { Offer, RunStatus } from '../report/events.js'
import { runRefs } from '../store/runs.js'
import { listed } from '../support/words.js'
import type { Builder } from './builder.js'
import type { Junction, Placement } from './joins.js'
import { causesOf, gravestFirst, hasPassed, isPending, type StageResult, upstreamProductions } from './outcome.js'
import type { Problem, Verdict } from './summary.js'
import type { Tree } from './tree.js'

const RUN_STATUS: Record<string, RunStatus> = { failed: 'failed', halted: 'halted', interrupted: 'interrupted' }

/** Builds the targets, and says how the run stands and what it has to offer. */
export async function buildTargets(builder: Builder): Promise<Verdict> {
  const { session } = builder
  const { plan, project, options } = session
  const junction = {
    name: '',
    stage: { ...(plan.targets[0] as Stage), lock: undefined, timeout: undefined },
    resolver: project.resolve,
  }
  // These wait only for their own needs, even where the stage that needs them must first wait for a merge.
  const early = Promise.all(onceBuiltStages(project, plan.targets).map((stage) => builder.once(stage, [])))
  const built = await builder.targets(junction, plan.targets, [])
  await early
  const placement =
    options.isDryRun || session.isDraining ? built.placement : await withRegenerated(builder, junction, built.placement)
  const causes = gravestFirst(causesOf([...built.results, ...placement.blockers, ...builder.leftOut]))
  const counted = causes.filter(
    (cause) => !isPending(cause) && (cause.outcome.status !== 'skipped' || !causes.some(isGrave)),
  )
  const problems: Problem[] = counted.map(({ name, outcome }) => ({ stage: name, outcome }))
  if (options.isDryRun) return { status: 'planned', problems, offer: null }
  const { ending } = session
  if (ending) {
    const others = problems.filter(({ outcome }) => outcome.status === 'failed')
    return {
      status: RUN_STATUS[ending.status] ?? 'halted',
      problems: [{ stage: counted[0]?.name ?? null, outcome: ending }, ...others],
      offer: null,
    }
  }
  const leftOut = new Set(causesOf([...builder.leftOut]))
  const isOffered = causes.every((cause) => leftOut.has(cause))
  const offer = isOffered ? await makeOffer(builder, placement.tree) : null
  if (offer) noteTargetsWithout(builder)
  const status = causes.length === 0 ? 'passed' : (RUN_STATUS[counted[0]?.outcome.status ?? ''] ?? 'halted')
  return (await heal(builder, junction, counted)) ?? { status, problems, offer }
}

/** Commands on the final tree saw what their needs regenerated, so that must be in what is offered. */
async function withRegenerated(builder: Builder, junction: Junction, placement: Placement): Promise<Placement> {
  const { tree } = placement
  if (!tree?.changes.length || builder.session.trees.isCheckout(tree)) return placement
  const onTree = builder.results.filter(
    (result) => result.followsTree && result.tree?.id === tree.id && hasPassed(result),
  )
  const regenerated = await builder.session.trees.withRegenerated(tree, upstreamProductions(onTree))
  return regenerated.id === tree.id ? placement : builder.joins.join(junction, [{ tree: regenerated, blockers: [] }])
}

/** Two ticks side by side would suggest that the check has seen the change. */
function noteTargetsWithout({ session }: Builder): void {
  const checks = session.plan.targets
    .filter(({ traits }) => traits.followsTree && !traits.hasChanges)
    .map(({ name }) => name)
  if (checks.length > 0)
    session.notice(
      `${listed(checks)} checked the checkout, without the change. To check the change, use \`until\`, or a group that needs both.`,
    )
}

const isGrave = ({ outcome }: StageResult) => outcome.status in RUN_STATUS

function onceBuiltStages({ stages }: Project, targets: Stage[]): Stage[] {
  const upstream = reachable(
    stages,
    targets.map(({ name }) => name),
    (stage) => (stage.each ? stage.needs : upstreamOf(stage)),
  )
  return upstream.filter(({ traits }) => !traits.followsTree)
}

async function makeOffer({ session }: Builder, tree: Tree | undefined): Promise<Offer | null> {
  const { trees, objects, receipts } = session
  if (!tree || tree.id === trees.snapshot.id) return null
  const ref = `${runRefs(session.id)}/offer.merged`
  const [changes] = await Promise.all([objects.changes(trees.snapshot.id, tree.id), session.keep(ref, tree.commit)])
  receipts.save(tree)
  return {
    commit: tree.commit,
    tree: tree.id,
    ref,
    stages: tree.changes.map(({ stage }) => stage),
    files: changes.map(({ path }) => path),
  }
}

/** A fix is only offered. The command still fails on the user's tree, so the run does not pass. */
async function heal(builder: Builder, junction: Junction, causes: StageResult[]): Promise<Verdict | undefined> {
  const { session, stages } = builder
  const healers = causes.flatMap(({ stage, outcome }) =>
    outcome.status === 'failed' && outcome.feedback ? (stages.get(stage)?.healer ?? []) : [],
  )
  if (healers.length === 0) return undefined
  session.isDraining = false
  const { results, placement } = await builder.targets(
    junction,
    healers.map((name) => stageNamed(stages, name)),
    [],
  )
  const offer = results.every(hasPassed) && !session.ending ? await makeOffer(builder, placement.tree) : null
  const problems: Problem[] = [...causes, ...gravestFirst(causesOf(results))].map(({ name, outcome }) => ({
    stage: name,
    outcome,
  }))
  if (!offer) return { status: session.ending?.status === 'interrupted' ? 'interrupted' : 'failed', problems, offer }
  const message = `A fix has passed the command and a review, and changes ${listed(offer.files)}. See it with \`unison diff\`.`
  const healed: Problem = {
    stage: healers[0] as string,
    outcome: { status: 'halted', reason: 'healed', message, next: 'unison apply' },
  }
  return healers.length === causes.length
    ? { status: 'halted', problems: [healed, ...problems], offer }
    : { status: 'failed', problems: [...problems, healed], offer }
}
