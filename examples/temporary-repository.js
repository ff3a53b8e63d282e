import { execFileSync } from 'node:child_process'
import { cpSync, mkdtempSync, realpathSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'

// The user's identity, hooks and signing have no business in a throwaway commit.
const SETTINGS = [
  'user.name=Example',
  'user.email=example@example.com',
  'commit.gpgSign=false',
  'core.hooksPath=/dev/null',
]

/** Copies an example into a new git repository, with one commit on `main`, and gives its path. */
export function temporaryRepository(example) {
  const root = join(realpathSync(mkdtempSync(join(tmpdir(), 'unison-'))), example)
  cpSync(fileURLToPath(new URL(example, import.meta.url)), root, { recursive: true })
  // Under a git hook, variables such as GIT_DIR would point these commands at another repository.
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^GIT_(?!CONFIG_|EXEC_)/.test(name)))
  const git = (...words) =>
    execFileSync('git', [...SETTINGS.flatMap((setting) => ['-c', setting]), ...words], { cwd: root, env })
  git('init', '--quiet', '--initial-branch=main')
  git('add', '--all')
  git('commit', '--quiet', '--message', `The ${example} example`)
  return root
}
