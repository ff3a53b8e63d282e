import { dirname, join } from 'node:path'
import { isRecord } from '../support/collections.js'
import { userCacheDirectory } from '../support/disk.js'
import { isUserError, messageOf } from '../support/errors.js'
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
  const { createJiti } = await import('jiti')
  const jiti = createJiti(file, {
    fsCache: join(userCacheDirectory(), 'compiled'),
    moduleCache: false,
    interopDefault: true,
    virtualModules: await bundledModules(),
  })
  setConfigDirectory(dirname(file))
  try {
    const module = await (text === undefined
      ? jiti.import(specifier ?? file)
      : jiti.evalModule(text, { filename: file, async: true, forceTranspile: true }))
    const hasOnlyNamedExports = isRecord(module) && module.__esModule && !Object.hasOwn(module, 'default')
    if (hasOnlyNamedExports && text !== undefined) {
      throw new ConfigError([
        { file: label, key: '', message: 'It has no default export. Write `export default defineConfig({ … })`.' },
      ])
    }
    return isRecord(module) && 'default' in module ? await module.default : module
  } catch (error) {
    if (isUserError(error)) throw error
    const message = `Cannot evaluate ${specifier ?? 'this file'}: ${messageOf(error)
      .replace(/\nRequire stack:.*/s, '')
      .trim()}`
    throw new ConfigError([{ file: label, key: '', message }])
  }
}
