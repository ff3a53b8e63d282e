import { once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import { once as onlyOnce } from '../support/collections.js'
import { endProcesses, type Family, markerName, signal } from './end-processes.js'
import type { Environment } from './environment.js'
import type { Exit } from './exit.js'
import { Watchdog } from './watchdog.js'

export interface ProcessRequest {
  /** A shell line, or a program and its arguments. */
  command: string | string[]
  cwd: string
  environment: Environment
  input?: string | undefined
  /** Aborting it ends the process and everything it started. */
  signal: AbortSignal
  /** Also look for stragglers that left the process group, before the next user of the folder comes. */
  isThorough: boolean
  onOutput(stream: 'stdout' | 'stderr', bytes: Buffer): void
}

const loadExeca = onlyOnce(() => import('execa'))

/** Starts the processes of one run, and sees to it that none outlives the run. */
export class Supervisor {
  readonly #marker: string
  readonly #groups = new Set<number>()
  #watchdog: Watchdog | undefined
  #started = 0
  #isPatient = true

  constructor(run: string) {
    this.#marker = markerName(run)
  }

  /** Variables that tie a process, and all it starts, to this run. */
  mark(): Environment {
    this.#watchdog ??= new Watchdog(`${this.#marker}=`)
    return { [this.#marker]: `${this.#started++};` }
  }

  /** From now on, kill without waiting for processes to clean up. */
  hurry(): void {
    this.#isPatient = false
  }

  async run(request: ProcessRequest): Promise<Exit> {
    const { execa } = await loadExeca()
    if (request.signal.aborted) return { type: 'stopped' }
    const mark = this.mark()
    const [file = '', ...args] =
      typeof request.command === 'string' ? ['/bin/sh', '-c', request.command] : request.command
    const child = execa(file, args, {
      cwd: request.cwd,
      env: { ...request.environment, ...mark, PWD: request.cwd },
      extendEnv: false,
      detached: true,
      cleanup: false,
      buffer: false,
      reject: false,
      stdin: request.input === undefined ? 'ignore' : 'pipe',
    })
    if (child.pid === undefined) return { type: 'unstarted', message: (await child).originalMessage ?? file }
    // A program may exit without reading its input.
    child.stdin?.on('error', () => {}).end(request.input)
    const streams = (['stdout', 'stderr'] as const).map((name) =>
      child[name].on('data', (bytes) => request.onOutput(name, bytes)),
    )
    const drained = Promise.all(streams.map((stream) => new Promise((resolve) => stream.once('close', resolve))))
    const family = { groups: [child.pid], marker: `${this.#marker}=${mark[this.#marker]}` }
    const exit = await this.#supervise(child.pid, family, once(child, 'exit'), request)
    await this.#drain(drained, family)
    for (const stream of streams) stream.destroy()
    return exit
  }

  async close(): Promise<void> {
    if (!this.#watchdog) return
    await this.#end({ groups: [...this.#groups], marker: `${this.#marker}=` })
    this.#watchdog.dismiss()
  }

  async #supervise(id: number, family: Family, exited: Promise<unknown[]>, request: ProcessRequest): Promise<Exit> {
    this.#watchdog?.watch(this.#groups.add(id))
    let stopping: Promise<void> | undefined
    const stop = () => {
      stopping = this.#end(family)
    }
    request.signal.addEventListener('abort', stop)
    const [code, signalName] = await exited
    request.signal.removeEventListener('abort', stop)
    if (stopping) await stopping
    else if (request.isThorough || signal(-id, 0)) await this.#end(family)
    this.#groups.delete(id)
    this.#watchdog?.watchSoon(this.#groups)
    // A process that was asked to stop has not succeeded, whatever its exit code says.
    if (stopping) return { type: 'stopped' }
    return typeof code === 'number' ? { type: 'exited', code } : { type: 'signalled', signal: String(signalName) }
  }

  /** Waits for the last output. Pipes that stay open are held by a straggler, which must go. */
  async #drain(drained: Promise<unknown>, family: Family): Promise<void> {
    const within = (milliseconds: number) => Promise.race([drained, sleep(milliseconds, false, { ref: false })])
    if (await within(100)) return
    await this.#end(family)
    await within(1000)
  }

  #end(family: Family): Promise<void> {
    return endProcesses(family, () => this.#isPatient)
  }
}
