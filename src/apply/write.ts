import { join } from 'node:path'
import { ancestorsOf, escapeGlob, globSet } from '../files/globs.js'
import { isSubmodule } from '../files/listing.js'
import { statPath, walk } from '../files/walk.js'
import { captureTree, type Exclusion } from '../git/capture.js'
import type { Git } from '../git/git.js'
import { beforeStates, type FileChange, type Objects } from '../git/objects.js'
import { messageOf, UserError } from '../support/errors.js'
import { listed } from '../support/words.js'

/** The checkout, seen through a private index that describes it as it is. */
export interface OpenCheckout {
  git: Git
  objects: Objects
  exclusion: Exclusion
  tree: string
}

/** Turns the checkout's files into those of another tree, all or nothing. The user's index is not touched. */
export async function writeTree(checkout: OpenCheckout, wanted: string): Promise<FileChange[]> {
  const { git, objects, tree } = checkout
  const changes = await objects.changes(tree, wanted)
  const obstacles = changes
    .filter(({ before }) => before === null)
    .flatMap(({ path }) => obstaclesTo(git.directory, path, changes))
  if (obstacles.length > 0)
    throw new UserError(
      `Nothing was changed: the change would overwrite ${listed(obstacles)}, which git ignores. Move it away first.`,
    )
  try {
    await git.run(['read-tree', '-m', '-u', tree, wanted])
    // Git only warns about a file that it cannot remove.
    const kept = changes.find(
      ({ path, before, after }) => after === null && !isSubmodule(before ?? '') && isFile(join(git.directory, path)),
    )
    if (kept) throw new Error(`${kept.path} could not be removed`)
  } catch (error) {
    // These come from git's own check, before it writes anything. The edit that it found must stay.
    if (!/not uptodate|would be (overwritten|removed)/.test(messageOf(error))) await rollBack(checkout, changes)
    throw new UserError(`Nothing was changed: ${messageOf(error)}`)
  }
  return changes
}

const isFile = (path: string) => statPath(path)?.isDirectory() === false

export async function rollBack({ git, objects, exclusion }: OpenCheckout, changes: FileChange[]): Promise<void> {
  const now = await captureTree(git, exclusion)
  await git.run(['read-tree', '-m', '-u', now, await objects.edit(now, beforeStates(changes))])
}

/** Files that are in no tree, where a new file or its folder is to go. Git would overwrite them without asking. */
function obstaclesTo(root: string, path: string, changes: FileChange[]): string[] {
  const found = walk(root, globSet([escapeGlob(path)]), { entersToolFolder: () => true })
  const inTheWay = [...found.keys(), ...ancestorsOf(path).filter((folder) => isFile(join(root, folder)))]
  return inTheWay.filter((other) => !changes.some((change) => change.path === other && change.after === null))
}
