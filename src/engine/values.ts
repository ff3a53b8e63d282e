import { posix } from 'node:path'
import { leavesRepository, mapTemplates, type Reference, type Template } from '../graph/template.js'
import { isRecord, mapValues, toArray } from '../support/collections.js'
import { failed, type StageResult, type Tally } from './outcome.js'
import type { Scope } from './scope.js'
import type { Session } from './session.js'
import type { ChangeOutput } from './tree.js'

export interface Value {
  value: unknown
  type?: Tally['types'][string] | undefined
}

export const asText = (value: unknown): string => (typeof value === 'string' ? value : JSON.stringify(value, null, 2))

/** Looks up the refs of one stage in the results of its needs. */
export class Values {
  readonly #session: Session
  readonly #needs: StageResult[]
  readonly #scope: Scope
  /** Paths are written out from this folder. */
  readonly #directory: string

  constructor(session: Session, needs: StageResult[], scope: Scope, directory: string) {
    this.#session = session
    this.#needs = needs
    this.#scope = scope
    this.#directory = directory
  }

  lookUp(reference: Reference): Value {
    const { path } = reference
    if (reference.type === 'item') {
      const binding = this.#scope.findLast(({ owner }) => reference.owner === undefined || owner === reference.owner)
      if (!binding) throw failed('It uses {{item}}, so it can be built only as the gate of a stage with `each`.')
      return { value: present(descend(binding.item, path), ['item', ...path]) }
    }
    const result = this.#needs.find(({ stage }) => stage === reference.stage)
    const type = result?.types[path[0] ?? '']
    const within = ({ outputs }: StageResult) => present(descend(outputs, path), [reference.stage, ...path])
    // A path into a stage with `each` leads into every instance.
    if (result?.instances && !type)
      return { value: result.instances.filter(({ outcome }) => outcome.status === 'passed').map(within) }
    return {
      value: present(result && within(result), [reference.stage, ...path]),
      type: path.length === 1 ? type : undefined,
    }
  }

  /** A lone ref keeps its type. Anything else is text. */
  async evaluate(template: Template): Promise<Value> {
    return template.soleReference ? this.lookUp(template.soleReference) : { value: await this.fill(template) }
  }

  async fill(template: Template): Promise<string> {
    const texts = new Map<Reference, string>()
    for (const reference of template.references) texts.set(reference, await this.#text(this.lookUp(reference)))
    const filled = template.fill((reference) => texts.get(reference) ?? '')
    if (template.role !== 'text' && leavesRepository(filled))
      throw failed(`The path ${filled} is outside the repository.`)
    return filled
  }

  /** A copy of the data, with each template filled in. */
  async fillAll<Data>(data: unknown): Promise<Data> {
    const filled = new Map<Template, string>()
    mapTemplates(data, (template) => filled.set(template, ''))
    if (filled.size === 0) return data as Data
    for (const template of filled.keys()) filled.set(template, await this.fill(template))
    return mapTemplates(data, (template) => filled.get(template)) as Data
  }

  localPaths(paths: unknown): string[] {
    const top = this.#session.project.unit.directory
    return toArray(paths).map((path) => posix.relative(`/${this.#directory}`, posix.join('/', top, String(path))))
  }

  async #text({ value, type }: Value): Promise<string> {
    if (type === 'files') return asText(this.localPaths(value))
    if (type !== 'change') return asText(value)
    const { base, commit } = value as ChangeOutput
    return (await this.#session.trees.diff(base, commit)).patches.join('')
  }
}

function descend(value: unknown, path: string[]): unknown {
  const step = (outer: unknown, key: string) =>
    (isRecord(outer) || Array.isArray(outer)) && Object.hasOwn(outer, key)
      ? (outer as Record<string, unknown>)[key]
      : undefined
  return path.reduce(step, value)
}

function present(value: unknown, name: string[]): unknown {
  if (value === undefined) throw failed(`{{${name.join('.')}}} was not produced.`)
  return value
}

/** What a result's outputs hold, for a key. A change counts through the tree, and its commit ids do not count. */
export const keyedOutputs = ({ outputs, types }: Pick<StageResult, 'outputs' | 'types'>): unknown =>
  mapValues(outputs, (value, name) => (types[name] === 'change' ? undefined : value))
