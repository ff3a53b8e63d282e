import { posix } from 'node:path'
import { globSet } from '../files/globs.js'
import { isSubmodule } from '../files/listing.js'
import type { Template } from '../graph/template.js'
import { isRecord, unique } from '../support/collections.js'
import { digestData } from '../support/digest.js'
import type { Job } from './job.js'
import { failed, upstreamProductions } from './outcome.js'
import type { Binding } from './scope.js'
import { asText, type Values } from './values.js'

const MOST_ITEMS = 50_000

/** One binding for each distinct item of a stage's `each`. */
export async function bindingsOf(job: Job, values: Values): Promise<Binding[]> {
  const { each, name: owner } = job.stage
  const items =
    each && 'list' in each ? listedItems(each.list, values) : await fileItems(job, await values.fillAll(each?.globs))
  if (items.length > MOST_ITEMS)
    throw failed(`\`each\` gives more than ${MOST_ITEMS.toLocaleString('en-US')} items, which is the limit.`)
  const distinct = [...new Map(items.map((item) => [digestData(item), item])).values()]
  const taken = new Set<string>()
  return distinct.map((item, index) => {
    let label = labelOf(item) ?? `${index + 1}`
    while (taken.has(label)) label += ` #${index + 1}`
    taken.add(label)
    return { owner, item, label, isForGates: job.stage.kindName === 'group' }
  })
}

function listedItems(template: Template, values: Values): unknown[] {
  const { value, type } = values.lookUp(template.references[0] as Template['references'][0])
  if (!Array.isArray(value)) throw failed(`\`each\` needs a list, but got ${asText(value).slice(0, 80)}`)
  return type === 'files' ? values.localPaths(value) : value
}

async function fileItems(job: Job, patterns: string[]): Promise<string[]> {
  const { session, stage, name, tree } = job
  const request = digestData(patterns)
  // The files that an applied change renamed or added are not new work.
  const done = tree && (await session.receipts.find(job, request))
  const paths = (done?.outputs.items as string[] | undefined) ?? (await matchingFiles(job, patterns))
  if (paths.length === 0) throw failed(`\`each\` matches no file: ${patterns.join(', ')}`)
  if (!stage.traits.followsTree)
    session.receipts.note(name, stage, { request, outputs: { items: paths }, types: {} }, false)
  return paths.map((path) => posix.relative(`/${stage.unit.directory}`, `/${path}`))
}

/** Files that git does not ignore, and the outputs of the stage's needs. */
async function matchingFiles({ session, tree, needs }: Job, patterns: string[]): Promise<string[]> {
  const { objects, checkout } = session
  const globs = globSet(patterns)
  const products = upstreamProductions(needs).flatMap((production) => [...production.products.keys()])
  const sources = tree
    ? [...(await objects.list(tree.id))].filter(([, state]) => !isSubmodule(state)).map(([path]) => path)
    : [...(await checkout.visible(globs)).keys()]
  return unique([...sources, ...products])
    .filter(globs.matches)
    .sort()
}

function labelOf(item: unknown): string | undefined {
  const name = isRecord(item) ? (item.name ?? item.id ?? item.title ?? item.file ?? item.path) : item
  if (typeof name !== 'string' && typeof name !== 'number' && typeof name !== 'boolean') return undefined
  const line = `${name}`.replace(/[\s\p{Cc}]+/gu, ' ').trim()
  return (line.length > 100 ? `${line.slice(0, 99)}…` : line) || undefined
}
