// Turborepo lets two tasks of a package claim the same outputs. Unison would have each clean away the other's.
import { reachableFrom } from '../graph.js'
import type { Task, Tasks } from '../task.js'
import { type Step, TaskGraph } from '../task-graph.js'
import type { Workspace } from '../workspace.js'

/** Of two unordered tasks with an output in common, the one listed later loses its outputs, and with them its cache. */
export function separateOutputs(tasks: Tasks, workspace: Workspace, notes: string[]): void {
  const graph = new TaskGraph(workspace, tasks)
  const follows = (later: Step, earlier: Step) =>
    reachableFrom([later.name], (name) => graph.needsOf(graph.stepNamed(name))).has(earlier.name)
  const outputsIn = (entry: Task | false | undefined) => (entry ? entry.outputs : undefined)
  const entryOf = (step: Step) => (outputsIn(tasks[step.name]) ? step.name : step.task)
  const claimsOf = (step: Step) => (outputsIn(tasks[entryOf(step)]) ?? []).filter((glob) => !glob.startsWith('!'))
  const steps = graph.tasks.flatMap((task) => graph.stepsOf(task)).filter(({ script }) => script !== undefined)
  const owners = new Map<string, Step[]>()
  for (const step of steps) {
    for (const glob of claimsOf(step)) {
      const claim = `${step.member.name} ${glob}`
      const others = owners.get(claim) ?? []
      const rival = others.find((other) => other !== step && !follows(step, other) && !follows(other, step))
      if (rival) {
        const entry = entryOf(step)
        tasks[entry] = { ...tasks[entry], outputs: [], optionalOutputs: undefined, cache: false }
        notes.push(`"${entry}" is not cached, since "${entryOf(rival)}" writes ${glob} too.`)
        break
      }
      owners.set(claim, [...others, step])
    }
  }
}
