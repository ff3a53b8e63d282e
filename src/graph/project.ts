import { dirname, posix, relative } from 'node:path'
import { type AgentOverrides, checkAgents, overrideAgents } from '../agents/roster.js'
import type { Agent } from '../agents/runtime.js'
import { type OpenConfig, openConfig } from '../config/open.js'
import type { Plugins } from '../config/plugins.js'
import { inside } from '../config/problems.js'
import type { Settings } from '../config/settings.js'
import type { ParamConfig } from '../config/types.js'
import { DeclaredOutputs } from '../files/declared-outputs.js'
import { openRepository, type Repository } from '../git/repository.js'
import { isRecord, once } from '../support/collections.js'
import { UserError } from '../support/errors.js'
import { suggest } from '../support/suggest.js'
import { analyze } from './analyze.js'
import type { RawStage } from './compile-stage.js'
import { Compiler, paramValues } from './compiler.js'
import { checkOutputs, declarationsOf } from './outputs.js'
import type { Stage, Stages, Unit } from './stage.js'
import { readAgentName } from './stage-reader.js'

export interface ProjectOptions extends AgentOverrides {
  config?: string | undefined
  params?: Record<string, string>
}

/** A config that has passed every check, with its child pipelines, as one graph. */
export interface Project {
  repository: Repository
  /** Undefined when there is no config, and the built-in one is used. */
  file: string | undefined
  unit: Unit
  stages: Stages
  agents: Map<string, Agent>
  params: Record<string, ParamConfig>
  defaults: string[] | undefined
  resolve: string | undefined
  settings: Settings
  plugins: Plugins
  /** Config, prompt and dismissal files, from the repository's root. */
  ownFiles: Set<string>
  dismissalsFile: string
  declaredOutputs(): DeclaredOutputs
  /** Adds stages below a stage that is being built. */
  extend(owner: Stage, instance: string, stages: Record<string, RawStage>): Promise<Stage[]>
}

export async function loadProject(options: ProjectOptions, opened?: OpenConfig): Promise<Project> {
  const { file, directory, source, touchedAtStart } = opened ?? (await openConfig(options.config))
  const repository = await openRepository(directory, touchedAtStart)
  economizeIfLarge(source.data)
  const compiler = new Compiler(repository.root)
  const { problems, stages, agents, ownFiles, plugins, settings } = compiler
  const config = compiler.check(source)
  const params = config.params ?? {}
  const unit = topUnit(file, repository.root, params, options.params ?? {})
  const location = { source, path: [] }
  await compiler.add(config, source, unit)
  const defaults = compiler.defaultTargets(config, unit, location)
  const resolver = config.resolve && readAgentName(unit, config.resolve, inside(location, 'resolve'), problems)
  if (analyze(stages, agents, problems)) checkOutputs(stages, problems)
  overrideAgents(agents, plugins, options)
  await checkAgents(compiler)
  problems.throwIfAny()
  refuseUnknownParams(Object.keys(options.params ?? {}), Object.keys(params))
  const dismissalsFile = posix.join(unit.directory, 'unison.dismissals.json')
  ownFiles.add(dismissalsFile)
  return {
    ...{ repository, file, unit, stages, agents, params, defaults, settings, plugins, ownFiles, dismissalsFile },
    resolve: resolver,
    declaredOutputs: once(() => new DeclaredOutputs([...stages.values()].flatMap(declarationsOf))),
    extend: (owner, instance, added) => extend(compiler, owner, instance, added),
  }
}

/** V8 lets a heap grow to four times what is live. Every fork copies the page tables, so a large heap also slows each command. */
function economizeIfLarge(config: unknown): void {
  const isLarge = isRecord(config) && isRecord(config.stages) && Object.keys(config.stages).length > 5000
  if (isLarge) process.getBuiltinModule('node:v8').setFlagsFromString('--heap-growing-percent=20')
}

function topUnit(
  file: string | undefined,
  root: string,
  declared: Project['params'],
  given: Record<string, string>,
): Unit {
  const directory = file ? relative(root, dirname(file)) : ''
  return {
    prefix: '',
    directory,
    parents: [],
    files: file ? [file] : [],
    stages: new Map(),
    agents: new Map(),
    params: paramValues(declared, (name) =>
      Object.hasOwn(given, name) ? [{ type: 'literal', text: given[name] as string }] : undefined,
    ),
    inherited: { needs: [] },
    worktree: { directory, copy: [] },
  }
}

function refuseUnknownParams(given: string[], declared: string[]): void {
  const stranger = given.find((name) => !declared.includes(name))
  if (stranger !== undefined)
    throw new UserError(`The config has no param "${stranger}". ${suggest(stranger, declared)}`)
}

async function extend(
  compiler: Compiler,
  owner: Stage,
  instance: string,
  raw: Record<string, RawStage>,
): Promise<Stage[]> {
  const unit: Unit = {
    ...owner.unit,
    prefix: `${instance}/`,
    parents: [...owner.unit.parents, owner.name],
    stages: new Map(owner.unit.stages),
    inherited: owner,
  }
  const known = new Set(compiler.stages.values())
  const added = await compiler.addStages(raw, unit, owner.location)
  for (const stage of compiler.stages.values()) stage.isAdded ||= !known.has(stage)
  analyze(compiler.stages, compiler.agents, compiler.problems)
  compiler.problems.throwIfAny()
  return added
}
