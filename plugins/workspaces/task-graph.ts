// Works out which packages run each task, and what each waits for.
import { packageOf, reachableFrom, stageName } from './graph.js'
import { misuse, type Task, type Tasks } from './task.js'
import { type Package, ROOT, scriptOf, type Workspace } from './workspace.js'

/** One task in one package. Without a script it is no stage, and only hands on what it needs. */
export interface Step {
  name: string
  member: Package
  task: string
  settings: Task
  script: string | undefined
}

/** A string is a stage that is not of the workspace. */
type Need = Step | string

/** `package#task` without its package. */
export const taskOf = (name: string): string => name.slice(name.indexOf('#') + 1)

export class TaskGraph {
  readonly #workspace: Workspace
  readonly #settings: Tasks
  /** By task, then by package. */
  readonly #steps = new Map<string, Map<Package, Step>>()
  /** Steps that lead to no stage. Remembering them keeps a task that no package has from taking quadratic time. */
  readonly #deadEnds = new Set<Need>()

  constructor(workspace: Workspace, tasks: Tasks) {
    this.#workspace = workspace
    this.#settings = tasks
    for (const task of new Set(Object.keys(tasks).map(taskOf))) {
      const steps = new Map<Package, Step>()
      for (const member of workspace.packages.values()) steps.set(member, stepFor(member, task, tasks))
      this.#steps.set(task, steps)
    }
  }

  get tasks(): string[] {
    return [...this.#steps.keys()]
  }

  stepsOf(task: string): Step[] {
    return [...(this.#steps.get(task)?.values() ?? [])]
  }

  /** The step that `package#task` names. */
  stepNamed(name: string): Step {
    const member = this.#workspace.packages.get(packageOf(name) ?? '')
    if (member) return this.#step(member, taskOf(name), name)
    const known = [...this.#workspace.packages.keys()].filter((each) => each !== ROOT)
    const scoped = known.find((each) => each.endsWith(`/${packageOf(name)}`))
    const advice = scoped ? `Did you mean "${scoped}"?` : `Among the packages are: ${known.slice(0, 20).join(', ')}.`
    throw misuse(`"${name}" names no package of the workspace. ${advice}`)
  }

  /** Whether an entry of the config is no script, needs nothing and is not needed. It could only pass falsely. */
  isIdle(name: string): boolean {
    const settings = this.#settings[name]
    if (!settings || settings.needs?.length) return false
    const steps = packageOf(name) === undefined ? this.stepsOf(name) : [this.stepNamed(name)]
    if (steps.some(isStage)) return false
    const leadsHere = (need: string) => need === name || taskOf(need.replace(/^\^/, '')) === name
    return !Object.values(this.#settings).some((task) => task !== false && task.needs?.some(leadsHere))
  }

  /** The names of the stages that a step waits for. */
  needsOf(step: Step): string[] {
    const direct = this.#directNeeds(step)
    if (direct.every(isStage)) return direct.map(nameOf)
    const reached = reachableFrom(direct, (need) =>
      typeof need === 'string' || isStage(need) || this.#deadEnds.has(need) ? [] : this.#directNeeds(need),
    )
    const stages = [...reached].filter(isStage)
    if (stages.length === 0) for (const need of reached) this.#deadEnds.add(need)
    // In a cycle of packages where only one has the script, there is no order to be in doubt.
    return stages.filter((need) => need !== step).map(nameOf)
  }

  #directNeeds({ member, settings: { needs = [] } }: Step): Need[] {
    const found: Need[] = []
    for (const need of needs) {
      if (need.startsWith('^')) found.push(...this.#inDependencies(member, need))
      else if (packageOf(need) !== undefined) found.push(this.stepNamed(need))
      else found.push(this.#steps.get(need)?.get(member) ?? need)
    }
    return found
  }

  /** `^task`: the task in the package's dependencies and, behind those that lack its script, in theirs. */
  #inDependencies(member: Package, need: string): Step[] {
    const below = ({ member, task }: Step) => member.dependencies.map((other) => this.#step(other, task, need))
    const direct = below(this.#step(member, need.slice(1), need))
    // A step that has the same need looks further by itself.
    const isEnd = (step: Step) => isStage(step) || step.settings.needs?.includes(need)
    return direct.every(isEnd) ? direct : [...reachableFrom(direct, (step) => (isEnd(step) ? [] : below(step)))]
  }

  #step(member: Package, task: string, written: string): Step {
    const step = this.#steps.get(task)?.get(member)
    if (!step) throw misuse(`"${written}" needs the task "${task}", which is not one of: ${this.tasks.join(', ')}.`)
    return step
  }
}

const isStage = (need: Need) => typeof need === 'string' || need.script !== undefined

const nameOf = (need: Need) => (typeof need === 'string' ? need : need.name)

function stepFor(member: Package, task: string, tasks: Tasks): Step {
  const name = stageName(member.name, task)
  // The root's scripts usually start the whole build, so they run only when named.
  const shared = member.name !== ROOT && Object.hasOwn(tasks, task) ? tasks[task] : undefined
  const own = tasks[name]
  const settings = own ? { ...shared, optionalOutputs: !own.outputs, ...own } : shared || {}
  return { name, member, task, settings, script: (own ?? shared) ? scriptOf(member, task) : undefined }
}
