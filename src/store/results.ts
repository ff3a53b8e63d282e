import { readFileSync, utimesSync } from 'node:fs'
import type { Usage } from '../agents/usage.js'
import { type Digest, digestText } from '../support/digest.js'
import { FORMAT, isKnownFormat, remove, writeAtomically } from '../support/disk.js'
import { unlessMissing } from '../support/errors.js'

/** Everything that a result depends on, as plain data. Its digest is the key. */
export type Manifest = { type: 'command' | 'call' | 'approval' } & Record<string, unknown>

export interface Entry<Result = unknown> {
  key: Digest
  manifest: Manifest
  result: Result
  /** The stage that made it, and why that stage ran. */
  stage: string
  reason: string
  createdAt: string
  /** What it cost, and so what a hit saves. */
  milliseconds: number
  usage?: Usage
  /** The blobs that it refers to. */
  blobs: string[]
}

export type Lookup<Result> = { type: 'hit'; entry: Entry<Result> } | { type: 'miss' } | { type: 'damaged' }

/** Results by key. Each file is a checksum line and a JSON document; its time of change is its last use. */
export class Results {
  readonly directory: string
  readonly #onGrowth: (bytes: number) => void

  constructor(directory: string, onGrowth: (bytes: number) => void) {
    this.directory = directory
    this.#onGrowth = onGrowth
  }

  path(key: string): string {
    return `${this.directory}/${key}`
  }

  /** Writes nothing, so that planning has no side effects. */
  lookup<Result>(key: string): Lookup<Result> {
    const text = unlessMissing(() => readFileSync(this.path(key), 'utf8'))
    if (text === undefined) return { type: 'miss' }
    const lineEnd = text.indexOf('\n')
    const body = text.slice(lineEnd + 1)
    if (text.slice(0, lineEnd) !== digestText(body)) return { type: 'damaged' }
    const entry = JSON.parse(body)
    return isKnownFormat(entry.format, this.path(key)) && entry.key === key
      ? { type: 'hit', entry }
      : { type: 'damaged' }
  }

  get<Result>(key: string): Entry<Result> | undefined {
    const found = this.lookup<Result>(key)
    return found.type === 'hit' ? found.entry : undefined
  }

  put(entry: Entry): void {
    const body = JSON.stringify({ format: FORMAT, ...entry })
    writeAtomically(this.path(entry.key), `${digestText(body)}\n${body}`)
    this.#onGrowth(body.length)
  }

  markUsed(key: string): void {
    const now = new Date()
    unlessMissing(() => utimesSync(this.path(key), now, now))
  }

  drop(key: string): void {
    remove(this.path(key))
  }
}
