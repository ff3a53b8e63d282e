import { DirectedGraph } from 'graphology'
import { topologicalSort } from 'graphology-dag'
import type { Agent } from '../agents/runtime.js'
import { inside, type Problems } from '../config/problems.js'
import { once } from '../support/collections.js'
import { digestData } from '../support/digest.js'
import { suggest } from '../support/suggest.js'
import { linkFileSets } from './file-sets.js'
import { dependenciesOf, gateClosure, reachable, type Stage, type Stages, stageNamed, upstreamOf } from './stage.js'

/** Checks the graph as a whole, and works out each stage's traits. Returns false if it has a cycle. */
export function analyze(stages: Stages, agents: Map<string, Agent>, problems: Problems): boolean {
  dropUnknownNames(stages, problems)
  linkFileSets(stages, problems)
  const order = sorted(stages, problems)
  if (!order) return false
  for (const [index, stage] of order.entries()) deriveTraits(stage, stages, index)
  numberTwins(stages, agents)
  const seesItem = once(() => stagesThatSeeAnItem(stages))
  for (const stage of order) {
    checkReferences(stage, stages, seesItem, problems)
    if (!stage.kind.usesCheckout) checkServices(stage, stages, problems)
    if (stage.gates.length > 0) checkGates(stage, stages, problems)
  }
  return true
}

/** Names inside a child pipeline can be checked only once every child has been read. */
function dropUnknownNames(stages: Stages, problems: Problems): void {
  for (const stage of stages.values()) {
    for (const key of ['needs', 'members', 'gates'] as const) {
      stage[key] = stage[key].filter((name) => {
        const owner = stages
          .get(name)
          ?.unit.parents.find((parent) => stages.get(parent)?.each && !isWithin(stage, parent))
        if (owner) problems.add(stage.location, `"${name}" exists once for each item. Use "${owner}" as a whole.`)
        if (!stages.has(name))
          problems.add(stage.location, () => `There is no stage "${name}". ${suggest(name, [...stages.keys()])}`)
        return stages.has(name)
      })
    }
  }
}

const isWithin = (stage: Stage, pipeline: string) => stage.name === pipeline || stage.unit.parents.includes(pipeline)

function sorted(stages: Stages, problems: Problems): Stage[] | undefined {
  const graph = new DirectedGraph()
  // Graphology keeps neighbours in plain objects, where a name such as "constructor" is taken.
  const node = (name: string) => `:${name}`
  for (const name of stages.keys()) graph.addNode(node(name))
  for (const stage of stages.values())
    for (const name of dependenciesOf(stage)) graph.mergeEdge(node(name), node(stage.name))
  try {
    return topologicalSort(graph).map((key) => stageNamed(stages, key.slice(1)))
  } catch {
    const cycle = findCycle(graph).map((key) => key.slice(1))
    problems.add(
      stageNamed(stages, cycle[0] as string).location,
      `These stages wait for each other: ${cycle.join(' → ')}.`,
    )
    return undefined
  }
}

/** Peels off every node that waits for nothing. From any node that is left, following needs leads into a cycle. */
function findCycle(graph: DirectedGraph): string[] {
  const free = graph.filterNodes((node) => graph.inDegree(node) === 0)
  for (const node of free) {
    const dependants = graph.outNeighbors(node)
    graph.dropNode(node)
    for (const dependant of dependants) if (graph.inDegree(dependant) === 0) free.push(dependant)
  }
  const path = new Set<string>()
  let node = graph.nodes()[0] as string
  for (; !path.has(node); node = graph.inNeighbors(node)[0] as string) path.add(node)
  return [...[...path].slice([...path].indexOf(node)), node]
}

