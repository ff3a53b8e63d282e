import { closeSync, fstatSync, ftruncateSync, openSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Usage } from '../agents/usage.js'
import { isRecord } from '../support/collections.js'
import { FORMAT, isKnownFormat, parseJson, withParent } from '../support/disk.js'
import { messageOf, UserError, unlessMissing } from '../support/errors.js'
import { withLock } from './lock.js'
import type { Store } from './store.js'

/** One agent call. It is entered before it starts, with an estimate, and again when it has ended. */
export interface LedgerLine {
  id: string
  run: string
  stage: string
  agent: string
  at: string
  /** `started`, `answered`, or the kind of failure. */
  state: string
  usage: Usage
}

export function localDate(date = new Date()): string {
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 10)
}

/** Every agent call made in a repository: a file of JSON lines for each local date. Lines are only ever added. */
export class Ledger {
  readonly #directory: string
  readonly #lockPath: string

  constructor(store: Store) {
    this.#directory = join(store.directory, 'ledger')
    this.#lockPath = store.lockPath('ledger')
  }

  /** Nobody else reads or writes the ledger during `work`, so a check and its entry are one step. */
  async locked<Value>(work: () => Value): Promise<Value> {
    return withLock(this.#lockPath, async () => work())
  }

  /** The latest line of each call on that date. */
  calls(date: string): LedgerLine[] {
    const path = this.#path(date)
    const lines = this.#guarded(path, () => unlessMissing(() => readFileSync(path, 'utf8')) ?? '').split('\n')
    const calls = new Map<string, LedgerLine>()
    for (const [index, text] of lines.entries()) {
      const isLast = index === lines.length - 1
      if (isLast && text === '') break
      const line = parseJson(text)
      if (isLast || !isLine(line, path)) {
        throw new UserError(
          `The ledger is damaged at ${path}:${index + 1}, so spending cannot be counted. Mend or remove that line.`,
        )
      }
      calls.set(line.id, line)
    }
    return [...calls.values()]
  }

  add(date: string, line: LedgerLine): void {
    const path = this.#path(date)
    this.#guarded(path, () => {
      const descriptor = withParent(path, () => openSync(path, 'a'))
      const { size } = fstatSync(descriptor)
      try {
        writeFileSync(descriptor, `${JSON.stringify({ format: FORMAT, ...line })}\n`)
      } catch (error) {
        // Half a line would read as damage after the disk has room again.
        ftruncateSync(descriptor, size)
        throw error
      } finally {
        closeSync(descriptor)
      }
    })
  }

  #path(date: string): string {
    return join(this.#directory, `${date}.jsonl`)
  }

  #guarded<Value>(path: string, operation: () => Value): Value {
    try {
      return operation()
    } catch (error) {
      throw new UserError(`Cannot use the ledger at ${path}, so spending cannot be counted: ${messageOf(error)}.`)
    }
  }
}

function isLine(line: unknown, path: string): line is LedgerLine {
  if (!isRecord(line) || !isKnownFormat(line.format, path) || !isRecord(line.usage)) return false
  const { tokens, usd } = line.usage
  const isAmount = (value: unknown) => typeof value === 'number' && value >= 0
  return typeof line.id === 'string' && isAmount(tokens) && (usd === null || isAmount(usd))
}
