import { join } from 'node:path'
import type { Exclusion } from '../git/capture.js'
import type { Objects } from '../git/objects.js'
import type { Repository } from '../git/repository.js'
import { type Keepsakes, NOTHING_KEPT, underRoots, Worktree } from '../git/worktree.js'
import { endProcesses, markerName } from '../process/end-processes.js'
import type { Environment } from '../process/environment.js'
import { namesIn, readRecord, writeRecord } from '../support/disk.js'
import { type Release, tryToLock } from './lock.js'
import { Runs } from './runs.js'
import type { Store } from './store.js'

/** Gates get worktrees that no agent has had, so that nothing an agent did to ignored files can make one pass. */
export type Role = 'command' | 'agent'

export interface SlotState {
  role?: Role
  /** `key` is set once the setup has finished. */
  setup?: { key?: string; teardown: string | undefined; directory: string; kept: Keepsakes }
  /** The run that holds it. Still set on a free slot, it means that the run died. */
  run?: string | undefined
  /** Set while it may hold an agent's work that no ref has. */
  unsaved?: { ref: string; commit: string; tree: string; brought: string[] } | undefined
}

export interface SlotServices {
  store: Store
  repository: Repository
  objects: Objects
}

export const slotNumbers = (store: Store): number[] =>
  namesIn(store.worktreesDirectory)
    .filter((name) => /^\d+$/.test(name))
    .map(Number)
    .sort((a, b) => a - b)

export const slotDirectory = (store: Store, number: number): string => join(store.worktreesDirectory, `${number}`)

export const peekSlot = (store: Store, number: number): SlotState =>
  readRecord(join(slotDirectory(store, number), 'state.json')) ?? {}

/** A place in the pool of worktrees, held under a lock. */
export class Slot {
  readonly number: number
  readonly worktree: Worktree
  readonly release: Release
  readonly #services: SlotServices
  state: SlotState

  static async take(services: SlotServices, number: number, mark?: Environment): Promise<Slot | undefined> {
    const release = await tryToLock(`${slotDirectory(services.store, number)}.lock`)
    return release && new Slot(services, number, release, mark)
  }

  private constructor(services: SlotServices, number: number, release: Release, mark?: Environment) {
    this.#services = services
    this.number = number
    this.release = release
    this.state = peekSlot(services.store, number)
    this.worktree = new Worktree(slotDirectory(services.store, number), services.repository, services.objects, mark)
  }

  get kept(): Keepsakes {
    return this.state.setup?.key ? this.state.setup.kept : NOTHING_KEPT
  }

  update(changes: SlotState): void {
    this.state = { ...this.state, ...changes }
    writeRecord(join(slotDirectory(this.#services.store, this.number), 'state.json'), this.state)
  }

  /** The worktree as a git tree, without what its setup made or Unison put in. */
  capture(brought: Iterable<string>, exclusion: Exclusion): Promise<string> {
    const isForeign = underRoots([...this.kept.ignored, ...this.kept.visible, ...brought])
    const isBrought = underRoots([...brought].map((path) => `${path}/`))
    return this.worktree.capture((tracked) => {
      const isProduct = exclusion(tracked)
      return (path) => isForeign(path) || isBrought(path) || isProduct(path)
    })
  }

  /** Clears up after a holder that died. Returns the ref that its work was saved to, if it left any. */
  async recover(): Promise<string | undefined> {
    const { store, objects } = this.#services
    const { run, unsaved } = this.state
    if (!run) return undefined
    if (!(await new Runs(store).isAlive(run)))
      await endProcesses({ groups: [], marker: `${markerName(run)}=` }, () => false)
    const tree = unsaved && this.worktree.exists ? await this.capture(unsaved.brought, () => () => false) : undefined
    const hasWork = unsaved && tree && tree !== unsaved.tree
    if (hasWork)
      await objects.keep(unsaved.ref, await objects.commit(tree, [unsaved.commit], 'Work of an interrupted run'))
    this.update({ run: undefined, unsaved: undefined })
    return hasWork ? unsaved.ref : undefined
  }
}
