import { closeSync, openSync, writeFileSync } from 'node:fs'
import type { Redactor } from '../process/redactor.js'
import type { RunEvent } from '../report/events.js'
import { FORMAT, withParent } from '../support/disk.js'

export type Listener = (event: RunEvent) => void

interface JournalOptions {
  redactor: Redactor
  listeners: Listener[]
  /** The run's folder. A dry run has none. */
  directory: string | undefined
  onError(error: unknown): void
}

/** The way out for every event. Secrets are hidden here, once, for all who listen. */
export class Journal {
  readonly #options: JournalOptions
  readonly #descriptors = new Map<string, number>()
  readonly #unwritten = new Map<string, string>()

  constructor(options: JournalOptions) {
    this.#options = options
  }

  emit(raw: RunEvent): void {
    // Output has been through a log's redactor already, and the summary through the run's.
    const event = raw.type === 'output' || raw.type === 'run-finished' ? raw : this.#options.redactor.data(raw)
    for (const listener of this.#options.listeners) listener(event)
    if (event.type === 'output' || event.type === 'tokens' || !this.#options.directory) return
    const line = `${JSON.stringify({ format: FORMAT, time: Date.now(), ...event })}\n`
    this.#queue('events.jsonl', line)
    if (event.type === 'audit') this.#queue('audit.jsonl', line)
  }

  close(): void {
    this.#flush()
    for (const descriptor of this.#descriptors.values()) closeSync(descriptor)
    this.#descriptors.clear()
  }

  // Thousands of cache hits in one turn of the event loop make one write.
  #queue(name: string, line: string): void {
    if (this.#unwritten.size === 0) setImmediate(() => this.#flush())
    this.#unwritten.set(name, (this.#unwritten.get(name) ?? '') + line)
  }

  #flush(): void {
    const batches = [...this.#unwritten]
    this.#unwritten.clear()
    for (const [name, text] of batches) {
      try {
        const path = `${this.#options.directory}/${name}`
        const descriptor = this.#descriptors.get(name) ?? withParent(path, () => openSync(path, 'a'))
        this.#descriptors.set(name, descriptor)
        writeFileSync(descriptor, text)
      } catch (error) {
        this.#options.onError(error)
      }
    }
  }
}
