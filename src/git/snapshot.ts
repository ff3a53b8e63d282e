import { copyFileSync, statSync, utimesSync } from 'node:fs'
import { join } from 'node:path'
import { unlessMissing } from '../support/errors.js'
import { captureTree, type Exclusion } from './capture.js'
import type { Git } from './git.js'
import type { Objects } from './objects.js'
import type { Repository } from './repository.js'

/** Copies an index with its timestamp, which git compares with a file's to know when stat data cannot be trusted. */
export function copyIndex(from: string, to: string): void {
  unlessMissing(() => {
    const { mtimeMs } = statSync(from)
    copyFileSync(from, to)
    utimesSync(to, Math.floor(mtimeMs / 1000), Math.floor(mtimeMs / 1000))
  })
}

/** Writes the checkout as a git tree, and lends the private index that now describes it. */
export function withCheckoutTree<Value>(
  { repository, objects, exclusion }: { repository: Repository; objects: Objects; exclusion: Exclusion },
  work: (tree: string, git: Git) => Value | Promise<Value>,
): Promise<Value> {
  return objects.withIndex(async (git, index) => {
    copyIndex(join(repository.gitDirectory, 'index'), index)
    return work(await captureTree(git, exclusion), git)
  })
}
