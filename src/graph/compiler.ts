import { realpathSync } from 'node:fs'
import { dirname, join, posix, relative } from 'node:path'
import * as validators from 'virtual:validators'
import type { Agent } from '../agents/runtime.js'
import { Plugins } from '../config/plugins.js'
import { inside, type Location, Problems } from '../config/problems.js'
import { Settings } from '../config/settings.js'
import { readSource, type Source } from '../config/source.js'
import type { ConfigFile } from '../config/types.js'
import { checkSchema } from '../config/validate.js'
import { isRecord, mapValues, unique } from '../support/collections.js'
import { UserError, unlessMissing } from '../support/errors.js'
import { suggest } from '../support/suggest.js'
import { compileStage, healingStages, type RawStage, withoutFaults } from './compile-stage.js'
import { dependenciesOf, type Stage, type Stages, stageNamed, type Unit } from './stage.js'
import { type Reading, readAgentName, readOwnFile, readStageName, StageReader } from './stage-reader.js'
import { leavesRepository, type Part } from './template.js'

const MOST_STAGES = 50_000
const DEEPEST_NESTING = 16

export type Config = Partial<ConfigFile>

/** Reads a config and its child pipelines into one flat graph. */
export class Compiler implements Reading {
  readonly root: string
  readonly problems = new Problems()
  readonly ownFiles = new Set<string>()
  readonly stages: Stages = new Map()
  readonly agents = new Map<string, Agent>()
  readonly agentLocations = new Map<string, Location>()
  readonly plugins = new Plugins()
  readonly settings = new Settings(this.problems)
  readonly #sources = new Map<string, Source>()

  constructor(root: string) {
    this.root = root
  }

  /** The sound parts of a config. Its faults are recorded. */
  check(source: Source): Config {
    const location = { source, path: [] }
    if (!isRecord(source.data) || Object.keys(source.data).length === 0) {
      this.problems.add(
        location,
        'Expected a config with `stages`. In a module, write `export default defineConfig({ … })`.',
      )
      return {}
    }
    const faults = checkSchema(validators.settings, source.data, location, this.problems)
    const config = withoutFaults(source.data, faults) as Config
    if (!config.limits && isRecord(source.data.limits)) {
      config.limits = withoutFaults(
        source.data.limits,
        faults.filter(([key]) => key === 'limits').map((path) => path.slice(1)),
      )
    }
    // A faulty member keeps its name, or each use of it would be reported as well.
    for (const key of ['stages', 'agents', 'params'] as const) {
      const members = source.data[key]
      if (config[key] || !isRecord(members)) continue
      const within = (name: string) =>
        faults.filter((path) => path[0] === key && path[1] === name).map((path) => path.slice(2))
      const sound = mapValues(members, (member, name) =>
        isRecord(member) ? withoutFaults(member, within(name)) : { needs: [] },
      )
      Object.assign(config, { [key]: sound })
    }
    return config
  }

  /** Adds a config's plugins, agents and stages. `unit` is completed on the way. */
  async add(config: Config, source: Source, unit: Unit): Promise<void> {
    const location = { source, path: [] }
    const file = unit.files.at(-1)
    if (file) this.ownFiles.add(relative(this.root, file))
    await this.plugins.add(config.plugins ?? [], file ?? this.root, inside(location, 'plugins'), this.problems)
    this.settings.read(config, unit, location)
    await this.#addAgents(config.agents ?? {}, unit, inside(location, 'agents'))
    await this.addStages(config.stages ?? {}, unit, inside(location, 'stages'))
  }

  async addStages(written: Record<string, RawStage>, unit: Unit, location: Location): Promise<Stage[]> {
    if (this.stages.size + Object.keys(written).length > MOST_STAGES) {
      throw new UserError(`The config has more than ${MOST_STAGES.toLocaleString('en-US')} stages, which is the limit.`)
    }
    for (const name of Object.keys(written)) unit.stages.set(name, unit.prefix + name)
    const added: Stage[] = []
    for (const [name, raw] of Object.entries(written)) {
      const stage = await this.#addStage(name, raw, unit, inside(location, name))
      added.push(stage)
      if (stage.definition.pipeline) await this.#addPipeline(stage)
      if (stage.definition.heal) await this.#addHealer(name, raw, stage)
    }
    return added
  }

