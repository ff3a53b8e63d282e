import { join } from 'node:path'
import { Hasher, type KnownFile } from '../files/hasher.js'
import { readRecord, writeRecord } from '../support/disk.js'
import type { Store } from './store.js'

const MOST_FILES = 500_000

/** What one checkout remembers between runs. Losing it costs time and explanations, never a result. */
export class CheckoutMemory {
  readonly #directory: string
  readonly #root: string
  readonly #newKeys = new Map<string, string>()
  #keys: Map<string, string> | undefined
  #hasher: Hasher | undefined

  constructor(store: Store, root: string) {
    this.#directory = store.checkoutDirectory
    this.#root = root
  }

  get hasher(): Hasher {
    this.#hasher ??= new Hasher(this.#root, this.#read<KnownFile>('files'))
    return this.#hasher
  }

  /** The key that a piece of work had in the last run, to explain why it runs again. */
  lastKey(work: string): string | undefined {
    this.#keys ??= this.#read<string>('keys')
    return this.#keys.get(work)
  }

  noteKey(work: string, key: string): void {
    if (this.lastKey(work) !== key) this.#newKeys.set(work, key)
  }

  save(): void {
    if (this.#hasher?.hasLearned) this.#write('files', [...this.#hasher.known].slice(-MOST_FILES))
    // Read again, since another run may have noted other stages meanwhile.
    if (this.#newKeys.size > 0) this.#write('keys', [...new Map([...this.#read('keys'), ...this.#newKeys])])
  }

  #read<Value>(name: string): Map<string, Value> {
    return new Map(readRecord<{ entries: [string, Value][] }>(join(this.#directory, `${name}.json`))?.entries)
  }

  #write(name: string, entries: [string, unknown][]): void {
    writeRecord(join(this.#directory, `${name}.json`), { entries })
  }
}
