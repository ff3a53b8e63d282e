import { once } from '../support/collections.js'
import { isUserError, UserError } from '../support/errors.js'
import { Git, touchedFiles } from './git.js'

export interface Repository {
  /** The top folder of the user's checkout. */
  root: string
  gitDirectory: string
  /** The git folder that all worktrees of the repository share. */
  commonDirectory: string
  git: Git
  /** The tracked files whose stat data did not match the index when this was first asked. */
  touchedAtStart(): Promise<string[]>
}

export async function openRepository(
  directory: string,
  touchedAtStart = once(() => touchedFiles(new Git(directory))),
): Promise<Repository> {
  const query = ['rev-parse', '--path-format=absolute', '--show-toplevel', '--git-dir', '--git-common-dir']
  try {
    const [root = '', gitDirectory = '', commonDirectory = ''] = (await new Git(directory).text(query)).split('\n')
    return { root, gitDirectory, commonDirectory, touchedAtStart, git: new Git(root) }
  } catch (error) {
    if (!isUserError(error) || !error.message.includes('not a git repository')) throw error
    throw new UserError(`${directory} is not in a git repository. Unison needs one, even with no commits.`, 'git init')
  }
}
