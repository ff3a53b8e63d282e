import { existsSync, mkdirSync } from 'node:fs'
import { blobOf, isSubmodule, type Listing } from '../files/listing.js'
import { remove } from '../support/disk.js'
import { readIndex } from './capture.js'
import { Git } from './git.js'

/**
 * Fills in the submodules that the checkout has, by borrowing their objects. `git submodule update` would need the
 * network, and would write to the config that the worktree shares with the user.
 */
export async function fillSubmodules(checkout: string, worktree: string, files: Listing): Promise<void> {
  for (const [path, state] of files) {
    const [source, target] = [`${checkout}/${path}`, `${worktree}/${path}`]
    if (!isSubmodule(state) || !existsSync(`${source}/.git`)) continue
    const git = new Git(target)
    if (!existsSync(`${target}/.git`) || !(await git.resolve(`${blobOf(state)}^{commit}`))) {
      remove(target)
      mkdirSync(target, { recursive: true })
      await git.run(['clone', '--quiet', '--shared', '--no-checkout', source, '.'])
    }
    await git.run(['checkout', '--quiet', '--force', '--detach', blobOf(state)])
    await git.run(['clean', '--quiet', '-ffd'])
    await fillSubmodules(source, target, (await readIndex(git)).files)
  }
}
