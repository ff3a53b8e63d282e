// What people, editors and git do to a checkout between two builds.
import { chmodSync, lstatSync, mkdirSync, renameSync, rmSync, utimesSync } from 'node:fs'
import { dirname, relative } from 'node:path'
import fc from 'fast-check'
import type { Repository } from '../rig/index.js'
import { FOLDERS } from './random-graph.js'

const FILES = FOLDERS.flatMap((folder) => ['one.txt', 'twö (2).txt', 'local.log'].map((name) => `${folder}/${name}`))

export const FIRST_FILES = Object.fromEntries(FILES.map((path) => [path, 'first\n']))

const file = fc.constantFrom(...FILES)
// Few, and mostly of one size, so that edits keep a file's size and earlier states come back.
const content = fc.constantFrom('first\n', 'other\n', 'third\n', 'a longer one\n')
const ignoreRules = fc.subarray(['*.log', 'out/', 'src/b/', 'deep', '!src/a/local.log'])
const output = fc.nat(4).map((index) => `out/s${index}`)

const GIT_STEPS = {
  add: [['add', '--all', 'src']],
  'add ignored files': [['add', '--force', 'src']],
  commit: [
    ['add', '--all', 'src', '.gitignore'],
    ['commit', '--message', 'Edit'],
  ],
  'check out the commit before': [['checkout', '--force', 'HEAD~']],
  'check out main': [['checkout', '--force', 'main']],
  'discard edits': [['checkout', '--', 'src']],
  stash: [['stash', '--include-untracked']],
  'pop the stash': [['stash', 'pop']],
  untrack: [['rm', '-r', '--cached', '--force', 'src/a']],
  'assume unchanged': [['update-index', '--assume-unchanged', FILES[0]]],
  status: [['status']],
}

const edit = (kind: string, fields = {}, weight = 1) => ({
  weight,
  arbitrary: fc.record({ kind: fc.constant(kind), ...fields }, { noNullPrototype: true }),
})

export const edits = fc.oneof(
  edit('write', { file, content }, 3),
  edit('writeKeepingTime', { file, content }, 3),
  edit('remove', { file: fc.constantFrom(...FILES, ...FOLDERS) }),
  edit('rename', { file, to: file }),
  edit('chmod', { file }),
  edit('link', { file, to: file }),
  edit('ignore', { rules: ignoreRules }),
  edit('git', { step: fc.constantFrom(...Object.keys(GIT_STEPS)) }, 4),
  edit('damage', { output, how: fc.constantFrom('edit', 'remove', 'removeAll', 'stray', 'chmod', 'relink') }, 3),
)

export const applyEdit = (repository: Repository, change) => ACTIONS[change.kind](repository, change)

/** As an archive or `cp -p` leaves it: with a time long past, and the same after every edit. */
export function backdate(repository: Repository, name: string) {
  utimesSync(repository.path(name), 1e9, 1e9)
}

const statOf = (repository: Repository, name: string) => lstatSync(repository.path(name), { throwIfNoEntry: false })

function write(repository: Repository, { file, content }) {
  if (statOf(repository, file)?.isSymbolicLink()) rmSync(repository.path(file))
  repository.write({ [file]: content })
}

function toggleExecutable(repository: Repository, { file }) {
  const stats = statOf(repository, file)
  if (stats?.isFile()) chmodSync(repository.path(file), stats.mode ^ 0o111)
}

const ACTIONS = {
  write,
  writeKeepingTime(repository, change) {
    write(repository, change)
    backdate(repository, change.file)
  },
  remove: (repository, { file }) => repository.write({ [file]: null }),
  rename(repository, { file, to }) {
    if (!repository.exists(file)) return
    mkdirSync(dirname(repository.path(to)), { recursive: true })
    renameSync(repository.path(file), repository.path(to))
  },
  chmod: toggleExecutable,
  link: (repository, { file, to }) => repository.write({ [file]: { link: relative(dirname(file), to) } }),
  ignore: (repository, { rules }) => repository.write({ '.gitignore': `${rules.join('\n')}\n` }),
  git(repository, { step }) {
    try {
      for (const words of GIT_STEPS[step]) repository.git(...words)
    } catch {
      // With nothing to commit or to pop, git refuses. Whatever it left is as good a state as any.
    }
  },
  damage(repository, { output, how }) {
    const report = `${output}/report`
    if (!repository.exists(report)) return
    if (how === 'chmod') return toggleExecutable(repository, { file: report })
    const damage = {
      edit: { [report]: repository.read(report).replace(/./g, '#') },
      remove: { [report]: null },
      removeAll: { out: null },
      stray: { [`${output}/stray`]: 'left over' },
      relink: { [`${output}/link`]: { link: 'elsewhere' } },
    }
    repository.write(damage[how])
  },
}
