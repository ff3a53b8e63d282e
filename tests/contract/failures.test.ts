import { describe, expect, test } from 'vitest'
import { CLIS, claude } from './clis.js'
import { asking } from './real-agent.js'

const limits = { retries: 1, backoff: '1ms' }

describe.each(CLIS)('$runtime', (cli) => {
  test.each([
    ['a 401', 'auth', 'login', 1],
    ['a 429', 'rate', 'rate-limit', 2],
    ['a 500', 'server', 'server', 2],
    ['an overloaded provider', 'overloaded', 'server', 2],
    ['a context overflow', 'overflow', 'context-overflow', 1],
    ['an unknown model', 'model', 'model', 1],
  ])('%s (%s) halts as %s after %i calls, and leaves no process', async (_, error, reason, calls) => {
    const { repository, agent } = await asking(cli, {}, { limits })
    agent.script({ error })
    expect(await repository.build('question')).toMatchObject({ code: 2, calls, halt: { reason } })
    expect(agent.starts).toHaveLength(calls)
    expect(agent.processes).toEqual([])
  })

  test('a 429 that passes is retried into an answer', async () => {
    const { repository, agent } = await asking(cli, {}, { limits })
    agent.script(() => (agent.starts.length === 1 ? { error: 'rate' } : { text: 'At last.' }))
    expect(await repository.build('question')).toMatchObject({
      code: 0,
      calls: 2,
      stages: { question: { outputs: { text: 'At last.' } } },
    })
  })

  test.each([
    ['cut off mid-stream', { cut: true }],
    ['stopped at the token limit', { truncated: true }],
  ])('an answer that is %s is not a pass', async (_, fault) => {
    const { repository, agent } = await asking(cli, {}, { limits })
    agent.script({ text: 'Half an ans', ...fault })
    const { code, halt } = await repository.build('question')
    expect([code, halt.reason]).toEqual([2, fault.cut ? 'server' : 'invalid-answer'])
  })

  test('a hung server halts as a timeout, is not retried, and leaves no process', async () => {
    const { repository, agent } = await asking(cli, {}, { limits: { ...limits, idle: '8s' } })
    agent.script({ hang: true })
    expect(await repository.build('question')).toMatchObject({ code: 2, calls: 1, halt: { reason: 'timeout' } })
    expect(agent.requests).toHaveLength(1)
    expect(agent.processes).toEqual([])
  })

  test('a server that is gone halts as a server failure', async () => {
    const { repository, agent } = await asking(cli, {}, { limits: { retries: 0 } })
    await agent.closeModel()
    expect(await repository.build('question')).toMatchObject({ code: 2, calls: 1, halt: { reason: 'server' } })
    expect(agent.processes).toEqual([])
  })

  test('a missing key halts as a login failure', async () => {
    const { repository, agent } = await asking(cli, {}, { limits })
    const env = { ANTHROPIC_API_KEY: undefined, SCRIPTED_KEY: undefined }
    expect(await repository.build('question', { env })).toMatchObject({ code: 2, calls: 1, halt: { reason: 'login' } })
    expect(agent.requests).toEqual([])
  })
})

test('Claude Code is not left to retry a refused key', async () => {
  const { repository, agent } = await asking(claude)
  agent.script({ error: 'auth' })
  const built = await repository.build('question', { env: { CLAUDE_CODE_MAX_RETRIES: undefined } })
  expect(built).toMatchObject({ code: 2, calls: 1, halt: { reason: 'login' } })
  expect(agent.requests.length).toBeLessThanOrEqual(3)
  expect(agent.processes).toEqual([])
})

test('a Claude Code call that costs less than the usd limit is left to finish, and reports its cost', async () => {
  const { repository, agent } = await asking(claude, {}, { limits: { usd: 0.005 } })
  agent.script(...Array(3).fill(claude.read('a.txt')), { text: 'Read it.' })
  const built = await repository.build('question')
  expect(built).toMatchObject({ code: 0, calls: 1, usage: { quality: 'actual', tokens: 600 } })
  expect(built.usage.usd).toBeGreaterThan(0)
  expect(built.usage.usd).toBeLessThan(0.005)
})

test('a Claude Code call that would go on for ever is stopped at the usd limit', async () => {
  const { repository, agent } = await asking(claude, {}, { limits: { usd: 0.005 } })
  agent.script(claude.read('a.txt'))
  expect(await repository.build('question')).toMatchObject({ code: 2, calls: 1, halt: { reason: 'limit' } })
  expect(agent.starts[0]).toMatch(/--max-budget-usd 0\.00[45]/)
  expect(agent.processes).toEqual([])
})
