import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs'
import { dirname, isAbsolute, join } from 'node:path'
import { codeOf, UserError, unlessMissing } from './errors.js'

/** The version of every format that Unison stores. A change to one of them needs a migration. */
export const FORMAT = 1

let temporaryCount = 0

export const temporaryName = (path: string): string => `${path}.${process.pid}-${temporaryCount++}.tmp`

// Loading node:os would cost every run a millisecond.
const homedir = () => process.env.HOME || process.getBuiltinModule('node:os').homedir()

/** Where worktrees and compiled code go. Nothing in it is paid for. */
export function userCacheDirectory(): string {
  const base = process.env.XDG_CACHE_HOME
  return join(base && isAbsolute(base) ? base : join(homedir(), '.cache'), 'unison')
}

/** Runs an operation that creates `path`, making its folder only if the operation misses it. */
export function withParent<Value>(path: string, create: () => Value): Value {
  try {
    return create()
  } catch (error) {
    if (codeOf(error) !== 'ENOENT') throw error
    mkdirSync(dirname(path), { recursive: true })
    return create()
  }
}

/** Writes a file so that a reader, or a crash, finds all of it or none. */
export function writeAtomically(path: string, content: string | Uint8Array): void {
  const temporary = temporaryName(path)
  try {
    withParent(temporary, () => writeFileSync(temporary, content))
    renameSync(temporary, path)
  } catch (error) {
    rmSync(temporary, { force: true })
    throw error
  }
}

export const writeRecord = (path: string, record: object): void =>
  writeAtomically(path, JSON.stringify({ format: FORMAT, ...record }))

/** Reads what `writeRecord` wrote. A missing or damaged file gives undefined. */
export function readRecord<Value>(path: string): Value | undefined {
  const record = parseJson(unlessMissing(() => readFileSync(path, 'utf8')) ?? '') as { format?: unknown } | undefined
  return isKnownFormat(record?.format, path) ? (record as Value) : undefined
}

/** Refuses a newer format, so that it is never mistaken for damage and dropped. */
export function isKnownFormat(format: unknown, path: string): boolean {
  if (typeof format === 'number' && format > FORMAT) {
    throw new UserError(`${path} was written by a newer Unison (format ${format}).`, 'npm install unison-build@latest')
  }
  return format === FORMAT
}

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text)
  } catch {
    return undefined
  }
}

export const namesIn = (directory: string): string[] => unlessMissing(() => readdirSync(directory)) ?? []

export const remove = (path: string): void => rmSync(path, { recursive: true, force: true })

export const expandHome = (path: string): string => path.replace(/^~(?=\/|$)/, () => homedir())

export const isWithin = (path: string, directory: string): boolean =>
  directory === '' || path === directory || (path.startsWith(directory) && path[directory.length] === '/')
