import { existsSync } from 'node:fs'
import { dirname, extname, join, relative } from 'node:path'
import { UserError } from '../support/errors.js'
import { readTextFile } from '../support/text-file.js'
import { importModule } from './import-module.js'

/** A config as it was read, before any check. */
export interface Source {
  /** The file, as it is shown to the user. */
  label: string
  data: unknown
  /** The line of a key, where the format can tell. */
  lineOf?(path: string[]): number | undefined
}

const CONFIG_NAMES = [
  ...['ts', 'mts', 'js', 'mjs'].map((extension) => `unison.config.${extension}`),
  ...['yaml', 'yml', 'json'].map((extension) => `unison.${extension}`),
]

export const configsIn = (directory: string): string[] =>
  CONFIG_NAMES.map((name) => join(directory, name)).filter((file) => existsSync(file))

/** The nearest config at or above `directory`, within its repository. */
export function findConfig(directory: string): string | undefined {
  const found = configsIn(directory)
  if (found.length > 1) {
    throw new UserError(
      `There is more than one config: ${found.join(', ')}. Remove all but one, or name one with --config.`,
    )
  }
  const isTop = dirname(directory) === directory || existsSync(join(directory, '.git'))
  return found[0] ?? (isTop ? undefined : findConfig(dirname(directory)))
}

export async function readSource(file: string): Promise<Source> {
  const label = relative(process.cwd(), file)
  const extension = extname(file)
  const text = readTextFile(file, label)
  if (/^\.m?[jt]s$/.test(extension)) return { label, data: await importModule({ file, label, text }) }
  if (!/^\.(ya?ml|json)$/.test(extension)) {
    throw new UserError(`Cannot read ${label}: a config ends in .ts, .mts, .js, .mjs, .yaml, .yml or .json.`)
  }
  const { parseDataFile } = await import('./data-file.js')
  return parseDataFile(text, label, extension === '.json' ? 'json' : 'core')
}
