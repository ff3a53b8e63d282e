import { reachable, type Stage, stageNamed, upstreamOf } from '../graph/stage.js'
import { allFinished } from '../support/collections.js'
import { listed } from '../support/words.js'
import type { Builder } from './builder.js'
import type { GateFailure, GateReport, Judging } from './kind.js'
import { causesOf, failed, gravestFirst, StageEnded, type StageResult, upstreamProductions } from './outcome.js'
import { instanceName, type Scope, scopeFor } from './scope.js'
import type { Bound, Tree } from './tree.js'

const MOST_REGENERATIONS = 3

export interface CheckedGates extends GateReport {
  results: StageResult[]
}

export const bindGates = (builder: Builder, names: string[], scope: Scope): Bound[] =>
  names.map((name) => stageNamed(builder.stages, name)).map((stage) => ({ stage, scope: scopeFor(stage, scope) }))

/** Each once, however many changes share it. */
export const distinctGates = (gates: Bound[]): Bound[] => [
  ...new Map(gates.map((gate) => [instanceName(gate.stage, gate.scope), gate])).values(),
]

/** The topmost stages among the gates and their needs that pass the test. */
export function gatesWhere(builder: Builder, gates: Bound[], isWanted: (stage: Stage) => boolean): Bound[] {
  const below = (stage: Stage) =>
    isWanted(stage) || !stage.traits.followsTree ? [] : stage.each ? stage.needs : upstreamOf(stage)
  return distinctGates(
    gates.flatMap(({ stage: top, scope }) => {
      const found = reachable(builder.stages, [top.name], below).filter(
        (stage) => stage.traits.followsTree && isWanted(stage),
      )
      return bindGates(
        builder,
        found.map(({ name }) => name),
        scope,
      )
    }),
  )
}

/**
 * Builds gates on a tree. Commands go first, so that no reviewer is paid for code that fails them, or for a tree that
 * they are about to change.
 */
export async function checkGates(
  builder: Builder,
  gates: Bound[],
  tree: Tree,
  judging?: Judging,
): Promise<CheckedGates> {
  const commands = await settle(
    builder,
    gatesWhere(builder, gates, ({ traits }) => !traits.leadsToAgent),
    tree,
    judging,
  )
  const hasReviews = gates.some(({ stage }) => stage.traits.leadsToAgent)
  return commands.failures.length === 0 && hasReviews ? settle(builder, gates, commands.tree, judging) : commands
}

/** Files that gates regenerate join the tree, and the gates are built again, so that they pass on what is offered. */
async function settle(
  builder: Builder,
  gates: Bound[],
  start: Tree,
  judging: Judging | undefined,
): Promise<CheckedGates> {
  let tree = start
  for (let pass = 0; ; pass++) {
    const results = await allFinished(
      gates.map(({ stage, scope }) => builder.onTree(stage, { scope, tree, judging, isGate: true })),
    )
    const failures = gravestFirst(causesOf(results)).map(failureOf)
    const productions = upstreamProductions(results)
    const regenerated = failures.length > 0 ? tree : await builder.session.trees.withRegenerated(tree, productions)
    if (regenerated.id === tree.id) return { tree, failures, results }
    if (pass === MOST_REGENERATIONS) {
      const restless = productions.filter(({ edits }) => edits.size > 0).map(({ stage }) => stage)
      throw failed(
        `${listed(restless)} rewrites tracked files differently each time, so no tree can be said to pass it.`,
      )
    }
    tree = regenerated
  }
}

/** Only a fault in the code is the developer's to fix. Anything else ends the loop. */
function failureOf({ name, outcome, findings }: StageResult): GateFailure {
  if (outcome.status === 'failed' && outcome.feedback !== undefined) {
    const { message, feedback, signature = feedback } = outcome
    return { stage: name, message, feedback, signature, isReview: findings.length > 0 }
  }
  if (outcome.status === 'will-run' || outcome.status === 'depends')
    throw new StageEnded({ status: 'depends', message: `on its gate ${name}` })
  throw new StageEnded({ ...outcome, message: `Its gate ${name}: ${outcome.message}`, outputs: {} })
}
