import { expect, test } from 'vitest'
import { hold } from '../rig/index.js'
import {
  answer,
  apiError,
  closedWindow,
  lines,
  savedFile,
  TRY_AGAIN,
  withCommandAgent,
  withStreamingAgent,
} from './fixtures.js'

const QUICK = { limits: { retries: 2, backoff: '1ms' } }

test.for([
  ['login', 1, () => apiError('authentication_failed')],
  ['context-overflow', 1, () => apiError('invalid_request', { terminal_reason: 'prompt_too_long' })],
  ['usage-window', 1, () => closedWindow(3600)],
  ['crash', 1, () => ({ exit: 0, stdout: 'Rate limit reached. Error 429.\n' })],
  ['rate-limit', 3, () => apiError('rate_limit')],
  ['server', 3, () => apiError('overloaded')],
])('a %s failure halts at try %i, and nothing is cached (A18)', async ([reason, calls, reply]) => {
  const { repository } = withStreamingAgent(reply, QUICK)
  expect(await repository.build('q1')).toMatchObject({ code: 2, status: 'halted', calls, halt: { reason } })
  expect(repository.exists('.git/unison/results')).toBe(false)
})

test('retries back off, cost no round, and go on from the edits made so far (A18)', async () => {
  const reply = (call) => call.write({ [`part-${call.number}`]: 'x' }) ?? (call.number < 3 ? TRY_AGAIN : 'Done')
  const { repository, agent } = withCommandAgent(reply, { limits: { backoff: '10ms' } })
  const result = await repository.build('code')
  expect(result).toMatchObject({ code: 0, calls: 3, change: { files: ['part-1', 'part-2', 'part-3'] } })
  expect(result.output).toMatch(/trying again in 10ms[\s\S]*trying again in 20ms/)
  expect(agent.calls[2].prompt.match(/was cut off/g)).toHaveLength(1)
})

test('a halt leaves a manifest that says how to go on, until a run passes', async () => {
  const { repository, agent } = withStreamingAgent((call) => call.write({ half: 'done' }) ?? closedWindow(3600))
  const { halt, run } = await repository.build('code')
  expect(halt).toMatchObject({ reason: 'usage-window', stage: 'code', usage: { tokens: 0 } })
  expect(halt.next).toBe('unison build --json code --wait 10h')
  expect(repository.git('show', `${halt.refs[0]}:half`)).toBe('done')
  for (const path of ['.unison/halt.json', `.git/unison/runs/${run}/halt.json`])
    expect(JSON.parse(repository.read(path))).toEqual({ format: 1, run, ...halt })
  agent.handler = (call) => call.write({ whole: 'done' }) ?? lines(answer('Done'))
  expect(await repository.build('code')).toMatchObject({ code: 0, calls: 1, halt: null })
  expect(repository.exists('.unison/halt.json')).toBe(false)
})

test('--wait sits out a usage window, unless the window outlasts it (A18)', async () => {
  const { repository, agent } = withStreamingAgent(() => closedWindow(3600), QUICK)
  expect(await repository.build('q1 --wait 10m')).toMatchObject({ code: 2, calls: 1 })
  let opensAt: number
  agent.handler = () => {
    opensAt ??= Date.now() + 500
    return Date.now() < opensAt ? closedWindow((opensAt - Date.now()) / 1000) : lines(answer('Yes'))
  }
  expect(await repository.build('q1 --wait 10m')).toMatchObject({ code: 0, calls: 2 })
})

test('Ctrl-C ends a wait at once', async () => {
  const { repository } = withStreamingAgent(() => closedWindow(3600))
  const run = repository.start('build q1 --wait 10h')
  await run.printed('trying again')
  run.child.kill('SIGINT')
  expect((await run.done).code).toBe(130)
})

test('the total timer ends a call that never stops talking, and its edits are saved (A19)', async () => {
  const command = ['sh', '-c', 'echo work > half; while :; do echo busy >&2; sleep 0.05; done']
  const { repository } = withCommandAgent(undefined, { dev: { command }, limits: { timeout: '700ms', idle: '20s' } })
  const { code, calls, halt } = await repository.build('code')
  expect({ code, calls, ...halt }).toMatchObject({ code: 2, calls: 1, reason: 'timeout' })
  expect(halt.message).toContain('no answer')
  expect(savedFile(repository, 'partial', 'half')).toBe('work')
})

test("the idle timer ends a silent call, and a CLI's own retries are no progress (A19)", async () => {
  const { repository } = withStreamingAgent(undefined, { limits: { idle: '300ms' } })
  const retry = JSON.stringify({ type: 'system', subtype: 'api_retry', error_status: 500 })
  repository.outside.write({ 'bin/claude': `#!/bin/sh\nwhile :; do echo '${retry}'; sleep 0.05; done` })
  const { halt } = await repository.build('q1')
  expect(halt).toMatchObject({ reason: 'timeout', message: expect.stringContaining('no progress') })
})

test('a CLI that stays alive after its result is ended, and the result is kept (A19)', async () => {
  const linger = (call) => call.tell({ stdout: lines(answer('Yes')) }).then(hold)
  const { repository, agent } = withStreamingAgent(linger, { limits: { afterResult: '20ms' } })
  expect(await repository.build('q1')).toMatchObject({ code: 0, stages: { q1: { outputs: { text: 'Yes' } } } })
  await agent.calls[0].ended
  expect(await repository.build('q1')).toMatchObject({ code: 0, calls: 0 })
})

test('limits.time halts the whole run', async () => {
  const { repository } = withCommandAgent(hold, { limits: { time: '300ms' } })
  const { code, halt } = await repository.build('q1')
  expect({ code, ...halt }).toMatchObject({ code: 2, reason: 'limit', message: expect.stringContaining('limits.time') })
})
