import { type Document, isMap, isNode, isScalar, isSeq, LineCounter, type Node, parseDocument, visit } from 'yaml'
import { messageOf } from '../support/errors.js'
import { ConfigError } from './problems.js'
import type { Source } from './source.js'

/** Parses YAML, or JSON as its subset, and keeps the positions for error messages. */
export function parseDataFile(text: string, label: string, schema: 'core' | 'json'): Source {
  const lineCounter = new LineCounter()
  const lineAt = (offset: number) => lineCounter.linePos(offset).line
  // The parser's own check for repeated keys takes quadratic time.
  const document = parseDocument(text, { lineCounter, schema, merge: true, uniqueKeys: false, prettyErrors: false })
  const faults = [
    ...document.errors.map(({ message, pos }) => ({ message, offset: pos[0] })),
    ...faultsIn(document, schema),
  ]
  if (faults.length > 0) {
    throw new ConfigError(
      faults.map(({ message, offset }) => ({ file: label, line: lineAt(offset), key: '', message })),
    )
  }
  const lineOf = (path: string[]) => lineAt(offsetOf(document.contents, path) ?? 0)
  try {
    return { label, lineOf, data: document.toJS({ maxAliasCount: 10_000 }) }
  } catch (error) {
    throw new ConfigError([{ file: label, key: '', message: `Cannot expand its YAML aliases: ${messageOf(error)}.` }])
  }
}

function faultsIn(document: Document, schema: 'core' | 'json'): { message: string; offset: number }[] {
  const faults: { message: string; offset: number }[] = []
  const report = (node: Node, message: string) => faults.push({ message, offset: node.range?.[0] ?? 0 })
  visit(document, {
    Alias(_key, alias, ancestors) {
      const isCircular = ancestors.some((node) => isNode(node) && node.anchor === alias.source)
      if (isCircular) report(alias, `The alias *${alias.source} refers to a value that contains it.`)
    },
    Map(_key, map) {
      const seen = new Set<unknown>()
      for (const { key } of map.items) {
        if (isMap(key) && schema === 'core') report(key, 'A value that starts with "{{" must be in quotes.')
        if (!isScalar(key)) continue
        if (seen.has(key.value)) report(key, `The key "${key.value}" is given twice.`)
        seen.add(key.value)
      }
    },
  })
  return faults
}

/** Where the deepest part of the path that exists begins. */
function offsetOf(node: unknown, [first, ...rest]: string[]): number | undefined {
  if (first === undefined) return undefined
  const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && `${key.value}` === first) : undefined
  const item = isSeq(node) ? node.items[Number(first)] : undefined
  const start = pair?.key ?? item
  return offsetOf(pair?.value ?? item, rest) ?? (isNode(start) ? start.range?.[0] : undefined)
}
