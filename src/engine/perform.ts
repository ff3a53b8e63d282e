import type { Template } from '../graph/template.js'
import { toArray } from '../support/collections.js'
import { digestData } from '../support/digest.js'
import type { Builder } from './builder.js'
import { createContext } from './context.js'
import type { Job } from './job.js'
import type { Outcome } from './outcome.js'
import { upstreamProductions } from './outcome.js'
import type { Done } from './receipts.js'
import type { Bound, Change, ChangeOutput, Tree } from './tree.js'
import { keyedOutputs, type Values } from './values.js'

/** Runs a stage's kind, once its needs have passed and its tree is known. */
export async function perform(builder: Builder, job: Job, values: Values, gates: Bound[]): Promise<Outcome> {
  const { session, stage } = job
  if (stage.kindName === 'group') return relay(job)
  if (stage.kindName === 'pipeline') return handOn(job, values)
  job.definition = await values.fillAll(stage.definition)
  job.values = await values.fillAll(stage.with)
  const run = async (): Promise<Outcome> => {
    const outcome = await stage.kind.run(job.definition, createContext(builder, job, gates))
    // A failure that a kind returns is a verdict on the code. One that is thrown at it is not.
    return outcome.status === 'failed' ? { feedback: outcome.message, ...outcome } : outcome
  }
  if (stage.kind.usesCheckout) return run()
  job.tree = await session.trees.withRegenerated(job.tree as Tree, upstreamProductions(job.needs))
  const request = session.receipts.requestOf(job)
  const done = request && (await session.receipts.find(job, request))
  const outcome = done ? applied(job, done, gates) : await withChange(job, await run(), gates)
  if (outcome.status === 'passed' && request)
    session.receipts.note(job.name, stage, { request, outputs: outcome.outputs ?? {}, types: job.tally.types })
  return outcome
}

/** A group stands for its needs, in keys and in worktrees. */
export function relay({ tally, needs }: Pick<Job, 'tally' | 'needs'>): Outcome {
  tally.fingerprint = digestData(needs.map((need) => [need.name, need.fingerprint]))
  tally.productions = [...new Set(needs.flatMap((need) => need.productions))]
  tally.services = needs.flatMap((need) => need.services)
  return { status: 'passed' }
}

/** A pipeline that declares outputs is known downstream by those alone. */
async function handOn(job: Job, values: Values): Promise<Outcome> {
  const { tally, needs, stage } = job
  const templates = stage.definition.outputs as Record<string, Template>
  if (Object.keys(templates).length === 0) return relay(job)
  const outputs: Record<string, unknown> = {}
  for (const [name, template] of Object.entries(templates)) {
    const { value, type } = await values.evaluate(template)
    outputs[name] = value
    if (type) tally.types[name] = type
  }
  const sources = Object.values(templates).flatMap(({ references }) =>
    references.flatMap((each) => (each.type === 'output' ? [each.stage] : [])),
  )
  tally.productions = needs.filter((need) => sources.includes(need.stage)).flatMap((need) => need.productions)
  tally.fingerprint = digestData([keyedOutputs({ outputs, types: tally.types }), tally.productions.map(({ id }) => id)])
  return { status: 'passed', outputs }
}

/** The stage's work is in the checkout already. Its commands have not yet passed on this tree, so they still must. */
function applied(job: Job, { outputs, types }: Done, gates: Bound[]): Outcome {
  const tree = job.tree as Tree
  Object.assign(job.tally, { hits: 1, types, pastReasons: ['its change was applied'] })
  const changes = job.stage.traits.yieldsChange ? [...tree.changes, changeOf(job, gates, undefined)] : tree.changes
  return { status: 'passed', message: 'already applied', outputs, tree: { ...tree, changes } }
}

async function withChange(job: Job, outcome: Outcome, gates: Bound[]): Promise<Outcome> {
  const tree = outcome.status === 'passed' ? outcome.tree : outcome.status === 'halted' ? outcome.kept : undefined
  if (!tree || !job.stage.traits.yieldsChange) return outcome
  const outputs = { ...outcome.outputs, change: await changeOutput(job, tree) }
  if (outcome.status !== 'passed') return { ...outcome, outputs }
  return { ...outcome, outputs, tree: { ...tree, changes: [...tree.changes, changeOf(job, gates, tree.id)] } }
}

function changeOf({ name, definition }: Job, gates: Bound[], checkedOn: string | undefined): Change {
  const task = typeof definition.prompt === 'string' ? definition.prompt : 'Make its gates pass.'
  return { stage: name, gates, checkedOn, task, protect: toArray(definition.protect as string[] | undefined) }
}

export async function changeOutput({ session, tally, tree: start, name }: Job, tree: Tree): Promise<ChangeOutput> {
  const base = start ?? session.trees.snapshot
  tally.types.change = 'change'
  const [changes] = await Promise.all([
    session.objects.changes(base.id, tree.id),
    tree.id !== base.id && session.keep(session.refFor(name, 'change'), tree.commit),
  ])
  return { commit: tree.commit, base: base.commit, files: changes.map(({ path }) => path) }
}
