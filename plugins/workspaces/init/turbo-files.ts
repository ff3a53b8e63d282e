// Reads the turbo.json files of a workspace into one list of tasks, still in Turborepo's words.
import { posix } from 'node:path'
import { type Data, readData } from '../files.js'
import { stageName } from '../graph.js'
import { isRecord } from '../task.js'
import type { Package, Workspace } from '../workspace.js'

export interface TurboFile {
  name: string
  data: Data
}

/** Each entry is whole: it inherits nothing. `false` leaves a package out of a task. */
export type TurboTasks = Record<string, Data | false>

const STRING = /"(?:[^"\\]|\\.)*"/.source
const COMMENT = new RegExp(`(${STRING})|//.*|/\\*[^]*?\\*/`, 'g')
const TRAILING_COMMA = new RegExp(`(${STRING})|,(?=\\s*[}\\]])`, 'g')

/** Blanks stand in for what is taken out, so that an error gives the right position. */
function parseJsonWithComments(text: string): unknown {
  const blank = (found: string, string: string | undefined) => string ?? found.replace(/./g, ' ')
  return JSON.parse(text.replace(COMMENT, blank).replace(TRAILING_COMMA, blank))
}

export function readTurboFile(directory: string, folder: string): TurboFile | undefined {
  for (const name of ['turbo.json', 'turbo.jsonc'].map((file) => posix.join(folder, file))) {
    const data = readData(directory, name, parseJsonWithComments)
    if (data) return { name, data }
  }
  return undefined
}

export function collectTasks(workspace: Workspace, rootFile: TurboFile, notes: string[]): TurboTasks {
  const tasks: TurboTasks = Object.fromEntries(tasksIn(rootFile, notes))
  for (const member of workspace.packages.values()) {
    const file = member === workspace.root ? undefined : readTurboFile(workspace.directory, member.folder)
    if (file) addPackageTasks(tasks, member, file, notes)
  }
  return tasks
}

function tasksIn({ name, data }: TurboFile, notes: string[]): [string, Data][] {
  const tasks = data.tasks ?? data.pipeline ?? {}
  if (!isRecord(tasks)) notes.push(`Not converted: the tasks of ${name}, which are not an object.`)
  return Object.entries(isRecord(tasks) ? tasks : {}).flatMap(([task, definition]): [string, Data][] => {
    if (isRecord(definition)) return [[task, definition]]
    notes.push(`Not converted: "${task}" in ${name}, which is not an object.`)
    return []
  })
}

function addPackageTasks(tasks: TurboTasks, member: Package, file: TurboFile, notes: string[]): void {
  for (const [key, value] of Object.entries(file.data)) {
    const isKnown = ['$schema', 'tasks', 'pipeline'].includes(key) || (key === 'extends' && `${value}` === '//')
    if (!isKnown) notes.push(`Not converted: ${key} in ${file.name}.`)
  }
  for (const [task, { extends: inherits, ...own }] of tasksIn(file, notes)) {
    const name = stageName(member.name, task)
    const inherited = inherits === false ? {} : (tasks[name] ?? tasks[task]) || {}
    tasks[name] = inherits === false && Object.keys(own).length === 0 ? false : merged(inherited, own)
  }
}

function merged(inherited: Data, own: Data): Data {
  const extended = Object.entries(own).map(([key, value]) => [
    key,
    Array.isArray(value)
      ? value.flatMap((item) => (item === '$TURBO_EXTENDS$' ? (inherited[key] ?? []) : item))
      : value,
  ])
  return { ...inherited, ...Object.fromEntries(extended) }
}
