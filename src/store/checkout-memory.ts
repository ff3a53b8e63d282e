import { join } from 'node:path'
import { readRecord, writeRecord } from '../support/disk.js'

/** A small table that one checkout keeps between runs. Losing it costs explanations or time, never a result. */
export class CheckoutMemory<Value> {
  readonly #path: string
  readonly #changed = new Map<string, Value>()
  #stored: Map<string, Value> | undefined

  constructor(directory: string, name: string) {
    this.#path = join(directory, `${name}.json`)
  }

  last(name: string): Value | undefined {
    this.#stored ??= this.#read()
    return this.#changed.get(name) ?? this.#stored.get(name)
  }

  note(name: string, value: Value): void {
    if (this.last(name) !== value) this.#changed.set(name, value)
  }

  save(): void {
    // Read again, since another run may have noted other names meanwhile.
    if (this.#changed.size > 0) writeRecord(this.#path, { entries: [...new Map([...this.#read(), ...this.#changed])] })
  }

  #read(): Map<string, Value> {
    return new Map(readRecord<{ entries: [string, Value][] }>(this.#path)?.entries)
  }
}
