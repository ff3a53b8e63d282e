// What a config may say to `workspaces()`, and the check of it.
import { UserError } from 'unison-build/plugin'

/** How one script runs. Paths start at the package's folder or, after `//`, at the workspace's root. */
export interface Task {
  /** `^task` in the package's dependencies, `task` in the package itself, `package#task`, or any other stage. */
  needs?: string[]
  /** By default `**`, which is every file of the package that git does not ignore. */
  inputs?: string[]
  outputs?: string[]
  /** Lets a pattern of `outputs` match nothing. On by default, unless the outputs are given for one package. */
  optionalOutputs?: boolean
  /** Variables that are part of the key: their names, or a map that sets them. */
  env?: string[] | Record<string, string | number | boolean>
  /** Variables that the script sees, but that are not part of the key. */
  passEnv?: string[]
  /** Commands whose output is part of the key, such as `node --version`. */
  tools?: string[]
  /** On by default, except for a service. */
  cache?: boolean | 'local'
  /** The script keeps running, as a development server does. */
  service?: boolean
  /** How to tell that a service is ready: a port, a command that passes, or text in its output. */
  ready?: number | { command: string } | { output: string }
  timeout?: string
  /** Stages that share this name never overlap. */
  lock?: string
  description?: string
}

/** By script name, or by `package#script` for one package's own settings. There, `false` leaves the package out. */
export type Tasks<Name extends string = string> = Record<Name, Task | false>

export interface WorkspaceOptions {
  /** Files that are part of every task's key, from the workspace's root. Manifests and lockfiles always are. */
  globalInputs?: string[]
  /** Variables that are part of every task's key. */
  globalEnv?: string[]
  /** Variables that every task sees, but that are part of no key. */
  globalPassEnv?: string[]
}

const OPTION_KEYS = ['globalInputs', 'globalEnv', 'globalPassEnv']
const LIST_KEYS = ['needs', 'inputs', 'outputs', 'passEnv', 'tools', ...OPTION_KEYS]
const TASK_KEYS =
  'needs inputs outputs optionalOutputs env passEnv tools cache service ready timeout lock description'.split(' ')

const TURBO_WORDS: Record<string, string> = {
  dependsOn: 'needs',
  passThroughEnv: 'passEnv',
  persistent: 'service',
  globalDependencies: 'globalInputs',
  globalPassThroughEnv: 'globalPassEnv',
}

export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value)

export const isTextList = (value: unknown): value is string[] =>
  Array.isArray(value) && value.every((item) => typeof item === 'string')

export const misuse = (message: string): UserError => new UserError(`In workspaces(): ${message}`)

/** Left to the engine, one slip here would be reported once for each package. */
export function checkArguments(tasks: unknown, options: unknown): void {
  if (!isRecord(tasks)) throw misuse("expected tasks by name, such as { build: { needs: ['^build'] } }.")
  for (const [name, task] of Object.entries(tasks)) {
    if (OPTION_KEYS.includes(name)) throw misuse(`${name} belongs in the second argument.`)
    if (task !== false) checkKeys(task, TASK_KEYS, `"${name}"`)
  }
  checkKeys(options, OPTION_KEYS, 'the second argument')
}

function checkKeys(settings: unknown, known: string[], label: string): void {
  if (!isRecord(settings)) throw misuse(`expected ${label} to be an object, such as {}.`)
  for (const [key, value] of Object.entries(settings)) {
    if (!known.includes(key)) {
      const advice = TURBO_WORDS[key] ? `Did you mean "${TURBO_WORDS[key]}"?` : `Expected one of: ${known.join(', ')}.`
      throw misuse(`${label} has the unknown key "${key}". ${advice}`)
    }
    const wantsList = LIST_KEYS.includes(key) || (key === 'env' && !isRecord(value))
    if (wantsList && value !== undefined && !isTextList(value)) {
      throw misuse(`expected ${key} of ${label} to be a list of strings, but got ${JSON.stringify(value)}.`)
    }
  }
}
