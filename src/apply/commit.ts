import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { nulSeparated } from '../git/git.js'
import { mergeTrees } from '../git/merge.js'
import type { Objects } from '../git/objects.js'
import type { Repository } from '../git/repository.js'
import { copyIndex } from '../git/snapshot.js'
import { type Environment, inheritedEnvironment } from '../process/environment.js'
import { messageOf, UserError } from '../support/errors.js'
import { listed } from '../support/words.js'

/** Git as the user has it: their identity, their hooks, their signing. */
async function porcelain({ root }: Repository, extra: Environment = {}) {
  const { simpleGit } = await import('simple-git')
  const environment = { ...inheritedEnvironment(), ...extra }
  return simpleGit({
    baseDir: root,
    allowEnvironment: Object.keys(environment),
    // By default, an exit code counts as an error only if something was printed to stderr, and a hook may be silent.
    errors: (error, { exitCode, stdOut, stdErr }) =>
      error ?? (exitCode === 0 ? undefined : Buffer.concat([...stdOut, ...stdErr, Buffer.from(' ')])),
  }).env(environment)
}

export interface CommitPlan {
  head: string | undefined
  /** HEAD with the change alone. The user's other edits stay uncommitted. */
  tree: string
  paths: string[]
}

export async function planCommit(objects: Objects, snapshot: string, offered: string): Promise<CommitPlan> {
  const head = await objects.git.resolve('HEAD')
  const headTree = (head && (await objects.git.resolve(`${head}^{tree}`))) || (await objects.emptyTree())
  const { tree, conflicts } = await mergeTrees(objects, snapshot, headTree, offered)
  if (conflicts.length > 0) {
    const problem = `The change does not fit on HEAD alone, because of ${listed(conflicts)}.`
    throw new UserError(
      `Nothing was changed. ${problem} Commit your own edits first, or apply it uncommitted.`,
      'unison apply',
    )
  }
  return { head, tree, paths: (await objects.changes(headTree, tree)).map(({ path }) => path) }
}

export function refuseUnfinishedMerge({ gitDirectory }: Repository): void {
  const marker = ['MERGE_HEAD', 'CHERRY_PICK_HEAD', 'REVERT_HEAD'].find((name) => existsSync(join(gitDirectory, name)))
  if (marker)
    throw new UserError(
      'Nothing was changed. Git is in the middle of a merge, and a commit now would conclude it.',
      'git status',
    )
}

/** Commits through a private index, so that what the user has staged is neither committed nor lost. */
export async function commitToHead(
  repository: Repository,
  objects: Objects,
  plan: CommitPlan,
  message: string,
): Promise<string> {
  await objects.withIndex(async (git, index) => {
    copyIndex(join(repository.gitDirectory, 'index'), index)
    await git.run(['read-tree', '--reset', plan.tree])
    await (await porcelain(repository, { GIT_INDEX_FILE: index })).commit(message).catch((error) => {
      throw new UserError(`Nothing was changed, because git commit failed:\n${messageOf(error).trim()}`)
    })
  })
  return (await objects.git.resolve('HEAD')) as string
}

/** Brings the user's index in line with HEAD, for these paths only. */
export async function unstage({ git }: Repository, paths: string[]): Promise<void> {
  const literally = git.with({ GIT_LITERAL_PATHSPECS: '1' })
  await literally.run(['reset', '--quiet', '--pathspec-from-file=-', '--pathspec-file-nul'], {
    input: nulSeparated(paths),
  })
}

export async function commitToBranch(
  repository: Repository,
  plan: CommitPlan,
  branch: string,
  message: string,
): Promise<void> {
  const git = await porcelain(repository)
  try {
    const commit = await git.raw(['commit-tree', plan.tree, ...(plan.head ? ['-p', plan.head] : []), '-m', message])
    await git.raw(['branch', '--', branch, commit.trim()])
  } catch (error) {
    throw new UserError(`Nothing was changed: ${messageOf(error).trim()}`)
  }
}
