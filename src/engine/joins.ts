import { mergeCommits } from '../git/merge.js'
import { type Stage, stageNamed } from '../graph/stage.js'
import { type Conflict, resolve } from '../stages/resolve.js'
import { remember, unique } from '../support/collections.js'
import { indent, listed, shellWord } from '../support/words.js'
import type { Builder } from './builder.js'
import { checkGates, distinctGates, gatesWhere } from './gates.js'
import { hasPassed, StageEnded, type StageResult } from './outcome.js'
import { instanceName, type Scope, scopeFor, standsForInstances } from './scope.js'
import type { Tree } from './tree.js'

/** The tree that a stage is built on, or the results that keep it from having one. No tree is the checkout. */
export interface Placement {
  tree: Tree | undefined
  blockers: StageResult[]
}

/** Where changes meet. */
export interface Junction {
  name: string
  /** The stage whose settings hold for a resolver. */
  stage: Stage
  resolver: string | undefined
}

const namesOf = (tree: Tree) => tree.changes.map(({ stage }) => stage)

/** Works out each stage's tree: the snapshot, merged with every change upstream of it. */
export class Joins {
  readonly #builder: Builder
  readonly #placements = new Map<string, Promise<Placement>>()
  readonly #joins = new Map<string, Promise<Placement>>()

  constructor(builder: Builder) {
    this.#builder = builder
  }

