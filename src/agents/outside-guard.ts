import { chmodSync, cpSync, lstatSync, mkdirSync, realpathSync } from 'node:fs'
import { join } from 'node:path'
import { stateOnDisk } from '../files/hasher.js'
import { sizeOf, statPath } from '../files/walk.js'
import { unique } from '../support/collections.js'
import { namesIn, remove } from '../support/disk.js'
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
  enter(): void {
    if (this.#calls === 0 && this.#paths.length > 0) this.#save()
    this.#calls++
  }

  /** Returns the paths that were put back. */
  leave(): string[] {
    const changed = this.#roots.flatMap((root) => differences(join(this.#saved, root), root))
    if (changed.length > 0) this.#restores++
    for (const path of changed) {
      if (statPath(path)) copy(path, join(this.changedDirectory, `${this.#restores}`, path))
      remove(path)
      if (statPath(join(this.#saved, path))) copy(join(this.#saved, path), path)
    }
    if (--this.#calls === 0 && this.#roots.length > 0) remove(this.#saved)
    return changed
  }

  get #saved(): string {
    return join(this.#directory, `${this.#run}.saved`)
  }

  #save(): void {
    // Dotfiles are often links, and an edit through one lands in its target.
    const resolved = (path: string) =>
      (statPath(path)?.isSymbolicLink() && unlessMissing(() => realpathSync(path))) || path
    this.#roots = unique(this.#paths.flatMap((path) => [path, resolved(path)]))
    mkdirSync(this.#directory, { recursive: true, mode: 0o700 })
    chmodSync(this.#directory, 0o700)
    for (const root of this.#roots.filter((path) => statPath(path))) {
      if (sizeOf(root) > LARGEST)
        throw new UserError(`snapshots.paths: ${root} is over 200 MB, too much to copy before each call.`)
      copy(root, join(this.#saved, root))
    }
  }
}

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
