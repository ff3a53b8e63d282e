import { type Document, isMap, isNode, isScalar, type Node, visit, type YAMLError } from 'yaml'

interface Fault {
  message: string
  offset: number
}

const needsQuotes = (start: string) => `A value that starts with "${start}" must be in quotes.`

/** The parser's words for these are meant for those who know its grammar. */
const PLAINER: Partial<Record<YAMLError['code'], string>> = {
  BLOCK_AS_IMPLICIT_KEY: 'A value that holds ": " must be in quotes. If this is a key, check its indentation.',
  MULTIPLE_DOCS: 'A config is one YAML document, but a second one starts here.',
}

/** What is wrong with a YAML or JSON file as text. Only the first error of the parser counts: the rest follow from it. */
export function syntaxFaults(document: Document, text: string, schema: 'core' | 'json'): Fault[] {
  const [first] = document.errors.toSorted((a, b) => a.pos[0] - b.pos[0])
  return first ? [{ message: describe(first, text, schema), offset: first.pos[0] }] : misreadings(document, schema)
}

function describe({ code, message, pos: [start] }: YAMLError, text: string, schema: 'core' | 'json'): string {
  const found = /.{0,40}/.exec(text.slice(start))?.[0]
  if (found?.includes('\u00a0')) return 'This line holds a no-break space. Replace it with a plain one.'
  if (schema === 'core') return PLAINER[code] ?? message
  const advice = code === 'MISSING_CHAR' ? message : 'Text goes in double quotes, and there are no comments'
  return `This is not JSON${found && `: ${found}`}\n    ${advice}.`
}

/** What the parser accepts, but not in the sense that the writer meant. */
function misreadings(document: Document, schema: 'core' | 'json'): Fault[] {
  const faults: Fault[] = []
  const anchors = new Set<string | undefined>()
  const report = (node: Node, message: string) => faults.push({ message, offset: node.range?.[0] ?? 0 })
  visit(document, {
    Alias(_key, alias, ancestors) {
      const isCircular = ancestors.some((node) => isNode(node) && node.anchor === alias.source)
      if (isCircular) report(alias, `The alias *${alias.source} refers to a value that contains it.`)
      else if (!anchors.has(alias.source)) report(alias, `There is no anchor &${alias.source}. ${needsQuotes('*')}`)
    },
    Value(_key, node) {
      anchors.add(node.anchor)
      // YAML drops the "!" of `! grep TODO`, which would turn a failing check into a passing one.
      if (node.tag?.startsWith('!')) report(node, needsQuotes('!'))
      const seen = new Set<unknown>()
      for (const { key } of isMap(node) ? node.items : []) {
        if (isMap(key) && schema === 'core') report(key, needsQuotes('{{'))
        if (!isScalar(key)) continue
        if (seen.has(key.value)) report(key, `The key "${key.value}" is given twice.`)
        seen.add(key.value)
      }
    },
  })
  return faults
}
