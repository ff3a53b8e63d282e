import { readFileSync } from 'node:fs'
import { UserError } from 'unison-build/plugin'
import { isRecord } from './task.js'

export type Data = Record<string, unknown>

/** A file's text without its byte order mark, or undefined if there is no such file. */
export function readText(root: string, name: string): string | undefined {
  try {
    const text = readFileSync(`${root}/${name}`, 'utf8')
    return text.startsWith('\uFEFF') ? text.slice(1) : text
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException
    if (code === 'ENOENT' || code === 'ENOTDIR') return undefined
    throw new UserError(`Cannot read ${name}: ${message}.`)
  }
}

export function readData(root: string, name: string, parse: (text: string) => unknown = JSON.parse): Data | undefined {
  const text = readText(root, name)
  if (text === undefined) return undefined
  try {
    const data = parse(text)
    if (isRecord(data)) return data
    throw new Error('expected an object')
  } catch (error) {
    throw new UserError(`Cannot read ${name}: ${(error as Error).message}`)
  }
}

// Here and in the other files, `require` keeps a library off the start-up of workspaces that do not need it.
export const parseYaml = (text: string): unknown => (require('yaml') as typeof import('yaml')).parse(text) ?? {}
