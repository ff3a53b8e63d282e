import type { RunEvent } from './events.js'

interface Span {
  name: string
  cat: string
  ph: 'X' | 'i'
  ts: number
  dur?: number
  pid: number
  tid: number
  args: object
}

// The trace counts microseconds from the start of the process.
const now = () => Math.round(performance.now() * 1000)

/** Builds a Chrome trace, for chrome://tracing or Perfetto. Lane 0 is Unison itself; work takes the first free lane. */
export class Profile {
  readonly #spans: Span[] = []
  readonly #open = new Map<number, Span>()

  follow(event: RunEvent): void {
    if (event.type === 'run-started') this.#add({ name: 'start-up', cat: 'unison', ts: 0, dur: now() })
    else if (event.type === 'work-started') {
      const { stage, work, agent, label, reason } = event
      const taken = new Set([...this.#open.values()].map(({ tid }) => tid))
      let tid = 1
      while (taken.has(tid)) tid++
      this.#open.set(
        work,
        this.#add({ name: stage, cat: agent ? 'agent' : 'command', tid, args: { agent, label, reason } }),
      )
    } else if (event.type === 'work-finished') {
      const span = this.#open.get(event.work)
      if (span)
        Object.assign(span, { dur: now() - span.ts, args: { ...span.args, state: event.state, usage: event.usage } })
      this.#open.delete(event.work)
    } else if (event.type === 'stage-finished' && event.report.cached)
      this.#add({ name: event.stage, cat: 'cached', ph: 'i' })
  }

  get text(): string {
    return JSON.stringify({ displayTimeUnit: 'ms', traceEvents: this.#spans })
  }

  #add(fields: Partial<Span> & Pick<Span, 'name' | 'cat'>): Span {
    const span: Span = { ph: 'X', ts: now(), pid: 1, tid: 0, args: {}, ...fields }
    this.#spans.push(span)
    return span
  }
}
