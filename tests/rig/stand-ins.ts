import { EventEmitter, once } from 'node:events'
import { createServer } from 'node:net'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { Folder } from './files.js'

const PROGRAM = join(import.meta.dirname, 'stand-in.cjs')

/** One start of a stand-in. As a folder, it is the stand-in's working directory. */
export class Call extends Folder {
  readonly #socket
  readonly #events = new EventEmitter()
  /** Resolves when the process has gone. */
  readonly ended: Promise<unknown>

  /** It has `args`, `prompt`, `env` and `pid`. `number` counts from 1 for each stand-in. */
  constructor(
    socket,
    lines,
    report,
    readonly number: number,
  ) {
    super(report.cwd)
    Object.assign(this, report, { stage: report.env.UNISON_STAGE })
    this.#socket = socket
    this.ended = new Promise((resolve) => socket.once('close', resolve))
    lines.on('line', (line) => this.#events.emit(Object.keys(JSON.parse(line))[0]))
  }

  /** `{ stdout }`, `{ stderr }` or `{ trap: 'SIGTERM' }`. Resolves once the process has done it. */
  tell(order) {
    this.#socket.write(`${JSON.stringify(order)}\n`)
    return once(this.#events, 'done')
  }

  /** Resolves when a trapped signal arrives. */
  trapped() {
    return once(this.#events, 'trapped')
  }

  /** A string is the output. An object with `exit` is `{ exit, stdout, stderr }`. Any other is printed as JSON. */
  finish(reply) {
    const order =
      reply?.exit !== undefined ? reply : { exit: 0, stdout: typeof reply === 'object' ? JSON.stringify(reply) : reply }
    this.#socket.write(`${JSON.stringify(order)}\n`)
  }
}

export class StandIn {
  readonly calls: Call[] = []
  readonly #events = new EventEmitter().setMaxListeners(0)

  /** `handler` gets each call and returns its reply. It can be replaced at any time. */
  constructor(
    readonly argv: string[],
    public handler,
  ) {}

  /** As the `run` of a stage. */
  get line() {
    return this.argv.join(' ')
  }

  /** As an entry of `agents`. */
  get agent() {
    return { runtime: 'command', command: this.argv }
  }

  get count() {
    return this.calls.length
  }

  /** Resolves when the stand-in has been started that many times. */
  async call(number: number) {
    while (this.calls.length < number) await once(this.#events, 'call')
    return this.calls[number - 1]
  }

  async receive(socket, lines, report) {
    const call = new Call(socket, lines, report, this.calls.length + 1)
    this.calls.push(call)
    this.#events.emit('call')
    call.finish(await this.handler(call))
  }
}

/** As a handler's reply: the process stays until the test calls `call.finish`, or something ends it. */
export const hold = () => new Promise(() => {})

export class StandIns {
  readonly #byName = new Map<string, StandIn>()
  readonly #sockets = new Set()
  readonly #server = createServer(async (socket) => {
    this.#sockets.add(socket.on('error', () => {}))
    const lines = createInterface({ input: socket }).on('error', () => {})
    lines.once('line', (line) => {
      const report = JSON.parse(line)
      this.#byName.get(report.name).receive(socket, lines, report)
    })
  })

  constructor(readonly socketPath: string) {
    this.#server.listen(socketPath)
  }

  add(handler) {
    const name = `stand-in-${this.#byName.size + 1}`
    this.#byName.set(name, new StandIn(['node', PROGRAM, this.socketPath, name], handler))
    return this.#byName.get(name)
  }

  close() {
    this.#server.close()
    for (const socket of this.#sockets) socket.destroy()
  }
}
