import type { Runtime } from '../agents/runtime.js'
import { Kinds } from '../graph/kinds.js'
import type { Plugin } from '../plugin.js'
import { isRecord, unique } from '../support/collections.js'
import { UserError } from '../support/errors.js'
import { bundledRuntimes } from './bundled.js'
import { importModule } from './import-module.js'
import { inside, type Location, type Problems } from './problems.js'
import { suggestKey } from './validate.js'

const PLUGIN_KEYS: (keyof Plugin)[] = ['name', 'kinds', 'runtimes', 'commands', 'onEvent', 'beforeCall', 'afterCall']

/** The plugins of a project, and what they add. */
export class Plugins {
  readonly all: Plugin[] = []
  readonly kinds = new Kinds()

  async add(entries: unknown[], file: string, location: Location, problems: Problems): Promise<void> {
    for (const [index, entry] of entries.entries()) {
      await problems.attempt(inside(location, `${index}`), async () => {
        const plugin =
          typeof entry === 'string'
            ? await importModule({ file, label: location.source.label, specifier: entry })
            : entry
        await this.#register(checked(plugin))
      })
    }
  }

  get runtimeNames(): string[] {
    return unique([
      ...Object.keys(bundledRuntimes),
      ...this.all.flatMap((plugin) => Object.keys(plugin.runtimes ?? {})),
    ])
  }

  async runtime(name: string): Promise<Runtime> {
    const runtime =
      this.all.find((plugin) => plugin.runtimes?.[name])?.runtimes?.[name] ?? (await bundledRuntimes[name]?.())
    if (!runtime) throw new Error(`There is no runtime "${name}"`)
    return runtime
  }

  async #register(plugin: Plugin): Promise<void> {
    // A parent and its child pipeline may both name one plugin.
    if (this.all.some(({ name }) => name === plugin.name)) return
    this.all.push(plugin)
    for (const [name, kind] of Object.entries(plugin.kinds ?? {})) await this.kinds.add(name, kind)
  }
}

function checked(plugin: unknown): Plugin {
  if (!isRecord(plugin) || typeof plugin.name !== 'string')
    throw new UserError('Expected a plugin: an object with a `name`.')
  const stranger = Object.keys(plugin).find((key) => !(PLUGIN_KEYS as string[]).includes(key))
  if (stranger)
    throw new UserError(`The plugin has the unknown key "${stranger}". ${suggestKey(stranger, PLUGIN_KEYS)}`)
  const faults = faultsIn(plugin)
  if (faults.length > 0) throw new UserError(`In the plugin "${plugin.name}", ${faults.join('; ')}.`)
  return plugin as unknown as Plugin
}

type Shape = Record<string, keyof typeof IS_A>

const IS_A = { 'a function': (value: unknown) => typeof value === 'function', 'an object': isRecord }

const HOOKS: Shape = { onEvent: 'a function', beforeCall: 'a function', afterCall: 'a function' }

/** What each member of a plugin's tables must have. */
const MEMBERS: Record<string, Shape> = {
  kinds: { fields: 'an object', outputs: 'a function', run: 'a function' },
  runtimes: { executable: 'a function', can: 'an object', call: 'a function' },
  commands: { run: 'a function' },
}

/** A plugin in JavaScript has no compiler to find these, and they would surface as a crash in the middle of a run. */
function faultsIn(plugin: Record<string, unknown>): string[] {
  const misfits = (value: unknown, shape: Shape, prefix: string) =>
    Object.entries(shape)
      .filter(([key, type]) => !IS_A[type](isRecord(value) ? value[key] : undefined))
      .map(([key, type]) => `${prefix}${key} must be ${type}`)
  const givenHooks = Object.fromEntries(Object.entries(HOOKS).filter(([key]) => plugin[key] !== undefined))
  const ofMembers = Object.entries(MEMBERS).flatMap(([table, shape]) =>
    Object.entries(plugin[table] ?? {}).flatMap(([name, member]) => misfits(member, shape, `${table}.${name}.`)),
  )
  return [...misfits(plugin, givenHooks, ''), ...ofMembers]
}
