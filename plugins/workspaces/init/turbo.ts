// Converts a workspace's Turborepo config.
import { isDeepStrictEqual } from 'node:util'
import { packageOf } from '../graph.js'
import type { Task, Tasks } from '../task.js'
import { TaskGraph, taskOf } from '../task-graph.js'
import type { Workspace } from '../workspace.js'
import type { Proposal } from './proposal.js'
import { separateOutputs } from './shared-outputs.js'
import { collectTasks, type TurboFile } from './turbo-files.js'
import { convertGlobals, convertTask } from './turbo-settings.js'

/** What undoes each of a task's settings for one package. */
const DEFAULTS: Task = { needs: [], inputs: ['**'], outputs: [], env: [], passEnv: [], cache: true, service: false }

export function convertTurbo(workspace: Workspace, file: TurboFile): Proposal {
  const notes: string[] = []
  const options = convertGlobals(file.name, file.data, workspace, notes)
  const tasks: Tasks = {}
  for (const [name, data] of Object.entries(collectTasks(workspace, file, notes))) {
    tasks[name] = data && convertTask(name, data, notes)
  }
  dropUnknownPackages(tasks, workspace, notes)
  declareNeededTasks(tasks)
  for (const [name, task] of Object.entries(tasks)) {
    if (task && packageOf(name) !== undefined) tasks[name] = asOverride(task, sharedSettings(name, tasks))
  }
  dropIdleTasks(tasks, workspace, notes)
  separateOutputs(tasks, workspace, notes)
  const { scripts } = workspace.root.manifest
  if (/\bturbo\b/.test(JSON.stringify(Object.values(scripts ?? {})))) {
    notes.push('Scripts in package.json still start turbo. Replace `turbo run TASK` with `unison build TASK`.')
  }
  return { tasks, options, notes }
}

function dropUnknownPackages(tasks: Tasks, { packages }: Workspace, notes: string[]): void {
  const isKnown = (name: string) => {
    const owner = packageOf(name)
    if (owner === undefined || packages.has(owner)) return true
    notes.push(`Not converted: "${name}", since there is no package "${owner}".`)
    return false
  }
  for (const [name, task] of Object.entries(tasks)) {
    if (!isKnown(name)) delete tasks[name]
    else if (task !== false && task.needs) task.needs = task.needs.filter(isKnown)
  }
}

/** Old configs may depend on a script that they do not list. */
function declareNeededTasks(tasks: Tasks): void {
  const declared = new Set(Object.keys(tasks).map(taskOf))
  const needs = Object.values(tasks).flatMap((task) => (task ? (task.needs ?? []) : []))
  for (const name of needs.map((need) => need.replace(/^\^/, ''))) {
    const isCovered = packageOf(name) === undefined ? declared.has(name) : sharedSettings(name, tasks)
    if (!isCovered) tasks[name] ??= {}
  }
}

const sharedSettings = (name: string, tasks: Tasks) => (packageOf(name) === '//' ? undefined : tasks[taskOf(name)])

/** A package's entry is whole in Turborepo. Here it is laid over the task's, so it must say just how they differ. */
function asOverride(whole: Task, shared: Task | false | undefined): Task {
  const base = shared || {}
  const undone = Object.entries(DEFAULTS).filter(([key]) => key in base && !(key in whole))
  const differing = Object.entries(whole).filter(([key, value]) => !isDeepStrictEqual(value, base[key as keyof Task]))
  const override: Task = Object.fromEntries([...differing, ...undone])
  if (whole.service) delete override.cache
  // Turborepo lets any pattern match nothing.
  return override.outputs?.length ? { ...override, optionalOutputs: true } : override
}

function dropIdleTasks(tasks: Tasks, workspace: Workspace, notes: string[]): void {
  const graph = new TaskGraph(workspace, tasks)
  for (const name of Object.keys(tasks).filter((each) => graph.isIdle(each))) {
    delete tasks[name]
    notes.push(`Left out: "${name}", since there is no such script.`)
  }
}
