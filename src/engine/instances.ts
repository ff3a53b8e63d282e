import type { Builder } from './builder.js'
import { bindingsOf } from './each.js'
import { blockedOutcome } from './endings.js'
import type { Job } from './job.js'
import type { Placement } from './joins.js'
import { hasPassed, type Outcome, type Outputs, type StageResult } from './outcome.js'
import { changeOutput, relay } from './perform.js'
import type { Scope } from './scope.js'
import type { Tree } from './tree.js'
import type { Values } from './values.js'

/** Builds a stage with `each` as a whole: an instance for every item, and the merge of their changes. */
export async function buildInstances(builder: Builder, job: Job, values: Values): Promise<Outcome> {
  const { tally } = job
  const scopes = (await bindingsOf(job, values)).map((binding) => [...job.scope, binding])
  const { instances, placement } = await instancesOf(builder, job, scopes)
  job.instances = builder.withoutLeftOut(instances)
  job.needs = [...new Set([...job.needs, ...job.instances, ...placement.blockers])]
  const unpassed = job.needs.filter((need) => !hasPassed(need))
  if (unpassed.length > 0) return blockedOutcome(job, unpassed)
  relay({ tally, needs: job.instances })
  const tree = placement.tree ?? job.tree
  return { status: 'passed', tree, outputs: await gatheredOutputs(job, job.instances, tree) }
}

async function instancesOf(
  builder: Builder,
  job: Job,
  scopes: Scope[],
): Promise<{ instances: StageResult[]; placement: Placement }> {
  const { stage, name, tree, isGate, judging } = job
  const { joins } = builder
  const junction = { name, stage, resolver: stage.resolve }
  if (stage.traits.yieldsChange && stage.members.length > 0) {
    // The commands inside a pipeline must pass on the merge of all its instances, not each on its own part.
    const parts = await Promise.all(scopes.map((scope) => joins.placementOf(stage, scope)))
    const placement = await joins.join(junction, parts)
    const own = (index: number) =>
      placement.blockers.length > 0 || parts[index]?.blockers.length ? (parts[index] as Placement) : placement
    return {
      placement,
      instances: await Promise.all(scopes.map((scope, index) => builder.at(stage, scope, own(index)))),
    }
  }
  const build = (scope: Scope) =>
    stage.traits.followsTree ? builder.wanted(stage, { scope, tree, isGate, judging }) : builder.once(stage, scope)
  const instances = await Promise.all(scopes.map(build))
  if (!stage.traits.yieldsChange) return { instances, placement: { tree, blockers: [] } }
  return {
    instances,
    placement: await joins.join(
      junction,
      instances.map((instance) => joins.contributionOf(instance)),
    ),
  }
}

/** Under each name, a list of what the instances gave. Their files make one list, and their changes one change. */
async function gatheredOutputs(job: Job, instances: StageResult[], tree: Tree | undefined): Promise<Outputs> {
  const { stage, tally } = job
  for (const instance of instances) Object.assign(tally.types, instance.types)
  const outputs: Outputs = {}
  for (const name of stage.kind.outputs(stage.definition)) {
    const all = instances.map((instance) => instance.outputs[name])
    const isChange = stage.traits.yieldsChange && tree && (tally.types[name] === 'change' || name === 'change')
    outputs[name] = isChange ? await mergedChange(job, tree) : tally.types[name] === 'files' ? all.flat() : all
  }
  return outputs
}

/** Once it is applied the tree holds nothing new, and those who read the change must still get the same one. */
async function mergedChange(job: Job, tree: Tree): Promise<unknown> {
  const { receipts } = job.session
  const name = `${job.name}\nchange`
  const done = tree.id === job.tree?.id ? await receipts.find({ ...job, name }, 'change') : undefined
  const change = done?.outputs.change ?? (await changeOutput(job, tree))
  job.tally.types.change = 'change'
  receipts.note(name, job.stage, { request: 'change', outputs: { change }, types: {} }, false)
  return change
}
