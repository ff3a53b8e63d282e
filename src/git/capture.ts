import { existsSync } from 'node:fs'
import { ancestorsOf } from '../files/globs.js'
import { isSubmodule, type Listing } from '../files/listing.js'
import { checkedName, statPath } from '../files/walk.js'
import { UserError } from '../support/errors.js'
import { shellWord } from '../support/words.js'
import { Git, nulSeparated, touchedFiles } from './git.js'

/** Decides, from the sorted tracked paths, which untracked files stay out of a tree. */
export type Exclusion = (tracked: string[]) => (path: string) => boolean

export interface IndexContent {
  files: Listing
  /** Entries that git has been told not to look at, that are in conflict, or whose change it cannot see. */
  unwatched: string[]
}

// An entry as `ls-files -z -v --stage --debug` prints it: the name, and then lines of stat data.
const ENTRY = /(\S) (\d+ \w+) \d\t([^\0]*)\0(?: +ctime: (\d+):(\d+)\n +mtime: (\d+):.*\n)?(?: .*\n)*/g

export async function readIndex(git: Git): Promise<IndexContent> {
  const content: IndexContent = { files: new Map(), unwatched: [] }
  const listing = await git.text(['ls-files', '-z', '-v', '--stage', '--debug'])
  for (const [, tag = '', state = '', path = '', changed = '', nanoseconds, modified = ''] of `${listing}\n`.matchAll(
    ENTRY,
  )) {
    content.files.set(path, state)
    if (tag === 'H' && modified === changed) continue
    const stats = () => statPath(`${git.directory}/${path}`)
    // A file outside a sparse checkout is absent, not deleted.
    if (tag !== 'H' && (tag.toUpperCase() !== 'S' || stats())) content.unwatched.push(path)
    // Git compares whole seconds, and guards that only for recent files. A copy that keeps its old time slips through.
    if (tag !== 'H' || Number(modified) >= Number(changed) || isSubmodule(state)) continue
    const drift = Math.abs((stats()?.ctimeMs ?? 0) - (Number(changed) * 1000 + Number(nanoseconds) / 1e6))
    if (drift > 0.01 && drift < 1000) content.unwatched.push(path)
  }
  return content
}

export const untrackedFiles = (git: Git): Promise<string[]> =>
  git.fields(['ls-files', '-z', '--others', '--exclude-standard'])

/** Writes a folder as a git tree, through the private index that `git` is set up with. */
export async function captureTree(git: Git, exclusion: Exclusion): Promise<string> {
  const [{ files, unwatched }, touched, untracked] = await Promise.all([
    readIndex(git),
    touchedFiles(git),
    untrackedFiles(git),
  ])
  await refuseDirtySubmodules(git.directory, files)
  const isExcluded = exclusion([...files.keys()].sort())
  // A name that ends in a slash is a repository of its own, which a tree cannot hold.
  const added = untracked.filter((path) => !path.endsWith('/') && !isExcluded(path))
  const paths = [...unwatched, ...touched, ...added].map((path) => checkedName(git.directory, path))
  if (unwatched.length > 0) await forget(git, unwatched, files)
  // Removing first lets a folder take a file's place, and a link a folder's.
  const present = new Set(presentPaths(git.directory, paths, files))
  await update(
    git,
    ['--force-remove'],
    paths.filter((path) => !present.has(path)),
  )
  await update(git, ['--add', '--remove', '--replace'], [...present])
  return git.text(['write-tree'])
}

async function update(git: Git, flags: string[], paths: string[]): Promise<void> {
  if (paths.length > 0) await git.run(['update-index', ...flags, '-z', '--stdin'], { input: nulSeparated(paths) })
}

/** Enters the paths afresh, without their flags and their stat data, so that git reads them again. */
async function forget(git: Git, paths: string[], files: Listing): Promise<void> {
  await git.run(['update-index', '-z', '--index-info'], {
    input: nulSeparated(paths.map((path) => `${files.get(path)}\t${path}`)),
  })
}

function presentPaths(root: string, paths: string[], files: Listing): string[] {
  return paths.filter((path) => {
    const stats = statPath(`${root}/${path}`)
    if (!stats || ancestorsOf(path).some((folder) => statPath(`${root}/${folder}`)?.isSymbolicLink())) return false
    return stats.isFile() || stats.isSymbolicLink() || isSubmodule(files.get(path) ?? '')
  })
}

async function refuseDirtySubmodules(root: string, files: Listing): Promise<void> {
  for (const [path, state] of files) {
    if (!isSubmodule(state) || !existsSync(`${root}/${path}/.git`)) continue
    if (await new Git(`${root}/${path}`).text(['status', '--porcelain', '--untracked-files=normal'])) {
      const message = `The submodule ${path} has uncommitted changes, which a tree cannot hold. Commit or stash them.`
      throw new UserError(message, `git -C ${shellWord(`${root}/${path}`)} status`)
    }
  }
}
