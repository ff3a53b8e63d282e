import * as validators from 'virtual:validators'
import type { StageKind } from '../engine/kind.js'
import { approve } from '../stages/approve.js'
import { ask } from '../stages/ask.js'
import { develop } from '../stages/develop.js'
import { files, group, pipeline } from '../stages/group.js'
import { review } from '../stages/review.js'
import { run } from '../stages/run.js'
import { once, unique } from '../support/collections.js'
import { UserError } from '../support/errors.js'

/** A compiled schema. The published types must not name the library, which is bundled and not installed. */
export type Validator = ((value: unknown) => boolean) & { errors?: unknown[] | null | undefined }

interface KnownKind {
  kind: StageKind
  validate: Validator
  keys(): Promise<string[]>
}

const builtin = { run, ask, review, develop, pipeline, approve, group, files }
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
    return [...this.#known.keys()].filter((name) => name !== 'group' && name !== 'files')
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