function deriveTraits(stage: Stage, stages: Stages, depth: number): void {
  const { traits, kind } = stage
  traits.depth = depth
  const upstream = upstreamOf(stage).map((name) => stageNamed(stages, name).traits)
  // Each instance of a pipeline has a tree of its own, so only the whole can say what changed.
  const hidesChanges = Boolean(stage.each) && stage.members.some((name) => stageNamed(stages, name).traits.hasChanges)
  traits.yieldsChange = hidesChanges || (kind.yieldsChange?.(stage.definition) ?? false)
  traits.followsTree = Boolean(kind.isGate) && !traits.yieldsChange
  traits.hasChanges = traits.yieldsChange || upstream.some((each) => each.hasChanges)
  traits.leadsToAgent = stage.agents.length > 0 || upstream.some((each) => each.followsTree && each.leadsToAgent)
}

function numberTwins(stages: Stages, agents: Map<string, Agent>): void {
  const counts = new Map<string, number>()
  for (const stage of stages.values()) {
    if (stage.agents.length === 0 || stage.traits.followsTree) continue
    const { prompt, schema, inputs } = stage.definition
    if (prompt === undefined) continue
    const agent = {
      ...agents.get(stage.agents[0] as string),
      name: undefined,
      directory: undefined,
      price: undefined,
      fallback: undefined,
    }
    const request = digestData([stage.kindName, prompt, schema, inputs, stage.with, stage.each, agent])
    stage.traits.twin = counts.get(request) ?? 0
    counts.set(request, stage.traits.twin + 1)
  }
}

function stagesThatSeeAnItem(stages: Stages): Set<Stage> {
  const isRepeated = (stage: Stage) => stage.each || stage.unit.parents.some((name) => stages.get(name)?.each)
  const repeated = [...stages.values()].filter(isRepeated)
  return new Set([
    ...repeated,
    ...gateClosure(
      stages,
      repeated.flatMap((stage) => [...stage.gates, ...(stage.kindName === 'group' ? stage.members : [])]),
    ),
  ])
}

function checkReferences(stage: Stage, stages: Stages, seesItem: () => Set<Stage>, problems: Problems): void {
  for (const { reference, location } of stage.references) {
    if (reference.type === 'item') {
      if (!seesItem().has(stage))
        problems.add(location, '{{item}} needs `each`, on this stage or on the stage whose gate it is.')
      continue
    }
    const source = stages.get(reference.stage)
    const problem = source && outputProblem(source, reference.path)
    if (problem) problems.add(location, problem)
  }
}

function outputProblem({ name, kind, kindName, definition }: Stage, [output, ...path]: string[]): string | undefined {
  // A stage whose own definition is faulty has been reported already.
  if (kindName !== 'group' && Object.keys(definition).length === 0) return undefined
  const known = kind.outputs(definition)
  if (output === undefined) return `{{${name}}} must name an output, as in {{${name}.${known[0] ?? 'text'}}}.`
  if (!known.includes(output)) return `"${name}" has no output "${output}". ${suggest(output, known)}`
  return path.length > 0 ? kind.checkPath?.(definition, output, path) : undefined
}

function checkServices(stage: Stage, stages: Stages, problems: Problems): void {
  const service = stage.needs.find(
    (name) => stageNamed(stages, name).definition.service && !stage.unit.inherited.needs.includes(name),
  )
  if (service)
    problems.add(stage.location, `It needs the service "${service}", but a service is started only for a command.`)
}

function checkGates(stage: Stage, stages: Stages, problems: Problems): void {
  const upstream = once(() => new Set(reachable(stages, stage.needs, upstreamOf)))
  const location = inside(
    stage.location,
    Object.keys(stage.kind.fields).find((key) => stage.kind.fields[key] === 'gates') ?? '',
  )
  for (const { name, kindName } of gateClosure(stages, stage.gates).filter((each) => !each.traits.followsTree)) {
    if (stage.gates.includes(name)) {
      problems.add(
        location,
        `"${name}" cannot be a gate: its kind is ${kindName}. A gate is a run, review, group or pipeline stage.`,
      )
    } else if (!upstream().has(stageNamed(stages, name))) {
      problems.add(
        location,
        `A gate needs "${name}", which is built only once and is not upstream of this loop. Add it to \`needs\` here.`,
      )
    }
  }
}