  async #addStage(local: string, raw: RawStage, unit: Unit, location: Location): Promise<Stage> {
    const name = unit.prefix + local
    if (/^$|^-|^(params|item)$|[[\]{}\p{Cc}]/u.test(local)) {
      this.problems.add(
        location,
        'A stage cannot be named "params" or "item", start with "-", or have brackets or braces in its name.',
      )
    } else if (this.stages.has(name)) this.problems.add(location, `Two stages are named "${name}".`)
    const stage = await compileStage(raw, { name, unit, location }, this.plugins.kinds, this)
    this.stages.set(name, stage)
    return stage
  }

  async #addAgents(agents: NonNullable<Config['agents']>, unit: Unit, location: Location): Promise<void> {
    for (const local of Object.keys(agents)) unit.agents.set(local, unit.prefix + local)
    for (const [local, { system, fallback, ...config }] of Object.entries(agents)) {
      const [name, where] = [unit.prefix + local, inside(location, local)]
      this.agentLocations.set(name, where)
      this.agents.set(name, {
        ...config,
        name,
        directory: unit.directory,
        systemPrompt: system && (await readOwnFile(this, unit.directory, system, inside(where, 'system'))),
        fallback: fallback && readAgentName(unit, fallback, inside(where, 'fallback'), this.problems),
      })
    }
  }

  async #addHealer(local: string, raw: RawStage, stage: Stage): Promise<void> {
    const location = inside(stage.location, 'heal')
    if (stage.each) this.problems.add(location, '`heal` cannot be used with `each`.')
    for (const [name, added] of Object.entries(healingStages(local, raw)))
      await this.#addStage(name, added, stage.unit, location)
    stage.healer = `${stage.name}/heal`
    stageNamed(this.stages, stage.healer).needs = [...stage.needs]
  }

  async #addPipeline(stage: Stage): Promise<void> {
    const location = inside(stage.location, 'pipeline')
    const written = join(this.root, posix.join(stage.unit.directory, String(stage.definition.pipeline)))
    const file = unlessMissing(() => realpathSync(written)) ?? written
    const refusal = this.#refusalOf(file, stage.unit)
    if (refusal) return this.problems.add(location, refusal)
    const source = this.#sources.get(file) ?? (await this.problems.attempt(location, () => readSource(file)))
    if (!source) return
    this.#sources.set(file, source)
    const config = this.check(source)
    const unit: Unit = {
      prefix: `${stage.name}/`,
      directory: relative(this.root, dirname(file)),
      parents: [...stage.unit.parents, stage.name],
      files: [...stage.unit.files, file],
      stages: new Map(),
      agents: new Map(stage.unit.agents),
      params: this.#childParams(config, stage),
      inherited: { needs: [...stage.needs], lock: stage.lock, timeout: stage.timeout },
      worktree: stage.unit.worktree,
    }
    await this.add(config, source, unit)
    this.#connect(stage, config, unit, { source, path: [] })
  }

  #refusalOf(file: string, { files }: Unit): string | undefined {
    const shown = (path: string) => relative(this.root, path)
    if (leavesRepository(shown(file))) return `${shown(file)} is outside the repository.`
    if (files.includes(file)) return `The pipelines include each other: ${[...files, file].map(shown).join(' → ')}.`
    return files.length > DEEPEST_NESTING
      ? `Pipelines are nested more than ${DEEPEST_NESTING} deep, which is the limit.`
      : undefined
  }

  #childParams({ params = {} }: Config, stage: Stage): Unit['params'] {
    const declared = Object.keys(params)
    for (const name of Object.keys(stage.with).filter((given) => !declared.includes(given))) {
      this.problems.add(
        inside(stage.location, 'with', name),
        `The pipeline has no param "${name}". ${suggest(name, declared)}`,
      )
    }
    const values = paramValues(params, (name) =>
      Object.hasOwn(stage.with, name) ? stage.with[name]?.parts : undefined,
    )
    for (const name of declared.filter((each) => !values.get(each))) {
      this.problems.add(stage.location, `The pipeline needs the param "${name}". Give it under \`with\`.`)
    }
    return values
  }

  /** Makes the child's targets and outputs those of the stage that includes it. */
  #connect(stage: Stage, config: Config, unit: Unit, location: Location): void {
    const before = stage.references.length
    const reader = new StageReader(stage, this.problems, unit)
    const outputs = mapValues(config.outputs ?? {}, (text, name) =>
      reader.template(text, 'text', inside(location, 'outputs', name)),
    )
    const sources = stage.references
      .slice(before)
      .flatMap(({ reference }) => (reference.type === 'output' ? [reference.stage] : []))
    const children = [...unit.stages.values()].map((name) => stageNamed(this.stages, name))
    stage.definition = { outputs }
    stage.members = unique([...(this.defaultTargets(config, unit, location) ?? finalStages(children)), ...sources])
    stage.resolve ??= config.resolve && readAgentName(unit, config.resolve, inside(location, 'resolve'), this.problems)
    for (const child of children) child.missingParams = stage.missingParams
  }

  defaultTargets(config: Config, unit: Unit, location: Location): string[] | undefined {
    return config.default?.flatMap((name, index) =>
      readStageName(unit, name, inside(location, 'default', `${index}`), this.problems),
    )
  }
}

export function paramValues(
  declared: NonNullable<Config['params']>,
  given: (name: string) => Part[] | undefined,
): Unit['params'] {
  const fallback = (value: unknown): Part[] | undefined =>
    value === undefined ? undefined : [{ type: 'literal', text: `${value}` }]
  return new Map(Object.entries(declared).map(([name, param]) => [name, given(name) ?? fallback(param.default)]))
}

/** The stages that no other needs or has as a gate. Building them builds all. */
export function finalStages(stages: Stage[]): string[] {
  const used = new Set(stages.flatMap(dependenciesOf))
  return stages.filter(({ name, kindName }) => kindName !== 'files' && !used.has(name)).map(({ name }) => name)
}
