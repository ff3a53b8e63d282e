// Writes the stages of a workspace: a command for each script, a group for each task, and the file sets in their keys.
import { existsSync } from 'node:fs'
import { literal } from 'unison-build/plugin'
import { commandFor } from './command.js'
import { packageOf, stageName } from './graph.js'
import { misuse, type Tasks, type WorkspaceOptions } from './task.js'
import { type Step, TaskGraph, taskOf } from './task-graph.js'
import { type Package, ROOT, type Workspace } from './workspace.js'

type Stage = Record<string, unknown>
type CommandStage = Stage & { needs: string[]; inputs: string[] }

const FORWARDED = ['passEnv', 'tools', 'service', 'ready', 'timeout', 'lock', 'description'] as const
const SOURCES = 'sources'
const GLOBAL_FILES = '#global'
const EVERYTHING = '**'
const ROOT_MANIFESTS = `package.json package-lock.json npm-shrinkwrap.json pnpm-lock.yaml pnpm-workspace.yaml yarn.lock
  .yarnrc.yml bun.lock bun.lockb .npmrc .nvmrc .node-version .env*`.split(/\s+/)

export class StageWriter {
  readonly #workspace: Workspace
  readonly #tasks: Tasks
  readonly #options: WorkspaceOptions
  readonly #graph: TaskGraph
  readonly #stages: Record<string, Stage> = {}
  /** The packages whose files are in another's key. */
  readonly #used = new Set<Package>()
  readonly #globalNeeds: string[]

  constructor(workspace: Workspace, tasks: Tasks, options: WorkspaceOptions) {
    this.#workspace = workspace
    this.#tasks = tasks
    this.#options = options
    this.#graph = new TaskGraph(workspace, tasks)
    this.#globalNeeds = this.#addGlobalFiles()
  }

  write(): Record<string, Stage> {
    for (const name of Object.keys(this.#tasks)) this.#check(name)
    for (const task of this.#graph.tasks) this.#addTask(task)
    for (const member of this.#used) {
      const inputs = sourceGlobs(member)
      this.#stages[stageName(member.name, SOURCES)] = { inputs, skipIgnored: true, needs: this.#sourcesFor(member) }
    }
    return this.#stages
  }

  #check(name: string): void {
    if (taskOf(name) === SOURCES)
      throw misuse(`a task cannot be named "${SOURCES}": that stands for a package's files.`)
    if (packageOf(name) !== undefined) this.#graph.stepNamed(name)
    if (this.#graph.isIdle(name)) {
      const owner = packageOf(name) ? `"${packageOf(name)}" has no` : 'no package has a'
      throw misuse(`${owner} script "${taskOf(name)}". Correct the task's name, or remove it.`)
    }
  }

  #addTask(task: string): void {
    const steps = this.#graph.stepsOf(task)
    const running = steps.filter((step) => step.script !== undefined)
    // A task that is nobody's script gathers others, as `ci: { needs: ['lint', 'test'] }` does.
    const needs =
      running.length > 0 ? running.map(({ name }) => name) : steps.flatMap((step) => this.#graph.needsOf(step))
    const summary = running.length > 1 ? `The script in ${running.length} packages` : undefined
    const { description = summary } = this.#tasks[task] || {}
    this.#stages[task] = { needs: [...new Set(needs)], ...(description && { description }) }
    for (const step of running) this.#stages[step.name] = this.#command(step)
  }

  // This runs for every package on every start, so the stage is filled in place and not spread together.
  #command(step: Step): Stage {
    const { member, settings } = step
    const { globalEnv = [], globalPassEnv } = this.#options
    const { run, env } = commandFor(step, this.#workspace.manager.runsPreAndPost, globalEnv)
    const stage: CommandStage = {
      run,
      env,
      cwd: literal(member.folder),
      path: programFolders(member),
      needs: this.#graph.needsOf(step).concat(this.#sourcesFor(member), this.#globalNeeds),
      cache: settings.cache ?? !settings.service,
      inputs: sourceGlobs(member),
      skipIgnored: true,
    }
    for (const key of FORWARDED) if (settings[key] !== undefined) stage[key] = settings[key]
    if (globalPassEnv) stage.passEnv = globalPassEnv.concat(settings.passEnv ?? [])
    if (settings.inputs) this.#setInputs(stage, step, settings.inputs)
    if (settings.outputs?.length) {
      stage.outputs = settings.outputs.map((glob) => within(member, glob))
      stage.optionalOutputs = settings.optionalOutputs ?? true
      // A dependant can reach through these outputs to those of this package's own dependencies.
      stage.cutoff = false
    }
    return stage
  }

  /** `**` passes over ignored files and other patterns do not, so a task that has both gets a file set for the others. */
  #setInputs(stage: CommandStage, { name, member }: Step, written: string[]): void {
    const globs = written.filter((glob) => glob !== EVERYTHING).map((glob) => within(member, glob))
    const excludes = globs.filter((glob) => glob.startsWith('!'))
    const namesFiles = globs.length > excludes.length
    if (namesFiles && !written.includes(EVERYTHING)) {
      stage.inputs = [...globs, ...member.linkedPaths.map(escaped)]
      stage.skipIgnored = false
      return
    }
    stage.inputs.push(...excludes)
    if (!namesFiles) return
    this.#stages[`${name}#inputs`] = { inputs: globs }
    stage.needs.push(`${name}#inputs`)
  }

  #sourcesFor({ dependencies }: Package): string[] {
    for (const dependency of dependencies) this.#used.add(dependency)
    return dependencies.map(({ name }) => stageName(name, SOURCES))
  }

  /** Any package can import what the root depends on. The engine finds manifests only at the repository's root. */
  #addGlobalFiles(): string[] {
    const { root, directory } = this.#workspace
    const given = [
      ...(this.#options.globalInputs ?? []).map((glob) => within(root, glob)),
      ...root.linkedPaths.map(escaped),
    ]
    if (given.length + root.dependencies.length === 0 && existsSync(`${directory}/.git`)) return []
    this.#stages[GLOBAL_FILES] = { inputs: [...ROOT_MANIFESTS, ...given], needs: this.#sourcesFor(root) }
    return [GLOBAL_FILES]
  }
}

const escaped = (path: string) => path.replace(/[\\*?[\]{}!]/g, '\\$&')

/** A package's glob, as the config at the workspace's root would write it. */
function within(member: Package, glob: string): string {
  if (glob.startsWith('!')) return `!${within(member, glob.slice(1))}`
  if (glob.startsWith(ROOT)) return glob.slice(ROOT.length)
  return member.name === ROOT || glob.startsWith('/') ? glob : `${escaped(member.folder)}/${glob}`
}

const sourceGlobs = (member: Package) => [within(member, EVERYTHING)].concat(member.linkedPaths.map(escaped))

const programFolders = ({ name, folder }: Package) =>
  name === ROOT ? ['node_modules/.bin'] : [`${literal(folder)}/node_modules/.bin`, 'node_modules/.bin']
