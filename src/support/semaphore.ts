import { once } from './collections.js'

interface Waiter {
  priority: number
  admit(): void
}

/** Lets a fixed number of holders in at once: the highest priority first, and otherwise in the order they came. */
export class Semaphore {
  #free: number
  /** The next to be let in is last. */
  #waiting: Waiter[] = []
  #arrivals: Waiter[] = []
  #isDue = false

  constructor(size: number) {
    this.#free = size
  }

  /** True if somebody is waiting to be let in. */
  get hasQueue(): boolean {
    return this.#waiting.length + this.#arrivals.length > 0
  }

  /** `work` may call `leave` to make room before it has finished. */
  async hold<Value>(work: (leave: () => void) => Promise<Value>, priority = 0): Promise<Value> {
    await new Promise<void>((admit) => {
      this.#arrivals.push({ priority, admit })
      this.#admitSoon()
    })
    const leave = once(() => {
      this.#free++
      this.#admitSoon()
    })
    try {
      return await work(leave)
    } finally {
      leave()
    }
  }

  // A turn of the event loop lets all who are ready queue up, and lets a failure reach the scheduler first.
  #admitSoon(): void {
    if (this.#isDue) return
    this.#isDue = true
    setImmediate(() => {
      this.#isDue = false
      if (this.#arrivals.length > 0)
        this.#waiting = [...this.#arrivals.reverse(), ...this.#waiting].sort((a, b) => a.priority - b.priority)
      this.#arrivals = []
      for (; this.#free > 0 && this.#waiting.length > 0; this.#free--) this.#waiting.pop()?.admit()
    })
  }
}
