import { type FileState, isSafePath, isSubmodule } from '../files/listing.js'
import { mergeTrees } from '../git/merge.js'
import { afterStates, beforeStates, type FileChange, type Objects } from '../git/objects.js'
import { unique } from '../support/collections.js'
import type { Blobs } from './blobs.js'

/** A change that needs nothing from the repository it was made in: both sides of each file are in the store. */
export interface Delta {
  files: FileChange[]
  blobs: string[]
}

const contentsOf = (files: FileChange[]): FileState[] =>
  unique(files.flatMap(({ before, after }) => [before, after])).filter(
    (state) => state !== null && !isSubmodule(state),
  ) as FileState[]

export async function storeDelta(objects: Objects, blobs: Blobs, files: FileChange[]): Promise<Delta> {
  return { files, blobs: (await objects.read(contentsOf(files))).map((content) => blobs.put(content)) }
}

export const isDeltaIntact = (blobs: Blobs, delta: Delta): boolean =>
  delta.files.every(({ path }) => isSafePath(path)) && delta.blobs.every((id) => blobs.isIntact(id))

/** The tree with the delta in it, or undefined if they conflict. */
export async function applyDelta(
  objects: Objects,
  blobs: Blobs,
  delta: Delta,
  tree: string,
): Promise<string | undefined> {
  const files = await objects.list(tree)
  await objects.hashFiles(
    delta.blobs.map((id) => blobs.path(id)),
    ['-w', '--no-filters'],
  )
  const changed = await objects.edit(tree, afterStates(delta.files))
  if (delta.files.every(({ path, before }) => (files.get(path) ?? null) === before)) return changed
  const merge = await mergeTrees(objects, await objects.edit(tree, beforeStates(delta.files)), tree, changed)
  return merge.conflicts.length === 0 ? merge.tree : undefined
}
