import { once as firstEvent } from 'node:events'
import { connect } from 'node:net'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Readiness } from '../config/types.js'
import { succeeded } from '../process/exit.js'
import { withLock } from '../store/lock.js'
import { formatDuration } from '../support/words.js'
import { commandFailure, type Launch, launch } from './command-process.js'
import { failed, StageEnded } from './outcome.js'
import type { Service } from './services.js'
import type { Session } from './session.js'

const DEFAULT_WAIT = 60_000

/** One process of a service. */
export class Running {
  readonly #stop = new AbortController()
  readonly isReady: Promise<void>
  /** Rejects if it ends by itself. */
  readonly ended: Promise<void>
  users = 0

  constructor(session: Session, { ready }: Service, request: Launch) {
    let onReady = () => {}
    const isUp = new Promise<void>((resolve) => {
      onReady = resolve
    })
    const run = () => this.#run(session, ready, request, onReady)
    // Two trees must never answer on one port, or a test would pass on the other's code.
    const signal = AbortSignal.any([session.signal, this.#stop.signal])
    this.ended = typeof ready === 'number' ? withLock(session.store.lockPath(`port ${ready}`), run, { signal }) : run()
    this.isReady = Promise.race([this.ended, isUp])
  }

  async stop(): Promise<void> {
    this.#stop.abort()
    await this.ended.catch(() => {})
  }

  async #run(session: Session, ready: Readiness | undefined, request: Launch, onReady: () => void): Promise<void> {
    if (typeof ready === 'number' && (await isListening(ready)))
      throw failed(`Port ${ready} is in use, so the service ${request.name} was not started.`)
    let output = ''
    const wanted = typeof ready === 'object' && 'output' in ready ? ready.output : ''
    const onText = (text: string) => {
      if (!output.includes(wanted)) output = output.slice(-wanted.length) + text
    }
    const exited = launch(session, { ...request, timeout: undefined, stop: this.#stop.signal, onText }).then(() => {
      if (!this.#stop.signal.aborted)
        throw commandFailure(request, 'The command exited with code 0, but a service must keep running.', '')
    })
    const probe = async () =>
      typeof ready === 'number'
        ? isListening(ready)
        : ready && 'command' in ready
          ? this.#passes(session, request, ready.command)
          : output.includes(wanted)
    try {
      await Promise.all([exited, this.#poll(probe, request).then(() => this.#stop.signal.aborted || onReady())])
    } catch (error) {
      this.#stop.abort()
      await exited.catch(() => {})
      throw error instanceof StageEnded && error.outcome.status === 'failed'
        ? named(request.name, error.outcome)
        : error
    }
  }

  async #poll(probe: () => Promise<boolean>, request: Launch): Promise<void> {
    const wait = request.timeout ?? DEFAULT_WAIT
    const deadline = Date.now() + wait
    while (!this.#stop.signal.aborted && !(await probe())) {
      if (Date.now() > deadline) throw commandFailure(request, `It was not ready in ${formatDuration(wait)}.`, '')
      await sleep(25)
    }
  }

  async #passes(
    { supervisor }: Session,
    { root, cwd, environment, timeout = DEFAULT_WAIT }: Launch,
    command: string,
  ): Promise<boolean> {
    const signal = AbortSignal.any([this.#stop.signal, AbortSignal.timeout(timeout)])
    return succeeded(
      await supervisor.run({ command, environment, signal, cwd: join(root, cwd), isThorough: false, onOutput() {} }),
    )
  }
}

const named = (service: string, outcome: StageEnded['outcome'] & { status: 'failed' }) =>
  new StageEnded({ ...outcome, message: `The service ${service}: ${outcome.message}` })

async function isListening(port: number): Promise<boolean> {
  const reaches = (host: string) => {
    const socket = connect(port, host)
    return firstEvent(socket, 'connect')
      .then(
        () => true,
        () => false,
      )
      .finally(() => socket.destroy())
  }
  return (await reaches('127.0.0.1')) || reaches('::1')
}
