import { readlinkSync, type Stats } from 'node:fs'
import { unlessMissing } from '../support/errors.js'
import { hashBytes, hashFile } from './blob-id.js'
import { type FileState, type Listing, MODES } from './listing.js'
import type { Scan } from './walk.js'

export function stateOnDisk(path: string, stats: Stats): FileState {
  if (stats.isSymbolicLink()) return `${MODES.link} ${hashBytes(readlinkSync(path, 'buffer'))}`
  return `${stats.mode & 0o100 ? MODES.executable : MODES.file} ${hashFile(path)}`
}

export type KnownFile = [changed: number, modified: number, size: number, inode: number, state: FileState]

/**
 * True if a later write must move this timestamp. File clocks tick coarsely, so a file that was written just
 * now can be written again without a trace. Whole seconds suggest a file system that keeps nothing finer.
 */
export const isSettled = (changedAt: number, now: number): boolean =>
  now - changedAt > (changedAt % 1000 === 0 ? 2000 : 20)

/** Hashes the files of one folder tree, and skips those whose stat data shows them unchanged. */
export class Hasher {
  readonly #root: string
  readonly known = new Map<string, KnownFile>()

  constructor(root: string) {
    this.#root = root
  }

  listing(scan: Scan, scannedAt = Date.now()): Listing {
    const listing: Listing = new Map()
    for (const [path, stats] of scan) {
      const state = this.#state(path, stats, scannedAt)
      if (state) listing.set(path, state)
    }
    return listing
  }

  #state(path: string, stats: Stats, scannedAt: number): FileState | undefined {
    const known = this.known.get(path)
    if (
      known?.[0] === stats.ctimeMs &&
      known[1] === stats.mtimeMs &&
      known[2] === stats.size &&
      known[3] === stats.ino
    ) {
      return known[4]
    }
    const canTrust = isSettled(stats.ctimeMs, scannedAt)
    const state = unlessMissing(() => stateOnDisk(`${this.#root}/${path}`, stats))
    if (state && canTrust) {
      this.known.set(path, [stats.ctimeMs, stats.mtimeMs, stats.size, stats.ino, state])
    }
    return state
  }
}
