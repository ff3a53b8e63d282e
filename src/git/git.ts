import { spawn } from 'node:child_process'
import { type Environment, inheritedEnvironment } from '../process/environment.js'
import { codeOf, UserError } from '../support/errors.js'

export interface GitOptions {
  input?: string | Uint8Array
  /** Exit codes, beside 0, that are answers and not errors. */
  allow?: number[]
}

export interface GitResult {
  code: number
  stdout: Buffer
}

// Settings that would run the user's hooks, write beside the user's index, or let git skip looking at a file.
const OVERRIDES = [
  'core.hooksPath=/dev/null',
  'core.fsmonitor=false',
  'core.splitIndex=false',
  'core.ignoreStat=false',
  'core.checkStat=default',
  'core.trustctime=true',
  'core.sparseCheckout=false',
  'core.safecrlf=false',
  'core.quotePath=false',
  'index.sparse=false',
  'submodule.recurse=false',
  'gc.auto=0',
  // Another run may be writing the same ref.
  'core.filesRefLockTimeout=5000',
].flatMap((setting) => ['-c', setting])

/** Runs git plumbing. It spawns directly, because it is on the path of every build and a library costs more to load. */
export class Git {
  readonly directory: string
  readonly #environment: Environment

  constructor(directory: string, environment: Environment = {}) {
    this.directory = directory
    this.#environment = environment
  }

  with(environment: Environment): Git {
    return new Git(this.directory, { ...this.#environment, ...environment })
  }

  run(args: string[], { input, allow = [] }: GitOptions = {}): Promise<GitResult> {
    return new Promise((resolve, reject) => {
      const child = spawn('git', [...OVERRIDES, ...args], {
        cwd: this.directory,
        env: {
          ...inheritedEnvironment(),
          GIT_OPTIONAL_LOCKS: '0',
          GIT_TERMINAL_PROMPT: '0',
          LC_ALL: 'C',
          ...this.#environment,
        },
        // In a group of its own, git is not hit by Ctrl-C while it saves an agent's work.
        detached: true,
      })
      const stdout: Buffer[] = []
      let stderr = ''
      child.stdout.on('data', (bytes) => stdout.push(bytes))
      child.stderr.on('data', (bytes) => {
        stderr += bytes
      })
      child.stdin.on('error', () => {}).end(input)
      child.on('error', (error) => {
        reject(
          codeOf(error) === 'ENOENT' ? new UserError(`Cannot run git in ${this.directory}. Is git installed?`) : error,
        )
      })
      child.on('close', (code, signal) => {
        if (code !== null && (code === 0 || allow.includes(code))) resolve({ code, stdout: Buffer.concat(stdout) })
        else reject(new UserError(`git ${args[0]} failed: ${stderr.trim() || signal || `exit code ${code}`}`))
      })
    })
  }

  async text(args: string[], options?: GitOptions): Promise<string> {
    return (await this.run(args, options)).stdout.toString().replace(/\n$/, '')
  }

  /** The output of a command that was given `-z`. */
  async fields(args: string[], options?: GitOptions): Promise<string[]> {
    return (await this.run(args, options)).stdout.toString().split('\0').slice(0, -1)
  }

  /** The object that a name stands for, if any. */
  async resolve(name: string): Promise<string | undefined> {
    return (
      (await this.text(['rev-parse', '--quiet', '--verify', '--end-of-options', name], { allow: [1, 128] })) ||
      undefined
    )
  }

  async ignored(paths: string[]): Promise<Set<string>> {
    if (paths.length === 0) return new Set()
    // The prefix keeps a name that starts with a colon from being read as pathspec magic.
    const input = nulSeparated(paths.map((path) => `./${path}`))
    const found = await this.fields(['check-ignore', '--no-index', '-z', '--stdin'], { input, allow: [1] })
    return new Set(found.map((path) => path.slice(2)))
  }
}

export const nulSeparated = (items: string[]): string => items.map((item) => `${item}\0`).join('')

/** Tracked files whose stat data no longer matches the index. */
export const touchedFiles = (git: Git): Promise<string[]> =>
  git.fields(['diff-files', '-z', '--name-only', '--ignore-submodules=dirty'])
