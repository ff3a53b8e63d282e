import { realpathSync } from 'node:fs'
import { basename, dirname, join, resolve } from 'node:path'
import { Git, touchedFiles } from '../git/git.js'
import { once } from '../support/collections.js'
import { UserError, unlessMissing } from '../support/errors.js'
import { findConfig, readSource, type Source } from './source.js'

/** A config that has been found and evaluated, and not yet checked. */
export interface OpenConfig {
  /** Undefined when there is none, and the built-in one is used. */
  file: string | undefined
  directory: string
  source: Source
  /** The tracked files whose stat data did not match git's index when this was first asked. */
  touchedAtStart(): Promise<string[]>
}

const WITHOUT_CONFIG: Source = {
  label: 'the built-in config',
  data: {
    agents: { reviewer: { runtime: 'auto' } },
    stages: { review: { review: 'reviewer', description: 'Review this branch' } },
  },
}

/** With `willBuild`, git starts to compare files at once, and works while the config is evaluated. */
export async function openConfig(given: string | undefined, willBuild = false): Promise<OpenConfig> {
  const file = locateConfig(given)
  const directory = file ? dirname(file) : process.cwd()
  const touchedAtStart = once(() => touchedFiles(new Git(directory)))
  if (willBuild && file) touchedAtStart().catch(() => {})
  return { file, directory, touchedAtStart, source: file ? await readSource(file) : WITHOUT_CONFIG }
}

function locateConfig(given: string | undefined): string | undefined {
  if (given === undefined) return findConfig(process.cwd())
  const folder = unlessMissing(() => realpathSync(dirname(resolve(given))))
  if (!folder) throw new UserError(`Cannot read ${given}: there is no such file.`)
  return join(folder, basename(given))
}
