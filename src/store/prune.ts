import { spawnSync } from 'node:child_process'
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { sizeOf, statPath } from '../files/walk.js'
import { Objects } from '../git/objects.js'
import type { Repository } from '../git/repository.js'
import { inheritedEnvironment, rebaseEnvironment } from '../process/environment.js'
import { namesIn, remove, writeAtomically } from '../support/disk.js'
import { bytesOf, type Inventory, type Item, takeInventory, totalBytes } from './inventory.js'
import { tryToLock, withLock } from './lock.js'
import { Runs, runStartTime } from './runs.js'
import { Slot, type SlotServices } from './slot.js'
import type { Store } from './store.js'

export interface PruneOptions {
  /** Evict, least recently used first, until the store is this small. */
  bytes: number
  /** Also evict all that was last used before this time. */
  unusedSince?: number | undefined
  /** A run that is ending, and no longer needs what it used. */
  endingRun?: string | undefined
}

const DAY = 86_400_000

// A cache folder may be shared with repositories whose runs cannot be seen from here.
const SHARED_CACHE_MARGIN = 60_000

/** Leaves the work to another process, if one is at it. */
export async function pruneIfFree(store: Store, repository: Repository, options: PruneOptions): Promise<void> {
  const release = await tryToLock(store.lockPath('prune'))
  const objects = new Objects(repository.git, store.scratchDirectory)
  if (release) await new Pruner({ store, repository, objects }, options).run().finally(release)
}

export function prune(services: SlotServices, options: PruneOptions): Promise<{ before: number; after: number }> {
  return withLock(services.store.lockPath('prune'), () => new Pruner(services, options).run())
}

/** Evicts by last use, agent results last. It passes over whatever a live run holds or may yet read. */
class Pruner {
  readonly #services: SlotServices
  readonly #options: PruneOptions
  readonly #runs: Runs
  readonly #users = new Map<string, number>()
  readonly #blobs = new Map<string, Item>()
  #live: string[] = []
  #safeBefore = 0
  #bytes = 0
  /** What live runs hold in logs and worktrees. It can go when they end, so nothing that was paid for makes way for it. */
  #busyBytes = 0

  constructor(services: SlotServices, options: PruneOptions) {
    this.#services = services
    this.#options = options
    this.#runs = new Runs(services.store)
  }

