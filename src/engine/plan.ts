import { fallbackChain, findInstalled, type Installed } from '../agents/roster.js'
import type { Project } from '../graph/project.js'
import { dependenciesOf, gateClosure, reachable, type Stage, type Stages, upstreamOf } from '../graph/stage.js'
import { remember, sum, toArray, unique } from '../support/collections.js'
import { UserError } from '../support/errors.js'
import { suggest } from '../support/suggest.js'
import { shellWord } from '../support/words.js'
import type { BuildOptions } from './options.js'
import { isPending, type StageResult } from './outcome.js'

/** What a build will touch, checked before anything runs. */
export interface Plan {
  targets: Stage[]
  /** The targets, with all that they need and their gates. */
  stages: Stage[]
  /** The targets, and the needs of those that are groups. --force and `--` apply to these. */
  named: Set<string>
  needsSnapshot: boolean
  installed: Map<string, Installed>
}

export async function makePlan(project: Project, options: BuildOptions): Promise<Plan> {
  const targets = unique(options.targets).map((name) => targetNamed(project.stages, name))
  const names = targets.map(({ name }) => name)
  const stages = reachable(project.stages, names, dependenciesOf)
  const withHealers = reachable(project.stages, names, (stage) => [...dependenciesOf(stage), ...toArray(stage.healer)])
  const named = namedStages(project.stages, names)
  if (options.args.length > 0 && !named.some(({ kindName }) => kindName === 'run')) {
    throw new UserError('The words after -- go to the commands among the targets, and there is none.')
  }
  requireParams(project, stages, options.command)
  const changes = stages.some(({ traits }) => traits.yieldsChange)
  const agents = [
    ...withHealers.flatMap((stage) => [...stage.agents, ...toArray(stage.resolve)]),
    ...toArray(changes ? project.resolve : undefined),
  ]
  const installed = new Map<string, Installed>()
  for (const agent of unique(unique(agents).flatMap((name) => fallbackChain(project.agents, name)))) {
    installed.set(agent.name, await findInstalled(project, agent))
  }
  const needsSnapshot = options.at !== undefined || withHealers.some(({ kind }) => !kind.usesCheckout)
  return { targets, stages, named: new Set(named.map(({ name }) => name)), needsSnapshot, installed }
}

export function targetNamed(stages: Stages, name: string): Stage {
  const stage = stages.get(name)
  if (!stage) throw new UserError(`There is no stage "${name}". ${suggest(name, [...stages.keys()])}`, 'unison build')
  if (stage.kindName === 'files')
    throw new UserError(`"${name}" is a file set, so there is nothing to build. Is its \`run\` missing?`)
  const owner = stage.unit.parents.find((parent) => stages.get(parent)?.each)
  if (owner)
    throw new UserError(`"${name}" exists once for each item of "${owner}".`, `unison build ${shellWord(owner)}`)
  return stage
}

function namedStages(stages: Stages, targets: string[]): Stage[] {
  const inside = (pipeline: Stage) =>
    reachable(stages, pipeline.members, upstreamOf).filter(({ unit }) => unit.parents.includes(pipeline.name))
  return reachable(stages, targets, (stage) =>
    stage.kindName === 'group' ? upstreamOf(stage) : inside(stage).map(({ name }) => name),
  )
}

function requireParams({ params }: Project, stages: Stage[], command: string): void {
  const missing = unique(stages.flatMap(({ missingParams }) => missingParams))
  if (missing.length === 0) return
  const lines = missing.map(
    (name) => `The param "${name}" is required${params[name]?.description ? `: ${params[name].description}` : '.'}`,
  )
  throw new UserError(lines.join('\n'), [command, ...missing.map((name) => `-p ${name}="…"`)].join(' '))
}

/** The most agent calls that the stages which a dry run could not settle might make. */
export function mostCalls(project: Project, plan: Plan, results: StageResult[]): number {
  const { stages } = project
  const costOf = (stage: Stage): number => {
    const gates = gateClosure(stages, stage.gates).filter(({ traits }) => traits.followsTree)
    const gateCalls = sum(
      gates.map((gate) => (gate.each && costOf(gate) > 0 ? Number.POSITIVE_INFINITY : costOf(gate))),
    )
    const healer = stages.get(stage.healer ?? '')
    return (
      (stage.kind.mostCalls?.(stage.definition, gateCalls) ?? 0) +
      (healer && stage.gates.length === 0 ? healCost(healer) : 0)
    )
  }
  const byStage = new Map<string, StageResult[]>()
  for (const result of results) if (!result.instances) remember(byStage, result.stage, () => []).push(result)
  const healCost = (healer: Stage) => healer.kind.mostCalls?.(healer.definition, 2) ?? 0
  const costs = reachable(
    stages,
    plan.targets.map(({ name }) => name),
    upstreamOf,
  ).map((stage) => {
    const cost = costOf(stage)
    const built = byStage.get(stage.name) ?? []
    const isRepeated = stage.each || stage.unit.parents.some((name) => stages.get(name)?.each)
    const hasUnknownItems = isRepeated && !built.some((result) => result.name !== stage.name)
    if (hasUnknownItems && cost > 0) return Number.POSITIVE_INFINITY
    // A split diff has a call for each part.
    const costOfPending = (result: StageResult) => (cost > 0 ? Math.max(cost, 2 * result.misses) : 0)
    return built.length > 0 ? sum(built.filter(isPending).map(costOfPending)) : cost
  })
  const mayResolve = (project.resolve || plan.stages.some(({ resolve }) => resolve)) && results.some(isPending)
  return Math.min(mayResolve ? Number.POSITIVE_INFINITY : sum(costs), project.settings.limits.calls)
}
