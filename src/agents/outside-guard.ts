import { chmodSync, cpSync, lstatSync, mkdirSync, realpathSync } from 'node:fs'
import { join } from 'node:path'
import { stateOnDisk } from '../files/hasher.js'
import { sizeOf, statPath } from '../files/walk.js'
import { isLocked, type Release, tryToLock, withLock } from '../store/lock.js'
import { unique } from '../support/collections.js'
import { isWithin, namesIn, readRecord, remove, writeRecord } from '../support/disk.js'
import { UserError, unlessMissing } from '../support/errors.js'

const LARGEST = 200_000_000

/** Saves paths outside the repository before a call, and puts back what the call changed. */
export class OutsideGuard {
  readonly #paths: string[]
  readonly #directory: string
  readonly #run: string
  #roots: string[] = []
  #calls = 0
  #restores = 0
  #release: Release | undefined

  constructor(paths: string[], directory: string, run: string) {
    this.#paths = paths
    this.#directory = directory
    this.#run = run
  }

  /** Copies of the agents' versions of what was put back. */
  get changedDirectory(): string {
    return join(this.#directory, `${this.#run}.changed`)
  }

  /** The copies that other runs saved, and never compared, by run. */
  pendingCopies(): Map<string, string> {
    const names = namesIn(this.#directory).filter((name) => name.endsWith('.saved') && !name.startsWith(this.#run))
    return new Map(names.map((name) => [name.replace('.saved', ''), join(this.#directory, name)]))
  }

  /** Calls that overlap share one copy, or the second would save what the first had already changed. */
  async enter(): Promise<void> {
    await this.#exclusively(async () => {
      if (this.#calls === 0) await this.#save()
      this.#calls++
    })
  }

  /** Returns the paths that were put back. */
  async leave(): Promise<string[]> {
    const restored = await this.#exclusively(async () => {
      const changed = this.#restore()
      if (--this.#calls > 0) return changed
      remove(this.#saved)
      this.#release?.()
      return changed
    })
    return restored ?? []
  }

  get #saved(): string {
    return join(this.#directory, `${this.#run}.saved`)
  }

  /** The runs of a repository take turns, since they read each other's copies. */
  async #exclusively<Value>(work: () => Promise<Value>): Promise<Value | undefined> {
    if (this.#paths.length === 0) return undefined
    mkdirSync(this.#directory, { recursive: true, mode: 0o700 })
    chmodSync(this.#directory, 0o700)
    return withLock(join(this.#directory, 'lock'), work)
  }

  async #save(): Promise<void> {
    // Dotfiles are often links, and an edit through one lands in its target.
    const resolved = (path: string) =>
      (statPath(path)?.isSymbolicLink() && unlessMissing(() => realpathSync(path))) || path
    this.#roots = unique(this.#paths.flatMap((path) => [path, resolved(path)]))
    const large = this.#roots.find((root) => sizeOf(root) > LARGEST)
    if (large) throw new UserError(`snapshots.paths: ${large} is over 200 MB, too much to copy before each call.`)
    const others = await this.#copiesInUse()
    remove(this.#saved)
    for (const root of this.#roots) {
      // Another run's agent may have changed it already.
      const original = join(
        others.find(({ roots }) => roots.some((other) => isWithin(root, other)))?.folder ?? '/',
        root,
      )
      if (statPath(original)) copy(original, join(this.#saved, root))
    }
    this.#release = await tryToLock(inUseMark(this.#saved))
    writeRecord(rootsFile(this.#saved), { roots: this.#roots })
  }

  async #copiesInUse(): Promise<{ folder: string; roots: string[] }[]> {
    const folders = [...this.pendingCopies().values()]
    const isInUse = await Promise.all(folders.map((folder) => isLocked(inUseMark(folder))))
    return folders
      .filter((_folder, index) => isInUse[index])
      .map((folder) => ({ folder, roots: readRecord<{ roots: string[] }>(rootsFile(folder))?.roots ?? [] }))
  }

  #restore(): string[] {
    const changed = this.#roots.flatMap((root) => differences(join(this.#saved, root), root))
    if (changed.length > 0) this.#restores++
    for (const path of changed) {
      if (statPath(path)) copy(path, join(this.changedDirectory, `${this.#restores}`, path))
      remove(path)
      if (statPath(join(this.#saved, path))) copy(join(this.#saved, path), path)
    }
    return changed
  }
}

const inUseMark = (saved: string) => join(saved, '.in-use')
const rootsFile = (saved: string) => join(saved, '.roots.json')

function isCopyable(path: string): boolean {
  const stats = statPath(path)
  return Boolean(stats?.isFile() || stats?.isDirectory() || stats?.isSymbolicLink())
}

const copy = (from: string, to: string) =>
  cpSync(from, to, { recursive: true, verbatimSymlinks: true, preserveTimestamps: true, filter: isCopyable })

/** Never follows a link, so nothing beyond the root is read or written. */
function differences(saved: string, live: string): string[] {
  if (!isCopyable(saved) || !isCopyable(live)) return isCopyable(saved) === isCopyable(live) ? [] : [live]
  const [before, now] = [lstatSync(saved), lstatSync(live)]
  if (before.mode !== now.mode) return [live]
  if (!now.isDirectory()) return stateOnDisk(saved, before) === stateOnDisk(live, now) ? [] : [live]
  return unique([...namesIn(saved), ...namesIn(live)]).flatMap((name) =>
    differences(join(saved, name), join(live, name)),
  )
}
