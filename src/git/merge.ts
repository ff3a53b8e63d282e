import { unique } from '../support/collections.js'
import type { Objects } from './objects.js'

export interface Merge {
  /** With conflicts, its files hold conflict markers. */
  tree: string
  conflicts: string[]
}

export async function mergeCommits(objects: Objects, ours: string, theirs: string): Promise<Merge> {
  const args = ['merge-tree', '--write-tree', '-z', '--name-only', '--no-messages', ours, theirs]
  const { code, stdout } = await objects.git.run(args, { allow: [1] })
  const [tree = '', ...files] = stdout.toString().split('\0').filter(Boolean)
  // Some conflicts, such as a folder renamed two ways, belong to no one file.
  return { tree, conflicts: code === 0 ? [] : unique(files.length > 0 ? files : ['(a renamed folder)']) }
}

/** A three-way merge of trees. Git 2.39 merges only commits, so it gets three that say which is the base. */
export async function mergeTrees(objects: Objects, base: string, ours: string, theirs: string): Promise<Merge> {
  if (ours === base || ours === theirs) return { tree: theirs, conflicts: [] }
  if (theirs === base) return { tree: ours, conflicts: [] }
  const root = await objects.commit(base, [], 'base')
  const [left, right] = await Promise.all([
    objects.commit(ours, [root], 'ours'),
    objects.commit(theirs, [root], 'theirs'),
  ])
  return mergeCommits(objects, left, right)
}