  get #unchanged(): Placement {
    const { options, trees } = this.#builder.session
    return { tree: options.at === undefined ? undefined : trees.snapshot, blockers: [] }
  }

  placementOf(stage: Stage, scope: Scope): Promise<Placement> {
    if (!stage.traits.hasChanges) return Promise.resolve(this.#unchanged)
    const name = instanceName(stage, scope)
    const upstream = [...stage.needs, ...(standsForInstances(stage, scope) ? [] : stage.members)]
    const needs = upstream.map((need) => stageNamed(this.#builder.stages, need))
    return remember(this.#placements, name, () => this.gather({ name, stage, resolver: stage.resolve }, needs, scope))
  }

  /** Builds the changes that these stages yield or pass on, and merges them. */
  async gather(junction: Junction, stages: Stage[], scope: Scope): Promise<Placement> {
    // A long chain of stages must not become a deep stack.
    await undefined
    const contribution = async (stage: Stage): Promise<Placement> => {
      if (!stage.traits.yieldsChange) return this.placementOf(stage, scopeFor(stage, scope))
      return this.contributionOf(await this.#builder.once(stage, scopeFor(stage, scope)))
    }
    return this.join(junction, await Promise.all(stages.filter(({ traits }) => traits.hasChanges).map(contribution)))
  }

  contributionOf(result: StageResult): Placement {
    // The tree of a stage that did not pass holds the changes upstream of it, which --skip-failed can still offer.
    return { tree: result.tree, blockers: hasPassed(result) ? [] : [result] }
  }

  async join(junction: Junction, parts: Placement[]): Promise<Placement> {
    const blockers = parts.flatMap((part) => part.blockers)
    const trees = independent(parts.flatMap(({ tree }) => (tree?.changes.length ? [tree] : [])))
    if (blockers.length > 0 && !(trees.length > 0 && this.#builder.leaveOut(blockers)))
      return { tree: undefined, blockers }
    if (trees.length === 0) return this.#unchanged
    const key = JSON.stringify([trees.map((tree) => [tree.commit, namesOf(tree)]), junction.resolver])
    return remember(this.#joins, key, async () => {
      try {
        return { tree: await this.#checked(await this.#merged(junction, trees)), blockers: [] }
      } catch (error) {
        return {
          tree: undefined,
          blockers: [this.#builder.reportFault(junction.name ? `${junction.name}/merge` : 'merge', error)],
        }
      }
    })
  }

  async #merged(junction: Junction, [first, ...others]: Tree[]): Promise<Tree> {
    const { objects } = this.#builder.session
    let ours = first as Tree
    for (const theirs of others) {
      const changes = [
        ...new Map([...ours.changes, ...theirs.changes].map((change) => [change.stage, change])).values(),
      ]
      const commit = (id: string) =>
        objects.commit(id, unique([ours.commit, theirs.commit]), `Merge ${listed(namesOf(theirs))}`)
      const { tree: id, conflicts } = await mergeCommits(objects, ours.commit, theirs.commit)
      const merged = { id, commit: await commit(id), changes }
      const resolved =
        conflicts.length > 0 && (await this.#resolved(junction, ours, { theirs, marked: merged, files: conflicts }))
      ours = resolved ? { id: resolved.id, commit: await commit(resolved.id), changes } : merged
    }
    return ours
  }

  async #resolved(
    { name, stage, resolver }: Junction,
    ours: Tree,
    sides: Pick<Conflict, 'theirs' | 'marked' | 'files'>,
  ): Promise<Tree> {
    const { session } = this.#builder
    const { theirs, marked, files } = sides
    const agent = resolver ?? session.project.resolve
    if (!agent) {
      for (const [side, tree] of Object.entries({ ours, theirs })) {
        await session.keep(session.refFor(name || 'merge', `${side}-${tree.commit.slice(0, 7)}`), tree.commit)
      }
      const others = namesOf(theirs).filter((change) => !namesOf(ours).includes(change))
      const message = `${listed(others)} conflicts with ${listed(namesOf(ours))} in ${listed(files, 20)}. Both sides are kept.
Set \`resolve\` to an agent, or make one stage need the other.`
      throw new StageEnded({ status: 'halted', reason: 'conflict', message, files, next: 'unison diff' })
    }
    const resolving: Stage = {
      ...stage,
      ...{
        kind: resolve,
        kindName: 'resolve',
        needs: [],
        members: [],
        gates: [],
        agents: [agent],
        with: {},
        each: undefined,
      },
      name: `${name ? `${name}/` : ''}resolve ${namesOf(theirs).at(-1)}`,
      // As a stage added below the junction, it is forced along with it.
      isAdded: true,
      unit: { ...stage.unit, parents: [...stage.unit.parents, stage.name] },
      traits: { ...stage.traits, followsTree: false, yieldsChange: false, twin: 0 },
    }
    const conflict: Conflict = { ...sides, agent, base: session.trees.snapshot }
    const result = await this.#builder.performAlone(
      resolving,
      conflict,
      ours,
      distinctGates(marked.changes.flatMap(({ gates }) => gates)),
    )
    if (result.outcome.status !== 'passed') throw new StageEnded(result.outcome)
    return result.tree as Tree
  }

  /** Each change passed its commands on its own tree. They must pass on this one too. */
  async #checked(tree: Tree): Promise<Tree> {
    const stale = tree.changes.filter(({ checkedOn }) => checkedOn !== tree.id)
    const isCommand = ({ kindName, traits }: Stage) => kindName === 'run' || !traits.leadsToAgent
    const commandsOf = (changes: Tree['changes']) =>
      gatesWhere(this.#builder, distinctGates(changes.flatMap(({ gates }) => gates)), isCommand)
    let report = await checkGates(this.#builder, commandsOf(stale), tree)
    // What was regenerated is new to the other changes' gates as well.
    if (report.tree.id !== tree.id) report = await checkGates(this.#builder, commandsOf(tree.changes), report.tree)
    const { failures, tree: checked } = report
    if (failures.length === 0)
      return { ...checked, changes: tree.changes.map((change) => ({ ...change, checkedOn: checked.id })) }
    const { session } = this.#builder
    await session.keep(session.refFor('merge', `failed-${tree.commit.slice(0, 7)}`), tree.commit)
    const where =
      tree.id === session.trees.snapshot.id
        ? 'on the checkout, where the changes are applied'
        : `with ${listed(namesOf(tree), 10)} together`
    const details = failures.map(({ stage, message }) => `${stage} fails ${where}:\n${indent(message, '  ')}`)
    throw new StageEnded({
      status: 'failed',
      message: details.join('\n'),
      next: `unison logs ${shellWord(failures[0]?.stage ?? '')}`,
    })
  }
}

/** Drops each tree whose changes another holds too, and fixes the order, so that a merge never depends on timing. */
function independent(trees: Tree[]): Tree[] {
  const largestFirst = trees.toSorted((a, b) => b.changes.length - a.changes.length)
  const kept: { tree: Tree; names: Set<string> }[] = []
  for (const tree of largestFirst) {
    if (!kept.some(({ names }) => namesOf(tree).every((name) => names.has(name))))
      kept.push({ tree, names: new Set(namesOf(tree)) })
  }
  const label = (tree: Tree) => namesOf(tree).sort().join('\n')
  return kept.map(({ tree }) => tree).sort((a, b) => (label(a) < label(b) ? -1 : 1))
}
