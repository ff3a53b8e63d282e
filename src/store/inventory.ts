import { join } from 'node:path'
import { sizeOf, statPath } from '../files/walk.js'
import { sum } from '../support/collections.js'
import { namesIn } from '../support/disk.js'
import { Runs, runStartTime } from './runs.js'
import { slotDirectory, slotNumbers } from './slot.js'
import type { Store } from './store.js'

export interface Item {
  id: string
  bytes: number
  usedAt: number
}

export interface ResultItem extends Item {
  /** It cost money or a person's time. */
  isPaid: boolean
  blobs: string[]
}

/** All that counts toward the size cap. */
export interface Inventory {
  results: ResultItem[]
  blobs: Item[]
  runs: Item[]
  worktrees: Item[]
}

function fileItem(id: string, path: string): Item[] {
  const stats = statPath(path)
  return stats ? [{ id, bytes: stats.size, usedAt: stats.mtimeMs }] : []
}

/** Blobs are listed first: a result that is written meanwhile is then seen, and keeps its blobs. */
export function takeInventory(store: Store): Inventory {
  const { blobs, results } = store
  const runs = new Runs(store)
  const blobItems = namesIn(blobs.directory)
    .filter((folder) => folder.length === 2)
    .flatMap((folder) =>
      namesIn(join(blobs.directory, folder)).flatMap((name) => fileItem(folder + name, blobs.path(folder + name))),
    )
  return {
    blobs: blobItems,
    results: namesIn(results.directory)
      .flatMap((key) => fileItem(key, results.path(key)))
      .map((item) => {
        const entry = results.get(item.id)
        return { ...item, isPaid: entry !== undefined && entry.manifest.type !== 'command', blobs: entry?.blobs ?? [] }
      }),
    runs: runs.ids().map((id) => ({ id, bytes: sizeOf(runs.path(id)), usedAt: runStartTime(id) })),
    worktrees: slotNumbers(store).map((number) => {
      const directory = slotDirectory(store, number)
      return {
        id: `${number}`,
        bytes: sizeOf(directory),
        usedAt: statPath(join(directory, 'state.json'))?.mtimeMs ?? 0,
      }
    }),
  }
}

export const bytesOf = (items: Item[]): number => sum(items.map(({ bytes }) => bytes))

export const totalBytes = (inventory: Inventory): number => sum(Object.values(inventory).map(bytesOf))
