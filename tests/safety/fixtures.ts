import { readFileSync } from 'node:fs'
import { delimiter } from 'node:path'
import { createRepository, type Repository } from '../rig/index.js'

export const TRY_AGAIN = { exit: 75, stderr: 'Busy' }

/** Stages `q1`, `q2`, … that each ask the agent `dev` something else. */
export const questions = (count: number, more = (_number: number) => ({})) =>
  Object.fromEntries(
    Array.from({ length: count }, (_, index) => [
      `q${index + 1}`,
      { ask: 'dev', prompt: `Question ${index + 1}`, ...more(index + 1) },
    ]),
  )

export const inSequence = (number: number) => (number > 1 ? { needs: [`q${number - 1}`] } : {})

const STAGES = { ...questions(1), code: { develop: 'dev', prompt: 'Edit', rounds: 1 } }

function project(repository: Repository, agent, definition, config) {
  const configure = (more = {}) => {
    const { agents, dev, ...rest } = { ...config, ...more }
    repository.configure({ stages: STAGES, agents: { dev: { ...definition, ...dev }, ...agents }, ...rest })
  }
  configure()
  return { repository, agent, configure }
}

/** A repository whose agent `dev` is a stand-in. By default it has the stages `q1` and `code`. */
export function withCommandAgent(handler, config = {}, files = undefined) {
  const repository = createRepository(files)
  const agent = repository.standIn(handler)
  return project(repository, agent, agent.agent, config)
}

/** The same, but the stand-in goes by the name `claude`, and its handler replies with that CLI's events. */
export function withStreamingAgent(handler, config = {}, files = undefined) {
  const repository = createRepository(files)
  const agent = repository.standIn(handler)
  repository.outside.write({ 'bin/claude': { executable: `#!/bin/sh\nexec ${agent.line} "$@"\n` } })
  repository.env.PATH = `${repository.outside.path('bin')}${delimiter}${repository.env.PATH}`
  return project(repository, agent, { runtime: 'claude' }, config)
}

export const lines = (...events) => events.map((event) => `${JSON.stringify(event)}\n`).join('')

export const answer = (text: string, { tokens = 10, usd = 0.01 } = {}) => ({
  type: 'result',
  subtype: 'success',
  result: text,
  usage: { input_tokens: tokens, output_tokens: 0 },
  total_cost_usd: usd,
})

export const toolUse = (name: string, input, tokens = 0) => ({
  type: 'assistant',
  message: { id: 'message', content: [{ type: 'tool_use', name, input }], usage: { input_tokens: tokens } },
})

export const apiError = (error: string, more = {}) => ({
  exit: 1,
  stdout: lines(
    { type: 'assistant', error, message: { content: [] } },
    { ...answer('The provider said no', { tokens: 0, usd: 0 }), is_error: true, ...more },
  ),
})

export function closedWindow(secondsFromNow: number) {
  const resetsAt = Date.now() / 1000 + secondsFromNow
  const notice = lines({ type: 'rate_limit_event', rate_limit_info: { status: 'rejected', resetsAt } })
  return { exit: 1, stdout: notice + apiError('rate_limit').stdout }
}

export const readLines = (path: string) =>
  readFileSync(path, 'utf8')
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line))

export const auditOf = (repository: Repository, run: string) =>
  readLines(repository.path(`.git/unison/runs/${run}/audit.jsonl`))

export const listRuns = async (repository: Repository) => JSON.parse((await repository.unison('runs --json')).stdout)

/** What a file holds in the one ref whose name has this word in it. */
export function savedFile(repository: Repository, word: string, path: string) {
  const refs = repository.refs().filter((ref) => ref.includes(word))
  if (refs.length !== 1) throw new Error(`Expected one ref with "${word}" among: ${repository.refs()}`)
  return repository.git('show', `${refs[0]}:${path}`)
}
