import { type Listing, MODES } from '../files/listing.js'
import { nulSeparated } from './git.js'
import type { Objects } from './objects.js'

/**
 * A tree less some files, as the listing of its top folder. Each subfolder stands for its content by its id, so this
 * costs nothing for the size of the tree, and is equal for all trees that hold the same other files.
 */
export async function outlineOf(objects: Objects, tree: string, leftOut: string[]): Promise<Listing> {
  const outline = await objects.entries(tree)
  for (const [name, state] of outline) {
    const below = leftOut.filter((path) => path.startsWith(`${name}/`)).map((path) => path.slice(name.length + 1))
    const rest =
      below.length > 0 && state.startsWith(MODES.folder) ? await outlineOf(objects, state.slice(7), below) : undefined
    if (rest?.size === 0 || leftOut.includes(name)) outline.delete(name)
    else if (rest) outline.set(name, `${MODES.folder} ${await writeFolder(objects, rest)}`)
  }
  return outline
}

const TYPES = { [MODES.folder]: 'tree', [MODES.submodule]: 'commit' }

function writeFolder({ git }: Objects, entries: Listing): Promise<string> {
  const lines = [...entries].map(
    ([name, state]) => `${state.replace(' ', ` ${TYPES[state.slice(0, 6)] ?? 'blob'} `)}\t${name}`,
  )
  return git.text(['mktree', '-z', '--missing'], { input: nulSeparated(lines) })
}

/** Replaces the folders in which two outlines differ by the files that differ, as far as git still has them. */
export async function openDifferingFolders(objects: Objects, before: Listing, after: Listing): Promise<void> {
  const folderOf = (outline: Listing, name: string) =>
    outline.get(name)?.startsWith(MODES.folder) ? outline.get(name)?.slice(7) : undefined
  for (const name of new Set([...before.keys(), ...after.keys()])) {
    const [old, now] = [folderOf(before, name), folderOf(after, name)]
    if (old === now) continue
    const changes = await objects
      .changes(old ?? (await objects.emptyTree()), now ?? (await objects.emptyTree()))
      .catch(() => undefined)
    if (!changes) continue
    if (old) before.delete(name)
    if (now) after.delete(name)
    for (const change of changes) {
      if (change.before) before.set(`${name}/${change.path}`, change.before)
      if (change.after) after.set(`${name}/${change.path}`, change.after)
    }
  }
}
