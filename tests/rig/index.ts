// Runs the built CLI in real temporary git repositories, with a cleared environment.
import { execFileSync, spawn } from 'node:child_process'
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { inject, onTestFinished } from 'vitest'
import { Folder } from './files.js'
import { StandIns } from './stand-ins.js'

export { hold } from './stand-ins.js'

export const PROJECT = join(import.meta.dirname, '../..')
export const CLI = join(PROJECT, 'dist/unison.cjs')

export const pass = (findings = []) => ({ verdict: 'pass', summary: 'Sound.', findings })
export const finding = (message, more = {}) => ({ severity: 'high', file: null, line: null, message, ...more })
export const reject = (...findings) => ({
  verdict: 'request_changes',
  summary: 'Not yet.',
  findings: findings.map((each) => (typeof each === 'string' ? finding(each) : each)),
})

export class Repository extends Folder {
  readonly #standIns: StandIns

  /** `outside` is a folder beside the repository. It holds the home folder, and has room for anything else. */
  constructor(
    root: string,
    readonly outside: Folder,
    readonly env: Record<string, string>,
    standIns: StandIns,
  ) {
    super(root)
    this.#standIns = standIns
  }

  /** A program for `run` (`.line`) or for `agents` (`.agent`). The handler runs in the test, for each start. */
  standIn(handler = () => '') {
    return this.#standIns.add(handler)
  }

  /** Writes unison.json. */
  configure(config) {
    this.write({ 'unison.json': JSON.stringify(config, null, 2) })
  }

  git(...args: string[]) {
    const identity = {
      GIT_AUTHOR_NAME: 'Test',
      GIT_AUTHOR_EMAIL: 'test@example.com',
      GIT_COMMITTER_NAME: 'Test',
      GIT_COMMITTER_EMAIL: 'test@example.com',
    }
    return execFileSync('git', args, {
      cwd: this.root,
      env: { ...identity, ...this.env },
      encoding: 'utf8',
      stdio: 'pipe',
    }).trimEnd()
  }

  commit(files = {}, message = 'Commit') {
    this.write(files)
    this.git('add', '--all')
    this.git('commit', '--quiet', '--allow-empty', '--message', message)
  }

  /** Another checkout that shares this one's home folder and stand-ins. */
  at(root: string) {
    return new Repository(root, this.outside, this.env, this.#standIns)
  }

  /** Starts the CLI. Words are a list, or a string to split at spaces. */
  start(words, { env = {}, cwd = '.' } = {}) {
    const args = typeof words === 'string' ? words.split(' ').filter(Boolean) : words
    const child = spawn(process.execPath, [CLI, ...args], {
      cwd: this.path(cwd),
      env: { ...this.env, ...env },
      stdio: ['ignore', 'pipe', 'pipe'],
    })
    onTestFinished(() => void child.kill('SIGKILL'))
    return follow(child)
  }

  /** Resolves to `{ code, signal, stdout, stderr, output }`. */
  unison(words, options?) {
    return this.start(words, options).done
  }

  /** `unison build … --json`. Resolves to the document, with `code` and the human-readable `output`. */
  async build(words = '', options?) {
    const args = typeof words === 'string' ? words.split(' ').filter(Boolean) : words
    const { code, stdout, stderr } = await this.unison(['build', '--json', ...args], options)
    return { ...JSON.parse(stdout), code, output: stderr }
  }

  /** All that a build must leave as it found it. */
  state() {
    const status = this.git('--no-optional-locks', 'status', '--porcelain', '--untracked-files=all')
    const paths = this.git('ls-files', '-z', '--cached', '--others', '--exclude-standard').split('\0')
    const gitFile = (name) => readOrNull(this.git('rev-parse', '--path-format=absolute', '--git-path', name), 'base64')
    return {
      status,
      files: Object.fromEntries(paths.map((path) => [path, readOrNull(this.path(path), 'latin1')])),
      refs: this.git('for-each-ref', 'refs/heads', 'refs/tags', 'refs/stash'),
      ...Object.fromEntries(['index', 'config', 'HEAD'].map((name) => [name, gitFile(name)])),
    }
  }

  /** The names of the refs that keep work. */
  refs() {
    return this.git('for-each-ref', '--format=%(refname)', 'refs/unison/runs').split('\n').filter(Boolean)
  }

  /** The files under a folder of the store, such as `results`, `blobs` or `runs`. */
  stored(folder: string) {
    const entries = readdirSync(this.path(`.git/unison/${folder}`), { recursive: true, withFileTypes: true })
    return entries.filter((entry) => entry.isFile()).map((entry) => join(entry.parentPath, entry.name))
  }
}

function readOrNull(path, encoding) {
  try {
    return readFileSync(path, encoding)
  } catch {
    return null
  }
}

/** Gives `{ child, done, printed }`. `printed(text)` resolves once the text has appeared in either stream. */
export function follow(child) {
  const seen = { stdout: '', stderr: '', output: '' }
  const waiting = []
  for (const name of ['stdout', 'stderr']) {
    child[name].setEncoding('utf8').on('data', (text) => {
      seen[name] += text
      seen.output += text
      for (const { wanted, resolve } of waiting) if (seen.output.includes(wanted)) resolve()
    })
  }
  return {
    child,
    done: new Promise((resolve) => child.on('close', (code, signal) => resolve({ code, signal, ...seen }))),
    printed: (wanted) =>
      new Promise((resolve) => (seen.output.includes(wanted) ? resolve() : waiting.push({ wanted, resolve }))),
  }
}

/** A repository on the branch `main`, with the files in one commit. It is removed when the test ends. */
export function createRepository(
  files = { 'README.md': 'A project\n' },
  { name = 'repository', isUnborn = false } = {},
) {
  const base = inject('base')
  const outside = new Folder(mkdtempSync(join(base, 't')))
  for (const folder of ['home', 'tmp', name]) mkdirSync(outside.path(folder))
  // The compiled code is shared between tests. Worktrees are kept apart by the repository's path.
  const env = {
    PATH: join(base, 'bin'),
    HOME: outside.path('home'),
    TMPDIR: outside.path('tmp'),
    XDG_CACHE_HOME: join(base, 'cache'),
    GIT_CONFIG_NOSYSTEM: '1',
  }
  const standIns = new StandIns(outside.path('socket'))
  const repository = new Repository(outside.path(name), outside, env, standIns)
  onTestFinished(() => {
    standIns.close()
    rmSync(outside.root, { recursive: true, force: true, maxRetries: 3 })
  })
  repository.git('init', '--quiet', '--template=', '--initial-branch=main')
  if (isUnborn) repository.write(files)
  else repository.commit(files)
  return repository
}
