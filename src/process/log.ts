import { closeSync, openSync, writeFileSync } from 'node:fs'
import { withParent } from '../support/disk.js'
import { RedactingStream, type Redactor } from './redactor.js'

const TAIL_BYTES = 16_000

export interface LogOptions {
  path: string
  redactor: Redactor
  /** Gets whole lines, already redacted. */
  onText?(text: string): void
  onError(error: unknown): void
}

/** Streams a process's output to a file, redacted, and keeps only its tail in memory. */
export class Log {
  readonly #options: LogOptions
  readonly #streams: Record<'stdout' | 'stderr', RedactingStream>
  #descriptor: number | undefined
  #tail = Buffer.alloc(0)
  size = 0

  constructor(options: LogOptions) {
    this.#options = options
    const stream = () => new RedactingStream(options.redactor, (bytes) => this.#append(bytes))
    this.#streams = { stdout: stream(), stderr: stream() }
  }

  /** The file, if anything was written to it. */
  get path(): string | undefined {
    return this.size > 0 ? this.#options.path : undefined
  }

  get tail(): string {
    const text = this.#tail.toString().trimEnd()
    return this.size > TAIL_BYTES ? `[earlier output left out]\n${text}` : text
  }

  write(stream: 'stdout' | 'stderr', bytes: Buffer): void {
    this.#streams[stream].write(bytes)
  }

  close(): void {
    for (const stream of Object.values(this.#streams)) stream.end()
    if (this.#descriptor !== undefined) closeSync(this.#descriptor)
    this.#descriptor = undefined
  }

  #append(bytes: Buffer): void {
    const { path, onText, onError } = this.#options
    this.size += bytes.length
    this.#tail = Buffer.concat([this.#tail, bytes.subarray(-TAIL_BYTES)]).subarray(-TAIL_BYTES)
    onText?.(bytes.toString())
    try {
      this.#descriptor ??= withParent(path, () => openSync(path, 'a'))
      writeFileSync(this.#descriptor, bytes)
    } catch (error) {
      onError(error)
    }
  }
}