  async run(): Promise<{ before: number; after: number }> {
    await this.#findLiveRuns()
    const inventory = takeInventory(this.#services.store)
    const before = totalBytes(inventory)
    this.#bytes = before
    this.#busyBytes = bytesOf(inventory.runs.filter(({ id }) => this.#live.includes(id)))
    for (const blob of inventory.blobs) this.#blobs.set(blob.id, blob)
    for (const id of inventory.results.flatMap(({ blobs }) => blobs))
      this.#users.set(id, (this.#users.get(id) ?? 0) + 1)
    for (const id of this.#blobs.keys()) this.#dropIfUnused(id)
    // Going a little below the cap keeps the next run from measuring again.
    const target = before > this.#options.bytes ? this.#options.bytes * 0.9 : this.#options.bytes
    for (const { item, evict } of this.#candidates(inventory)) {
      const counted = this.#bytes - ('isPaid' in item && item.isPaid ? this.#busyBytes : 0)
      const isUnwanted = counted > target || item.usedAt < (this.#options.unusedSince ?? 0)
      // Evicting a result also takes its blobs off the total, so the total must be read afterwards.
      const freed = isUnwanted ? await evict() : 0
      this.#bytes -= freed
    }
    this.#sweepLeftovers()
    writeAtomically(this.#services.store.sizeFile, `${this.#bytes}\n`)
    return { before, after: this.#bytes }
  }

  async #findLiveRuns(): Promise<void> {
    const { directory, cacheDirectory } = this.#services.store
    const now = Date.now() - (cacheDirectory === directory ? -1 : SHARED_CACHE_MARGIN)
    const ids = this.#runs.ids().filter((id) => id !== this.#options.endingRun)
    const alive = await Promise.all(ids.map((id) => this.#runs.isAlive(id)))
    this.#live = ids.filter((_id, index) => alive[index])
    // File clocks run a little behind.
    this.#safeBefore = Math.min(now, ...this.#live.map((id) => runStartTime(id) - 1000))
  }

  #candidates({ results, runs, worktrees }: Inventory): { item: Item; evict(): Promise<number> }[] {
    const oldestFirst = <Entry extends { item: Item }>(entries: Entry[]) =>
      entries.toSorted((a, b) => a.item.usedAt - b.item.usedAt)
    const ofResults = (isPaid: boolean) =>
      results
        .filter((item) => item.isPaid === isPaid)
        .map((item) => ({ item, evict: async () => this.#evictResult(item) }))
    const ofRuns = runs
      .filter(({ id }) => !this.#live.includes(id))
      .map((item) => ({ item, evict: async () => this.#evictRun(item) }))
    const ofWorktrees = worktrees.map((item) => ({ item, evict: () => this.#evictWorktree(item) }))
    const isEnding = ({ item }: { item: Item }) => item.id === this.#options.endingRun
    const free = oldestFirst([...ofResults(false), ...ofRuns.filter((run) => !isEnding(run)), ...ofWorktrees])
    return [...free, ...ofRuns.filter(isEnding), ...oldestFirst(ofResults(true))]
  }

  #evictResult({ id, bytes, blobs }: Inventory['results'][0]): number {
    const { results } = this.#services.store
    // Looked at again, since a run may have used it while the store was measured.
    if ((statPath(results.path(id))?.mtimeMs ?? 0) >= this.#safeBefore) return 0
    results.drop(id)
    for (const blob of blobs) {
      this.#users.set(blob, (this.#users.get(blob) ?? 1) - 1)
      this.#dropIfUnused(blob)
    }
    return bytes
  }

  #dropIfUnused(id: string): void {
    const path = this.#services.store.blobs.path(id)
    const blob = this.#blobs.get(id)
    if (!blob || this.#users.get(id) || (statPath(path)?.mtimeMs ?? 0) >= this.#safeBefore) return
    remove(path)
    this.#blobs.delete(id)
    this.#bytes -= blob.bytes
  }

  /** A run with a change or a question loses only its logs, since `unison apply` and `unison approve` need the rest. */
  #evictRun({ id, bytes }: Item): number {
    const isPrecious = ['receipt.json', 'questions.json'].some((name) => existsSync(this.#runs.path(id, name)))
    if (!isPrecious && id !== this.#options.endingRun) remove(this.#runs.path(id))
    else
      for (const name of ['logs', ...(id === this.#options.endingRun ? [] : ['events.jsonl', 'displaced'])])
        remove(this.#runs.path(id, name))
    return bytes - sizeOf(this.#runs.path(id))
  }

  async #evictWorktree({ id, bytes }: Item): Promise<number> {
    const slot = await Slot.take(this.#services, Number(id))
    if (!slot) {
      this.#busyBytes += bytes
      return 0
    }
    try {
      await slot.recover()
      tearDown(slot, this.#services.repository.root)
      await slot.worktree.destroy()
      return bytes
    } catch {
      // It holds work that could not be saved.
      return 0
    } finally {
      slot.release()
    }
  }

  /** What killed runs left behind. */
  #sweepLeftovers(): void {
    const { store } = this.#services
    const files = join(store.worktreesDirectory, 'files')
    for (const run of namesIn(files))
      if (!this.#live.includes(run) && runStartTime(run) < this.#safeBefore) remove(join(files, run))
    for (const folder of [store.scratchDirectory, join(store.blobs.directory, 'incoming')]) {
      for (const path of namesIn(folder).map((name) => join(folder, name)))
        if ((statPath(path)?.ctimeMs ?? 0) < Date.now() - DAY) remove(path)
    }
  }
}

function tearDown({ state: { setup }, worktree, number }: Slot, checkout: string): void {
  if (!setup?.teardown || !worktree.exists) return
  const env = { ...rebaseEnvironment(inheritedEnvironment(), checkout, worktree.root), UNISON_SLOT: `${number}` }
  spawnSync(setup.teardown, {
    shell: true,
    cwd: join(worktree.root, setup.directory),
    env,
    stdio: 'ignore',
    timeout: 300_000,
  })
}
