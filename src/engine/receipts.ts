import { existsSync } from 'node:fs'
import { join } from 'node:path'
import type { Declaration } from '../files/declared-outputs.js'
import { keyedFiles } from '../files/listing.js'
import type { Objects } from '../git/objects.js'
import { outlineOf } from '../git/outline.js'
import { declarationsOf } from '../graph/outputs.js'
import { reachable, type Stage, upstreamOf } from '../graph/stage.js'
import type { Store } from '../store/store.js'
import { once } from '../support/collections.js'
import { digestData } from '../support/digest.js'
import { readRecord, writeRecord } from '../support/disk.js'
import type { Job } from './job.js'
import type { Outputs, Tally } from './outcome.js'
import type { Session } from './session.js'
import type { Tree } from './tree.js'

/** A stage that passed, and what it was asked. */
export interface Done {
  request: string
  outputs: Outputs
  types: Tally['types']
}

/** What a run leaves for `unison apply` to file under the tree that it produces. */
export interface Receipt {
  stages: Record<string, Done>
  /** The files that do not count as part of a tree. */
  ownFiles: string[]
  declarations: Declaration[]
}

// None of these changes what a task is.
const INCIDENTAL = ['until', 'rounds', 'protect', 'only', 'inputs', 'allowEmpty', 'checkFirst']

const receiptsDirectory = (store: Store) => join(store.directory, 'receipts')

export async function receiptPath(
  store: Store,
  objects: Objects,
  tree: string,
  ownFiles: Set<string>,
): Promise<string> {
  const files = await outlineOf(objects, tree, [...ownFiles])
  return join(receiptsDirectory(store), `${keyedFiles(files).id}.json`)
}

/**
 * Applying a change makes a new tree, on which every key is new. A receipt says that on that tree the work which led
 * to it is done, so that it is not done a second time.
 */
export class Receipts {
  readonly #session: Session
  readonly #done = new Map<string, { stage: Stage; done: Done; isChange: boolean }>()

  constructor(session: Session) {
    this.#session = session
  }

  async find(job: Pick<Job, 'name' | 'stage' | 'tree'>, request: string): Promise<Done | undefined> {
    const { trees, options, plan } = this.#session
    const isForced = options.force && plan.named.has(job.stage.name)
    if (isForced || job.tree?.id !== trees.snapshot.id) return undefined
    const done = (await this.#stored()).get(job.name)
    return done?.request === request ? done : undefined
  }

  /**
   * Undefined for a stage that only judges its tree: a gate, or a loop with no task. A verdict is never carried over to
   * another tree, and on the same tree it is in the cache.
   */
  requestOf({ stage, definition, values, item }: Job): string | undefined {
    if (stage.traits.followsTree || (stage.gates.length > 0 && definition.prompt === undefined)) return undefined
    // A task is done whichever agent did it.
    const counts = ([key]: [string, unknown]) => !INCIDENTAL.includes(key) && stage.kind.fields[key] !== 'agent'
    return digestData([stage.kindName, Object.fromEntries(Object.entries(definition).filter(counts)), values, item])
  }

  note(name: string, stage: Stage, done: Done, isChange = stage.traits.yieldsChange): void {
    this.#done.set(name, { stage, done, isChange })
  }

  /** Leaves out any change that is not in the offered tree, and any approval that did not lead to one that is. */
  save(offered: Tree): void {
    const { runs, id, project } = this.#session
    const included = new Set(offered.changes.map(({ stage }) => stage))
    const changers = [...this.#done].filter(([name]) => included.has(name)).map(([, { stage }]) => stage.name)
    const upstream = new Set(reachable(project.stages, changers, upstreamOf))
    const kept = [...this.#done].filter(([name, { stage, isChange }]) =>
      isChange ? included.has(name) : stage.kindName !== 'approve' || upstream.has(stage),
    )
    const stages = Object.fromEntries(kept.map(([name, { done }]) => [name, done]))
    const declarations = [...project.stages.values()].flatMap(declarationsOf)
    writeRecord(runs.path(id, 'receipt.json'), {
      stages,
      declarations,
      ownFiles: [...project.ownFiles],
    } satisfies Receipt)
  }

  readonly #stored = once(async (): Promise<Map<string, Done>> => {
    const { store, objects, trees, project } = this.#session
    if (!existsSync(receiptsDirectory(store))) return new Map()
    const receipt = readRecord<Receipt>(await receiptPath(store, objects, trees.snapshot.id, project.ownFiles))
    return new Map(Object.entries(receipt?.stages ?? {}))
  })
}
