import { UserError } from '../support/errors.js'
import { suggest } from '../support/suggest.js'
import { shellWord } from '../support/words.js'
import type { Git } from './git.js'

export interface ReviewBase {
  /** Undefined before the first commit, when everything is new. */
  commit: string | undefined
  /** What the user would call it. */
  label: string
}

interface BaseQuery {
  head: string | undefined
  /** What --base says. */
  asked: string | undefined
  /** The head is not that of the branch which is checked out. */
  isElsewhere: boolean
}

/** Where the work under review began: the merge-base of `head` with the branch that it is meant for. */
export async function findReviewBase(git: Git, { head, asked, isElsewhere }: BaseQuery): Promise<ReviewBase> {
  if (!head) return { commit: undefined, label: 'an empty repository' }
  const target = asked === undefined ? await defaultTarget(git, isElsewhere) : await askedTarget(git, asked)
  if (!target) return { commit: head, label: 'HEAD' }
  const label = labelOf(target)
  const { code, stdout } = await git.run(['merge-base', '--end-of-options', target, head], { allow: [1, 128] })
  if (code === 0) return { commit: stdout.toString().trim(), label }
  if (asked !== undefined && code !== 1) await refuseMisspelt(git, asked)
  const problem = code === 1 ? `This branch has no merge-base with ${label}` : `The base ${label} is not in this clone`
  throw await missingBase(git, problem, label.replace(/^origin\//, ''))
}

/** A clone made for one branch, as in CI, has `origin/main` but no `main`. */
async function askedTarget(git: Git, asked: string): Promise<string> {
  const remote = `refs/remotes/origin/${asked}`
  return !(await git.resolve(asked)) && (await git.resolve(remote)) ? remote : asked
}

interface Branch {
  name: string
  isCurrent: boolean
  upstream: string
  pointsTo: string
}

/** Undefined means that only uncommitted work is under review. */
async function defaultTarget(git: Git, isElsewhere: boolean): Promise<string | undefined> {
  const branches = await listBranches(git)
  const pullRequestBase = process.env.GITHUB_BASE_REF
  if (pullRequestBase) return firstOf(branches, [pullRequestBase])?.name ?? `refs/remotes/origin/${pullRequestBase}`
  const current = [...branches.values()].find((branch) => branch.isCurrent)
  const name = await defaultBranchName(git, branches)
  if (name && (isElsewhere || current?.name !== `refs/heads/${name}`)) return firstOf(branches, [name])?.name
  // A branch that was pushed without -u has no upstream, but its unpushed commits are still new.
  if (name) return [current?.upstream ?? '', `refs/remotes/origin/${name}`].find((ref) => branches.has(ref))
  // The only branch of a repository with no remote is its default branch, whatever its name.
  if (current && branches.size === 1) return undefined
  throw await missingBase(git, 'This clone does not say which branch is the default one', 'main')
}

async function listBranches(git: Git): Promise<Map<string, Branch>> {
  const format = '--format=%(refname) %(upstream) %(symref) %(HEAD)'
  const lines = (await git.text(['for-each-ref', format, 'refs/heads', 'refs/remotes'])).split('\n').filter(Boolean)
  return new Map(
    lines.map((line) => {
      const [name = '', upstream = '', pointsTo = '', mark] = line.split(' ')
      return [name, { name, upstream, pointsTo, isCurrent: mark === '*' }]
    }),
  )
}

const firstOf = (branches: Map<string, Branch>, names: string[]): Branch | undefined =>
  names.map((name) => branches.get(`refs/remotes/origin/${name}`) ?? branches.get(`refs/heads/${name}`)).find(Boolean)

async function defaultBranchName(git: Git, branches: Map<string, Branch>): Promise<string | undefined> {
  const shortName = (ref?: string) => ref?.replace(/^refs\/(heads|remotes\/origin)\//, '')
  const known = shortName(
    branches.get('refs/remotes/origin/HEAD')?.pointsTo || firstOf(branches, ['main', 'master'])?.name,
  )
  if (known) return known
  const configured = await git.text(['config', 'init.defaultBranch'], { allow: [1] })
  return shortName(firstOf(branches, [configured, 'trunk', 'develop'])?.name)
}

/** A name that is like a known branch, or that no remote could supply, is not worth a fetch. */
async function refuseMisspelt(git: Git, asked: string): Promise<void> {
  const names = [...(await listBranches(git)).keys()].map(labelOf)
  const suggestion = suggest(asked, names)
  if (suggestion.startsWith('Did you mean') || !(await git.text(['remote'])))
    throw new UserError(`--base: there is no branch or commit "${asked}". ${suggestion}`, 'git branch --all')
}

const labelOf = (ref: string) => ref.replace(/^refs\/(heads|remotes)\//, '')

async function missingBase(git: Git, problem: string, branch: string): Promise<UserError> {
  const isShallow = (await git.text(['rev-parse', '--is-shallow-repository'])) === 'true'
  const refspec = shellWord(`+refs/heads/${branch}:refs/remotes/origin/${branch}`)
  return new UserError(
    `${problem}, so there is no diff to review. Fetch the base, or name one with --base.`,
    `git fetch ${isShallow ? '--unshallow ' : ''}origin ${refspec}`,
  )
}
