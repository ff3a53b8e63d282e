import type { Stats } from 'node:fs'
import type { GlobSet } from './globs.js'
import { addFile, type Scan, statPath, type WalkOptions, walk } from './walk.js'

/** One look at some files on disk, with a record of all that was looked at, so that it can be told when it is stale. */
export class Look {
  readonly root: string
  readonly startedAt = Date.now()
  /** Whatever could change the outcome lies at or below one of these paths. */
  readonly roots = new Set<string>()
  /** Folders that were listed and paths that were probed, as they were just before. Undefined is absent. */
  readonly landmarks = new Map<string, Stats | undefined>()
  /** False if it rests on something that the landmarks do not cover. */
  isRepeatable = true
  /** It followed a link, which may lead to a product. */
  hasLinks = false
  /** For some folders, their entries other than products. If only products come and go, the look still holds. */
  readonly entries = new Map<string, string>()

  constructor(root: string) {
    this.root = root
  }

  walk(globs: GlobSet, options: WalkOptions = {}): Scan {
    for (const { base } of globs.includes) this.note(base)
    return walk(this.root, globs, { ...options, onFolder: (path) => this.#mark(path) })
  }

  file(scan: Scan, path: string): void {
    this.roots.add(path)
    addFile(scan, this.root, path)
    if (!scan.has(path)) this.#mark(path)
  }

  note(path: string): void {
    this.roots.add(path)
    this.#mark(path)
  }

  #mark(path: string): void {
    if (!this.landmarks.has(path)) this.landmarks.set(path, statPath(`${this.root}/${path}`))
  }
}
