import { hash } from 'node:crypto'
import { isRecord } from './collections.js'

export type Digest = string & { readonly brand: 'Digest' }

export const digestText = (text: string): Digest => hash('sha256', text) as Digest

/** The digest of plain data. The order of keys does not count. */
export const digestData = (value: unknown): Digest => digestText(JSON.stringify(value, sortKeys) ?? '')

function sortKeys(_key: string, value: unknown): unknown {
  return isRecord(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value
}

/** A name that is safe as one segment of a path or a git ref, and is distinct for distinct texts. */
export function slug(text: string): string {
  const safe = text
    .replace(/[^A-Za-z0-9_-]+/g, '-')
    .replace(/^-+|-+$/g, '')
    .slice(0, 60)
  return safe === text ? text : `${safe || 'stage'}-${digestText(text).slice(0, 6)}`
}
