import { join } from 'node:path'
import type { Plugins } from '../config/plugins.js'
import { inside } from '../config/problems.js'
import type { Compiler } from '../graph/compiler.js'
import type { Project } from '../graph/project.js'
import { findExecutable } from '../process/environment.js'
import { UserError } from '../support/errors.js'
import { suggest } from '../support/suggest.js'
import type { Agent, Runtime } from './runtime.js'

export interface AgentOverrides {
  /** Runtimes and models by the name of the agent. */
  switches?: Record<string, string>
  models?: Record<string, string>
}

/** An agent with the program that runs it. */
export interface Installed {
  agent: Agent
  runtime: Runtime
  executable: string
}

export function overrideAgents(
  agents: Map<string, Agent>,
  plugins: Plugins,
  { switches = {}, models = {} }: AgentOverrides,
): void {
  const runtimes = ['auto', ...plugins.runtimeNames]
  for (const [name, runtime] of Object.entries(switches)) {
    if (!runtimes.includes(runtime))
      throw new UserError(`--switch: there is no runtime "${runtime}". ${suggest(runtime, runtimes)}`)
    for (const agent of agentsNamed(agents, name, '--switch').filter((each) => each.runtime !== runtime)) {
      // These belong to the runtime that they were written for.
      Object.assign(agent, { runtime, model: undefined, command: undefined, price: undefined })
    }
  }
  for (const [name, model] of Object.entries(models))
    for (const agent of agentsNamed(agents, name, '--model')) agent.model = model
}

/** A short name also reaches the agents of that name in child pipelines. */
function agentsNamed(agents: Map<string, Agent>, name: string, flag: string): Agent[] {
  const found = [...agents.values()].filter((agent) => agent.name === name || agent.name.endsWith(`/${name}`))
  if (found.length === 0)
    throw new UserError(`${flag}: there is no agent "${name}". ${suggest(name, [...agents.keys()])}`)
  return found
}

export async function checkAgents({ agents, agentLocations, plugins, settings, problems }: Compiler): Promise<void> {
  const runtimes = ['auto', ...plugins.runtimeNames]
  for (const [name, location] of agentLocations) {
    const agent = agents.get(name) as Agent
    if (fallbackChain(agents, name).at(-1)?.fallback === name)
      problems.add(inside(location, 'fallback'), 'The fallbacks go round in a circle.')
    if (agent.runtime === undefined || agent.runtime === 'auto') continue
    if (!runtimes.includes(agent.runtime)) {
      problems.add(
        inside(location, 'runtime'),
        `There is no runtime "${agent.runtime}". ${suggest(agent.runtime, runtimes)}`,
      )
    } else
      for (const problem of problemsOf(agent, await plugins.runtime(agent.runtime), settings))
        problems.add(location, problem)
  }
}

function problemsOf(agent: Agent, runtime: Runtime, { limits }: Project['settings']): string[] {
  const found = runtime.check?.(agent) ?? []
  if (agent.command && runtime.install)
    found.push(`The runtime "${agent.runtime}" takes no \`command\`. Did you mean runtime: 'command'?`)
  if (agent.mcp && !runtime.can.mcp) found.push(`The runtime "${agent.runtime}" cannot use \`mcp\`.`)
  if ((limits.usd ?? limits.daily.usd) !== undefined && !runtime.can.cost && !agent.price) {
    const advice = 'Give the agent a `price`, such as { input: 1.25, output: 10 } in dollars per million tokens.'
    found.push(`There is a \`usd\` limit, but the runtime "${agent.runtime}" reports no cost. ${advice}`)
  }
  return found
}

/** An agent, then those that may take over from it. */
export function fallbackChain(agents: Map<string, Agent>, name: string): Agent[] {
  const chain: Agent[] = []
  for (let agent = agents.get(name); agent && !chain.includes(agent); agent = agents.get(agent.fallback ?? ''))
    chain.push(agent)
  return chain
}

/** The agent CLIs that Unison knows, with the path of each one that is installed. */
export async function knownPrograms(
  plugins: Plugins,
): Promise<{ name: string; runtime: Runtime; executable: string | undefined }[]> {
  const runtimes = await Promise.all(
    plugins.runtimeNames.map(async (name) => ({ name, runtime: await plugins.runtime(name) })),
  )
  return runtimes
    .filter(({ runtime }) => runtime.install)
    .map(({ name, runtime }) => ({
      name,
      runtime,
      executable: findExecutable(runtime.executable({ name, runtime: name, directory: '' }), '.'),
    }))
}

/** Finds an agent's program, so that a missing one is reported before anything runs. */
export async function findInstalled(project: Project, written: Agent): Promise<Installed> {
  const agent =
    written.runtime === 'auto' ? { ...written, runtime: await firstInstalled(project.plugins, written) } : written
  const runtime = await project.plugins.runtime(agent.runtime)
  const [problem] = problemsOf(agent, runtime, project.settings)
  if (problem) throw new UserError(`The agent "${agent.name}": ${problem}`)
  const program = runtime.executable(agent)
  const executable = findExecutable(program, join(project.repository.root, agent.directory))
  if (executable) return { agent, runtime, executable }
  const problemWithProgram = program.includes('/')
    ? 'is not an executable file'
    : 'is not installed, or not on the PATH'
  throw new UserError(`The agent "${agent.name}" needs \`${program}\`, which ${problemWithProgram}.`, runtime.install)
}

async function firstInstalled(plugins: Plugins, agent: Agent): Promise<string> {
  const programs = await knownPrograms(plugins)
  const found = programs.find(({ executable }) => executable)
  if (found) return found.name
  const names = programs.map(({ name }) => name).join(', ')
  throw new UserError(
    `The agent "${agent.name}" needs an agent CLI, and none is installed (looked for ${names}).`,
    programs[0]?.runtime.install,
  )
}
