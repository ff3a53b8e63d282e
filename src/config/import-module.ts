import { readFileSync } from 'node:fs'
import { dirname, join, relative } from 'node:path'
import { compileFunction } from 'node:vm'
import type { Jiti } from 'jiti'
import { isRecord, once } from '../support/collections.js'
import { digestText } from '../support/digest.js'
import { userCacheDirectory, writeAtomically } from '../support/disk.js'
import { isUserError, messageOf } from '../support/errors.js'
import { ifPossible } from '../support/optional.js'
import { bundledModules } from './bundled.js'
import { setConfigDirectory } from './directory.js'
import { ConfigError } from './problems.js'

interface ModuleRequest {
  /** The module, or with `specifier` the file that asks for it. */
  file: string
  label: string
  text?: string
  specifier?: string
}

/** Evaluates a TypeScript or JavaScript module and gives its default export. `unison-build` is the running copy. */
export async function importModule({ file, label, text, specifier }: ModuleRequest): Promise<unknown> {
  const problem = (message: string) => new ConfigError([{ file: label, key: '', message }])
  const loader = new Loader(file, await bundledModules())
  setConfigDirectory(dirname(file))
  try {
    const module = await (text === undefined ? loader.import(specifier ?? file) : loader.evaluate(text))
    const hasOnlyNamedExports = isRecord(module) && module.__esModule && !Object.hasOwn(module, 'default')
    if (hasOnlyNamedExports && text !== undefined)
      throw problem('It has no default export. Write `export default defineConfig({ … })`.')
    return isRecord(module) && 'default' in module ? await module.default : module
  } catch (error) {
    if (isUserError(error)) throw error
    throw problem(
      `Cannot evaluate ${specifier ?? 'this file'}: ${messageOf(error)
        .replace(/\nRequire stack:.*/s, '')
        .trim()}`,
    )
  }
}

// The names that code compiled by jiti expects to find.
const PARAMETERS = ['exports', 'require', 'module', '__filename', '__dirname', 'jitiImport', 'jitiESMResolve']

/** A config is evaluated on every run, but compiled only once. One that imports only Unison then needs no compiler at all. */
class Loader {
  readonly #file: string
  readonly #ours: Record<string, unknown>

  constructor(file: string, ours: Record<string, unknown>) {
    this.#file = file
    this.#ours = ours
  }

  readonly #jiti = once((): Jiti => {
    const { createJiti } = require('jiti') as typeof import('jiti')
    const fsCache = join(userCacheDirectory(), 'compiled')
    return createJiti(this.#file, { fsCache, moduleCache: false, interopDefault: true, virtualModules: this.#ours })
  })

  import(specifier: string): unknown {
    return Object.hasOwn(this.#ours, specifier) ? this.#ours[specifier] : this.#jiti().import(specifier)
  }

  async evaluate(text: string): Promise<unknown> {
    const module = { exports: {} }
    const run = compileFunction(`return (async () => {${this.#compiled(text)}\n})()`, PARAMETERS, {
      filename: this.#file,
    })
    const load = Object.assign((specifier: string) => this.#jiti()(specifier), {
      resolve: (specifier: string) => this.#jiti().resolve(specifier),
    })
    const resolve = (specifier: string) => this.#jiti().esmResolve(specifier)
    await run(
      module.exports,
      load,
      module,
      this.#file,
      dirname(this.#file),
      async (specifier: string) => this.import(specifier),
      resolve,
    )
    return module.exports
  }

  #compiled(source: string): string {
    const path = join(
      userCacheDirectory(),
      'compiled',
      `config-${digestText(`${UNISON_VERSION}\0${this.#file}`).slice(0, 16)}.js`,
    )
    // The stamp comes last, so that a file which was cut short is not taken.
    const stamp = `\n// ${digestText(source)}`
    const cached = ifPossible(() => readFileSync(path, 'utf8'))
    if (cached?.endsWith(stamp)) return cached
    const code = this.#jiti().transform({ source, filename: this.#file, ts: /\.m?ts$/.test(this.#file), async: true })
    const [, fault] = /^exports\.__JITI_ERROR__ = (.*)/s.exec(code) ?? []
    if (fault) {
      const { message, line } = JSON.parse(fault)
      throw new ConfigError([
        {
          file: relative(process.cwd(), this.#file),
          line,
          key: '',
          message: `Cannot evaluate this file: ${message.trim()}`,
        },
      ])
    }
    ifPossible(() => writeAtomically(path, code + stamp))
    return code + stamp
  }
}
