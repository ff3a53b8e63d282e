import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, mkdirSync } from 'node:fs'
import { delimiter, dirname, join } from 'node:path'
import { text } from 'node:stream/consumers'
import { stripVTControlCharacters } from 'node:util'
import { readIfThere, writeFiles } from './files.js'
import { untilQuiet } from './measure.js'

const LONGEST_RUN = 10 * 60_000

// Bash holds the stopwatch: forking this large process takes milliseconds, which would blur the short runs.
const STOPWATCH = 'TIMEFORMAT=%3R; log=$1; shift; { time "$@" >"$log" 2>&1; } 2>&1'

const GIT_CONFIG = `[user]
name = Benchmark
email = benchmark@example.invalid
[init]
defaultBranch = main
[gc]
auto = 0
`

// Only the folders of the programs that are needed, so that nothing else of the user's is found by accident.
const PATH = [...new Set([dirname(process.execPath), ...['git', 'npm', 'make'].flatMap(folderOf), '/usr/bin', '/bin'])]

function folderOf(program) {
  return (process.env.PATH ?? '').split(delimiter).find((folder) => existsSync(join(folder, program))) ?? []
}

const running = new Set()

let isEnding = false

/** From here on only `cleanUp` runs anything. A case that was under way stands still, so it starts no new daemon. */
export async function endRunningCommands() {
  isEnding = true
  await Promise.all([...running].map((child) => endGroup(child) ?? once(child, 'exit')))
}

const standStillIfEnding = () => isEnding && new Promise(() => {})

function endGroup(child) {
  process.kill(-child.pid, 'SIGKILL')
}

/** A folder with a repository and a HOME of its own, and the way to run commands there. */
export class Place {
  constructor(directory, variables = {}) {
    this.directory = directory
    this.root = join(directory, 'repository')
    this.home = join(directory, 'home')
    this.environment = {
      PATH: PATH.join(delimiter),
      HOME: this.home,
      GIT_CONFIG_NOSYSTEM: '1',
      DO_NOT_TRACK: '1',
      ...variables,
    }
  }

  create() {
    mkdirSync(this.root, { recursive: true })
    writeFiles(this.home, { '.gitconfig': GIT_CONFIG, '.npmrc': 'update-notifier=false\n' })
  }

  start([program, ...args], { variables, stdio = 'ignore' } = {}) {
    const env = { ...this.environment, ...variables }
    const child = spawn(program, args, { cwd: this.root, env, stdio, detached: true })
    if (child.pid === undefined) return child
    const timer = setTimeout(() => endGroup(child), LONGEST_RUN)
    running.add(child)
    return child.once('exit', () => {
      clearTimeout(timer)
      running.delete(child)
    })
  }

  /** Gives the wall time in milliseconds, and the output. A command that fails throws. */
  async run(command, variables) {
    await standStillIfEnding()
    return this.#execute(command, variables).finally(standStillIfEnding)
  }

  cleanUp(command) {
    return this.#execute(command)
  }

  async #execute(command, variables) {
    const log = join(this.directory, 'output.log')
    const child = this.start(['bash', '-c', STOPWATCH, 'bash', log, ...command], {
      variables,
      stdio: ['ignore', 'pipe', 'ignore'],
    })
    const [seconds, [code, signal]] = await Promise.all([text(child.stdout), once(child, 'exit')])
    const output = readIfThere(log)
    if (code === 0) return { milliseconds: Number(seconds) * 1000, output }
    const lastWords = stripVTControlCharacters(output).trim().slice(-1500)
    throw new Error(`${command.join(' ')} ended with ${code ?? signal}:\n${lastWords}`)
  }

  async time(command) {
    await untilQuiet()
    return (await this.run(command)).milliseconds
  }

  async git(...args) {
    return (await this.run(['git', ...args])).output.trim()
  }

  async commit(files) {
    writeFiles(this.root, files)
    await this.git('add', '--all')
    await this.git('commit', '--quiet', '--allow-empty', '--message', 'Set up')
  }
}
