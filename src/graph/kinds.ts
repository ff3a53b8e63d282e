import * as validators from 'virtual:validators'
import type { ValidateFunction } from 'ajv'
import type { StageKind } from '../engine/kind.js'
import { approve } from '../stages/approve.js'
import { ask } from '../stages/ask.js'
import { develop } from '../stages/develop.js'
import { group, pipeline } from '../stages/group.js'
import { review } from '../stages/review.js'
import { run } from '../stages/run.js'
import { once, unique } from '../support/collections.js'
import { UserError } from '../support/errors.js'

interface KnownKind {
  kind: StageKind
  validate: ValidateFunction
  keys(): Promise<string[]>
}

const builtin = { run, ask, review, develop, pipeline, approve, group }
const builtinValidators = { ...validators }

// Only error messages and plugins need the schema itself.
const definitions = once(async () => (await import('../../schema/config.schema.json')).default.definitions)

/** The kinds of stage that a config can use. */
export class Kinds {
  readonly #known = new Map<string, KnownKind>()

  constructor() {
    for (const name of Object.keys(builtin) as (keyof typeof builtin)[]) {
      const keys = async () => Object.keys((await definitions())[name].properties)
      this.#known.set(name, { kind: builtin[name] as StageKind, validate: builtinValidators[name], keys })
    }
  }

  /** The keys that select a kind. */
  get selectors(): string[] {
    return [...this.#known.keys()].filter((name) => name !== 'group')
  }

  async allKeys(): Promise<string[]> {
    return unique((await Promise.all([...this.#known.values()].map(({ keys }) => keys()))).flat())
  }

  get(name: string): KnownKind {
    return this.#known.get(name) as KnownKind
  }

  async add(name: string, kind: StageKind): Promise<void> {
    if ((await this.allKeys()).includes(name))
      throw new UserError(`The kind "${name}" has the name of another kind or key.`)
    const { compileSchema } = await import('../config/compile-schema.js')
    const properties = { [name]: {}, ...kind.schema?.properties, ...(await definitions()).group.properties }
    const validate = compileSchema({ ...kind.schema, type: 'object', properties, additionalProperties: false })
    this.#known.set(name, { kind, validate, keys: async () => Object.keys(properties) })
  }
}
