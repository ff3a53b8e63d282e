import type { Stats } from 'node:fs'
import { includesSorted, startingWith } from '../support/sorted.js'
import { isSettled } from './hasher.js'
import type { Look } from './look.js'
import type { TrackedFiles } from './visibility.js'
import type { Scan } from './walk.js'

/** What must still hold for a sighting to be true without looking again. */
export interface Proof {
  roots: string[]
  /** Paths under the roots that git reported then, so their being reported says nothing new. */
  excused: string[]
  /** Folders, and files that git does not vouch for, with their stat data. */
  watched: string[]
  stamps: number[]
  /** For some of those folders, their entries other than products. */
  entries: Record<string, string>
  hasLinks: boolean
}

export const stampOf = (stats: Stats | undefined): number[] =>
  stats ? [stats.ctimeMs, stats.mtimeMs, stats.size, stats.ino] : [0, 0, 0, 0]

export function isUnreported({ roots, excused }: Proof, reported: string[] | undefined): boolean {
  if (!reported) return false
  return reported.length === 0 || under(reported, roots).every((path) => includesSorted(excused, path))
}

const under = (sorted: string[], roots: string[]): string[] => roots.flatMap((root) => startingWith(sorted, root))

export function proofOf(look: Look, scan: Scan, reported: string[], tracked: TrackedFiles): Proof | undefined {
  const watched = new Map(look.landmarks)
  for (const [path, stats] of scan) {
    const isVouchedFor =
      includesSorted(tracked.paths, path) && !tracked.unwatched.has(path) && !includesSorted(reported, path)
    if (!isVouchedFor) watched.set(path, stats)
    // Git may compare whole seconds only, so it cannot vouch for a file until the second of its last change is over.
    else if (!isSettled(Math.floor(stats.ctimeMs / 1000) * 1000 + 1000.5, look.startedAt)) return undefined
  }
  const isSteady = [...watched.values()].every((stats) => !stats || isSettled(stats.ctimeMs, look.startedAt))
  if (!isSteady || !look.isRepeatable) return undefined
  const roots = [...look.roots]
  return {
    roots,
    excused: under(reported, roots).sort(),
    watched: [...watched.keys()],
    stamps: [...watched.values()].flatMap(stampOf),
    entries: Object.fromEntries(look.entries),
    hasLinks: look.hasLinks,
  }
}
