import { posix } from 'node:path'
import { escapeGlob, rootedGlob } from '../files/globs.js'
import { isRecord, mapValues } from '../support/collections.js'

export type Reference =
  | { type: 'output'; stage: string; path: string[] }
  /** `owner` is the stage whose `each` gives the item. Without one, the innermost item is meant. */
  | { type: 'item'; owner: string | undefined; path: string[] }

/** A string is text that the config's author wrote. A literal was inserted, and is never read as syntax. */
export type Part = string | { type: 'literal'; text: string } | Reference

export type TemplateRole = 'text' | 'globs' | 'path'

const REFERENCE = /\\\{\{|\{\{\s*([\p{L}\p{N}_@][^\s{}()'",|]*)\s*\}\}/gu

/** Splits text at its refs. `resolve` gives the parts that stand for one. */
export function parseParts(text: string, resolve: (name: string) => Part[]): Part[] {
  const parts: Part[] = []
  let end = 0
  for (const match of text.matchAll(REFERENCE)) {
    parts.push(text.slice(end, match.index), ...(match[1] ? resolve(match[1]) : ['{{']))
    end = match.index + match[0].length
  }
  return [...parts, text.slice(end)].filter((part) => part !== '')
}

export const isReference = (part: Part): part is Reference => typeof part !== 'string' && part.type !== 'literal'

/** A string of a definition whose value is known only when its stage is built. */
export class Template {
  readonly parts: Part[]
  readonly role: TemplateRole
  /** The folder that paths in it are relative to. */
  readonly directory: string

  constructor(parts: Part[], role: TemplateRole, directory: string) {
    this.parts = parts
    this.role = role
    this.directory = directory
  }

  get references(): Reference[] {
    return this.parts.filter(isReference)
  }

  /** The ref, if the template is nothing else. Its value then keeps its type. */
  get soleReference(): Reference | undefined {
    return this.parts.length === 1 ? this.references[0] : undefined
  }

  /** Paths and globs come out relative to the repository's root. */
  fill(textOf: (reference: Reference) => string = () => ''): string {
    const inserted = (text: string) => (this.role === 'globs' ? escapeGlob(text) : text)
    const pieces = this.parts.map((part) =>
      typeof part === 'string' ? part : inserted(isReference(part) ? textOf(part) : part.text),
    )
    const text = pieces.join('')
    if (this.role === 'text') return text
    return this.role === 'globs'
      ? rootedGlob(this.directory, text)
      : posix.join(this.directory, text).replace(/^\.$|\/$/, '')
  }

  /** A glob that matches whatever the refs turn out to be. */
  widened(): string {
    return new Template(
      this.parts.map((part) => (isReference(part) ? '{*,*/**/*}' : part)),
      this.role,
      this.directory,
    ).fill()
  }
}

export function mapTemplates(value: unknown, transform: (template: Template) => unknown): unknown {
  if (value instanceof Template) return transform(value)
  if (Array.isArray(value)) return value.map((item) => mapTemplates(item, transform))
  return isRecord(value) ? mapValues(value, (item) => mapTemplates(item, transform)) : value
}

export const leavesRepository = (path: string): boolean => /^!?\.\.(\/|$)/.test(path)
