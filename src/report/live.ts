import { createLogUpdate } from 'log-update'
import { count, formatDuration } from '../support/words.js'
import type { RunEvent } from './events.js'
import { oneLine } from './plain.js'
import type { Screen } from './screen.js'

const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏'
const FRAME = 100

interface Running {
  title: string
  startedAt: number
  activity: string
  tokens: number
}

/** A terminal that nobody has sized, as in a container, has 0 rows and columns, in which nothing would be drawn. */
const withKnownSize = (stream: NodeJS.WriteStream) =>
  ({
    write: (text: string) => stream.write(text),
    get rows() {
      return stream.rows || 24
    },
    get columns() {
      return stream.columns || 80
    },
  }) as NodeJS.WriteStream

/** The lines at the foot of a terminal that show what is running now. */
export class LiveView {
  readonly #screen: Screen
  readonly #terminal: NodeJS.WriteStream
  readonly #update: ReturnType<typeof createLogUpdate>
  readonly #running = new Map<number, Running>()
  readonly #timer = setInterval(() => this.#draw(), FRAME).unref()
  #spentTokens = 0
  #finished = 0
  #isPaused = false

  constructor(screen: Screen) {
    this.#screen = screen
    this.#terminal = withKnownSize(screen.stream)
    // A hidden cursor would stay hidden if Unison were killed.
    this.#update = createLogUpdate(this.#terminal, { showCursor: true })
  }

  follow(event: RunEvent): void {
    const running = 'work' in event ? this.#running.get(event.work) : undefined
    if (event.type === 'work-started') {
      const title = [event.stage, event.agent, event.label].filter(Boolean).join(' · ')
      this.#running.set(event.work, { title, startedAt: Date.now(), activity: event.reason, tokens: 0 })
    } else if (event.type === 'work-finished') {
      this.#running.delete(event.work)
      this.#spentTokens += event.usage?.tokens ?? 0
    } else if (event.type === 'activity' && running) running.activity = event.text
    else if (event.type === 'tokens' && running) running.tokens = event.tokens
    else if (event.type === 'stage-finished' && !event.isGate) this.#finished++
  }

  /** Writes above the view. The next frame draws it again. */
  print(text: string): void {
    this.#update.clear()
    this.#screen.write(text)
  }

  async whilePaused<Value>(work: () => Promise<Value>): Promise<Value> {
    this.#isPaused = true
    this.#update.clear()
    return work().finally(() => {
      this.#isPaused = false
    })
  }

  close(): void {
    clearInterval(this.#timer)
    this.#update.clear()
  }

  #draw(): void {
    if (this.#isPaused || this.#running.size === 0) return this.#update.clear()
    const { colors } = this.#screen
    const spinner = colors.cyan(SPINNER[Math.floor(Date.now() / FRAME) % SPINNER.length] ?? '')
    const all = [...this.#running.values()]
    const rows = all.slice(0, Math.max(this.#terminal.rows - 4, 1)).map(({ title, startedAt, activity, tokens }) => {
      const room = this.#terminal.columns - 3
      const head = oneLine(title).slice(0, room)
      const details = [
        formatDuration(Math.max(Date.now() - startedAt, 1000)),
        tokens > 0 && count(tokens, 'token'),
        oneLine(activity),
      ]
      return `${spinner} ${head}${colors.dim(`  ${details.filter(Boolean).join('  ')}`.slice(0, room - head.length))}`
    })
    const tokens = all.reduce((total, running) => total + running.tokens, this.#spentTokens)
    const totals = [
      `${all.length} running`,
      `${this.#finished} finished`,
      tokens > 0 && `${count(tokens, 'token')} so far`,
    ]
    this.#update([...rows, colors.dim(`  ${totals.filter(Boolean).join(', ')}`)].join('\n'))
  }
}
