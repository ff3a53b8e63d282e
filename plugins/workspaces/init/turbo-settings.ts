// Turborepo's settings in Unison's words.
import type { Data } from '../files.js'
import { isRecord, isTextList, type Task, type WorkspaceOptions } from '../task.js'
import type { Workspace } from '../workspace.js'

/** Turborepo adds these variables by itself for a package that uses the framework. Here they must be named. */
const FRAMEWORK_VARIABLES: Record<string, string> = {
  next: 'NEXT_PUBLIC_*',
  vite: 'VITE_*',
  astro: 'PUBLIC_*',
  '@sveltejs/kit': 'PUBLIC_*',
  nuxt: 'NUXT_*',
  gatsby: 'GATSBY_*',
  expo: 'EXPO_PUBLIC_*',
  'react-scripts': 'REACT_APP_*',
  '@vue/cli-service': 'VUE_APP_*',
}

/** Hands out the values of one object, and notes those that are faulty or were never asked for. */
class SettingsReader {
  readonly #unread: Data
  readonly #label: string
  readonly #notes: string[]

  constructor(data: Data, label: string, notes: string[]) {
    this.#unread = { ...data }
    this.#label = label
    this.#notes = notes
  }

  take(key: string): unknown {
    const value = this.#unread[key]
    delete this.#unread[key]
    return value
  }

  list(key: string): string[] {
    const value = this.take(key) ?? []
    if (isTextList(value)) return value
    this.#note(`${key} of ${this.#label}, which is not a list of strings`)
    return []
  }

  /** Unison cannot take a name out of a wildcard, as `!NAME` does. */
  variables(key: string): string[] {
    return this.list(key).filter((name) => /^[\w*]+$/.test(name) || this.#note(`"${name}" in ${key} of ${this.#label}`))
  }

  finish(): void {
    const keys = Object.keys(this.#unread).filter((key) => key !== '$schema')
    if (keys.length > 0) this.#note(`${keys.join(', ')} of ${this.#label}`)
  }

  #note(what: string): undefined {
    this.#notes.push(`Not converted: ${what}.`)
  }
}

export function convertTask(name: string, data: Data, notes: string[]): Task {
  const reader = new SettingsReader(data, `"${name}"`, notes)
  const [needs, variables] = splitVariables(reader.list('dependsOn'))
  const inputs = reader.list('inputs').map(convertGlob)
  const outputs = reader.list('outputs').map(convertGlob)
  const dotEnv = reader.list('dotEnv')
  const [isService, isUncached] = [reader.take('persistent') === true, reader.take('cache') === false]
  const description = reader.take('description')
  const task = withoutEmpty<Task>({
    needs,
    inputs: trimmedInputs([...(inputs.length > 0 ? inputs : ['**']), ...dotEnv]),
    outputs: isService ? [] : outputs,
    env: [...reader.variables('env'), ...variables],
    passEnv: reader.variables('passThroughEnv'),
    cache: isUncached && !isService ? false : undefined,
    service: isService || undefined,
    description: typeof description === 'string' ? description : undefined,
  })
  reader.finish()
  return task
}

export function convertGlobals(name: string, data: Data, workspace: Workspace, notes: string[]): WorkspaceOptions {
  const { tasks, pipeline, ...settings } = data
  const reader = new SettingsReader(settings, name, notes)
  const [files, variables] = splitVariables(reader.list('globalDependencies'))
  const isLoose = reader.take('envMode') === 'loose'
  const options = withoutEmpty<WorkspaceOptions>({
    globalInputs: [...files, ...reader.list('globalDotEnv')],
    globalEnv: [...new Set([...reader.variables('globalEnv'), ...variables, ...frameworkVariables(workspace)])],
    globalPassEnv: [...reader.variables('globalPassThroughEnv'), ...(isLoose ? ['*'] : [])],
  })
  reader.finish()
  if (pipeline && !tasks) notes.push('A cached task now sees only the variables in its `env` and `passEnv`.')
  return options
}

const convertGlob = (glob: string) => (glob === '$TURBO_DEFAULT$' ? '**' : glob.replace('$TURBO_ROOT$/', '//'))

/** A package's .env files are always in its key, and `**` alone is the default. */
function trimmedInputs(globs: string[]): string[] {
  const kept = globs.includes('**') ? globs.filter((glob) => !/^\.env[^/]*$/.test(glob)) : globs
  return kept.every((glob) => glob === '**') ? [] : kept
}

/** Early versions of Turborepo list variables, as `$NAME`, among tasks and files. */
function splitVariables(items: string[]): [others: string[], variables: string[]] {
  const isVariable = (item: string) => /^\$\w+$/.test(item)
  return [items.filter((item) => !isVariable(item)), items.filter(isVariable).map((item) => item.slice(1))]
}

function frameworkVariables({ packages }: Workspace): string[] {
  const lists = [...packages.values()].flatMap(({ manifest }) => [manifest.dependencies, manifest.devDependencies])
  return Object.entries(FRAMEWORK_VARIABLES)
    .filter(([framework]) => lists.some((list) => isRecord(list) && framework in list))
    .map(([, variables]) => variables)
}

function withoutEmpty<Settings extends object>(settings: Settings): Settings {
  const isGiven = ([, value]: [string, unknown]) => (Array.isArray(value) ? value.length > 0 : value !== undefined)
  return Object.fromEntries(Object.entries(settings).filter(isGiven)) as Settings
}
