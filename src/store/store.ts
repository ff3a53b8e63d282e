import { join, resolve } from 'node:path'
import type { Repository } from '../git/repository.js'
import { digestText, slug } from '../support/digest.js'
import { userCacheDirectory } from '../support/disk.js'
import { Blobs } from './blobs.js'
import { Results } from './results.js'

/** Where Unison keeps things. All worktrees of a repository share it, and `git clean` cannot reach it. */
export class Store {
  /** The ledger, the runs and the locks. */
  readonly directory: string
  /** Results and blobs. `UNISON_CACHE_DIR` moves them. */
  readonly cacheDirectory: string
  /** What belongs to this checkout alone. */
  readonly checkoutDirectory: string
  readonly blobs: Blobs
  readonly results: Results
  readonly #commonDirectory: string
  /** Bytes written since the size was last recorded. Infinity asks for a fresh measurement. */
  growth = 0

  constructor({ commonDirectory, root }: Repository) {
    const grow = (bytes: number) => {
      this.growth += bytes
    }
    this.#commonDirectory = commonDirectory
    this.directory = join(commonDirectory, 'unison')
    this.cacheDirectory = process.env.UNISON_CACHE_DIR ? resolve(process.env.UNISON_CACHE_DIR) : this.directory
    this.checkoutDirectory = join(this.directory, 'checkouts', digestText(root).slice(0, 16))
    this.blobs = new Blobs(join(this.cacheDirectory, 'blobs'), grow)
    this.results = new Results(join(this.cacheDirectory, 'results'), grow)
  }

  get runsDirectory(): string {
    return join(this.directory, 'runs')
  }

  /** Outside the repository, so that an agent which looks upward does not find the user's checkout. */
  get worktreesDirectory(): string {
    return join(userCacheDirectory(), 'worktrees', digestText(this.#commonDirectory).slice(0, 12))
  }

  /** Sizes that add up to that of the store, one on each line. */
  get sizeFile(): string {
    return join(this.directory, 'size')
  }

  get scratchDirectory(): string {
    return join(this.directory, 'scratch')
  }

  lockPath(name: string): string {
    return join(this.directory, 'locks', slug(name))
  }

  keyLockPath(key: string): string {
    return join(this.cacheDirectory, 'locks', key)
  }
}
