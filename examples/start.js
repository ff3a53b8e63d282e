// `npm start`: builds examples/features twice in a temporary repository. Arguments go on to `unison build`.
import { spawnSync } from 'node:child_process'
import { existsSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { temporaryRepository } from './temporary-repository.js'

const CLI = fileURLToPath(new URL('../dist/unison.cjs', import.meta.url))
const flags = process.argv.slice(2)

if (!existsSync(CLI)) {
  console.error('Unison is not built yet.\nNext: npm run build')
  process.exit(1)
}

const root = temporaryRepository('features')
// The worktrees and the cache stay beside the copy, so that deleting one folder removes every trace.
const env = { ...process.env, XDG_CACHE_HOME: join(dirname(root), 'cache'), UNISON_CACHE_DIR: '' }
const bold = (text) => (process.stdout.isTTY && !process.env.NO_COLOR ? `\x1b[1m${text}\x1b[0m` : text)

function step(title, words) {
  console.log(`\n${bold(title)}\n$ unison ${words.join(' ')}`)
  const { status } = spawnSync(process.execPath, [CLI, ...words], { cwd: root, env, stdio: 'inherit' })
  if (status !== 0) process.exit(status ?? 1)
}

console.log(`A copy of examples/features is in ${root}`)
if (!flags.some((flag) => flag.startsWith('--switch'))) {
  console.log('Its agent is a bundled script, not a model. For a real one: npm start -- --switch dev:claude')
}
step('1. Develop two features at once, merge them, and test the merge', ['build', 'ship', ...flags])
step('2. Build again: the cache has it all', ['build', 'ship', ...flags])
step('3. The checkout is untouched so far. Take the tested change', ['apply'])
