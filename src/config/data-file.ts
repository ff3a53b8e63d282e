import { type Document, isMap, isNode, isPair, isScalar, isSeq, LineCounter, parseDocument, visit } from 'yaml'
import { messageOf } from '../support/errors.js'
import { ConfigError } from './problems.js'
import type { Source } from './source.js'
import { syntaxFaults } from './syntax.js'

const USED_AS_TEXT = /^(stages\n.+\n(env|with)\n.+|params\n.+\ndefault)$/

/** Parses YAML, or JSON as its subset, and keeps the positions for error messages. */
export function parseDataFile(text: string, label: string, schema: 'core' | 'json'): Source {
  const lineCounter = new LineCounter()
  const lineAt = (offset: number) => lineCounter.linePos(offset).line
  // The parser's own check for repeated keys takes quadratic time.
  const document = parseDocument(text, { lineCounter, schema, merge: true, uniqueKeys: false, prettyErrors: false })
  const faults = syntaxFaults(document, text, schema)
  if (faults.length > 0) {
    throw new ConfigError(
      faults.map(({ message, offset }) => ({ file: label, line: lineAt(offset), key: '', message })),
    )
  }
  keepSpelling(document)
  const lineOf = (path: string[]) => lineAt(offsetOf(document.contents, path) ?? 0)
  try {
    return { label, lineOf, data: document.toJS({ maxAliasCount: 10_000 }) }
  } catch (error) {
    throw new ConfigError([{ file: label, key: '', message: `Cannot expand its YAML aliases: ${messageOf(error)}.` }])
  }
}

/** A version such as 3.10 is a number to YAML. Where it will be used as text, it must not become 3.1. */
function keepSpelling(document: Document): void {
  visit(document, {
    Scalar(_key, scalar, ancestors) {
      if (typeof scalar.value !== 'number' || scalar.source === `${scalar.value}`) return
      const keys = ancestors.filter(isPair).map(({ key }) => `${key}`)
      if (USED_AS_TEXT.test(keys.join('\n'))) scalar.value = scalar.source
    },
  })
}

/** Where the deepest part of the path that exists begins. */
function offsetOf(node: unknown, [first, ...rest]: string[]): number | undefined {
  if (first === undefined) return undefined
  const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && `${key.value}` === first) : undefined
  const item = isSeq(node) ? node.items[Number(first)] : undefined
  const start = pair?.key ?? item
  return offsetOf(pair?.value ?? item, rest) ?? (isNode(start) ? start.range?.[0] : undefined)
}
