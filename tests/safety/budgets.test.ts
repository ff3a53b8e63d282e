import { appendFileSync, readFileSync, renameSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, test } from 'vitest'
import { hold } from '../rig/index.js'
import {
  answer,
  inSequence,
  lines,
  listRuns,
  questions,
  TRY_AGAIN,
  toolUse,
  withCommandAgent,
  withStreamingAgent,
} from './fixtures.js'

const LIMIT = { code: 2, halt: { reason: 'limit' } }

test('parallel calls cannot slip past the call limit, and the next run goes on from what was paid for', async () => {
  const config = { stages: questions(5), default: Object.keys(questions(5)), limits: { calls: 3, agents: 5 } }
  const { repository, agent } = withCommandAgent(() => 'Yes', config)
  expect(await repository.build('--keep-going')).toMatchObject({ ...LIMIT, calls: 3 })
  expect(agent.count).toBe(3)
  expect(await repository.build()).toMatchObject({ code: 0, calls: 2 })
})

test('parallel runs cannot slip past the daily limit, which holds until the date changes (A17)', async () => {
  const { repository, agent } = withCommandAgent(() => 'Yes', { stages: questions(5), limits: { daily: { calls: 2 } } })
  const names = Object.keys(questions(5))
  const results = await Promise.all(names.map((name) => repository.build(name)))
  expect(results.map(({ code }) => code).sort()).toEqual([0, 0, 2, 2, 2])
  expect(agent.count).toBe(2)
  const refused = names[results.findIndex(({ code }) => code === 2)]
  expect((await repository.build(refused)).halt.message).toContain('limits.daily.calls')
  const [today] = repository.stored('ledger')
  renameSync(today, join(dirname(today), '2001-01-01.jsonl'))
  expect(await repository.build(refused)).toMatchObject({ code: 0, calls: 1 })
})

test('failed calls count, and their unknown usage is not zero (A17)', async () => {
  const { repository, agent } = withCommandAgent(() => TRY_AGAIN, { limits: { calls: 2, backoff: '1ms' } })
  const result = await repository.build('q1')
  expect(result).toMatchObject({ ...LIMIT, calls: 2, usage: { quality: 'unavailable', usd: null } })
  expect(result.usage.tokens).toBeGreaterThan(0)
  expect(agent.count).toBe(2)
})

test.for([
  ['limits.tokens', { tokens: 1500 }, 0],
  ['limits.usd', { usd: 1.5 }, 0],
  ['limits.daily.tokens', { daily: { tokens: 1500 } }, 2],
  ['limits.daily.usd', { daily: { usd: 1.5 } }, 2],
])('%s stops the next call, and keeps the answer that went past it', async ([name, limits, codeOfNextRun]) => {
  const reply = () => lines(answer('Yes', { tokens: 1000, usd: 1 }))
  const { repository } = withStreamingAgent(reply, { stages: questions(3, inSequence), limits })
  const result = await repository.build('q3')
  expect(result).toMatchObject({ ...LIMIT, calls: 2, usage: { quality: 'actual', tokens: 2000, usd: 2 } })
  expect(result.halt.message).toContain(name)
  expect(await repository.build('q3')).toMatchObject({ code: codeOfNextRun, stages: { q2: { cached: true } } })
})

test('a call that runs past the token limit is stopped at its next tool', async () => {
  const spend = (call) => call.tell({ stdout: lines(toolUse('Read', { file_path: 'a' }, 9000)) }).then(hold)
  const { repository } = withStreamingAgent(spend, { limits: { tokens: 5000 } })
  expect(await repository.build('q1')).toMatchObject({ ...LIMIT, usage: { tokens: 9000 } })
})

test('the CLI is told what money is left, a key that bills is warned of, and .env is not loaded (A17)', async () => {
  const config = { stages: questions(2, inSequence), limits: { usd: 3 } }
  const { repository, agent } = withStreamingAgent(() => lines(answer('Yes', { usd: 1 })), config)
  repository.write({ '.env': 'FROM_FILE=1\n' })
  const { output } = await repository.build('q2', { env: { ANTHROPIC_API_KEY: 'a-dummy-key' } })
  const allowances = agent.calls.map(({ args }) => Number(args[args.indexOf('--max-budget-usd') + 1]))
  expect(allowances).toEqual([expect.closeTo(3), expect.closeTo(2)])
  expect(output.match(/ANTHROPIC_API_KEY is set/g)).toHaveLength(1)
  expect(agent.calls[0].env).not.toHaveProperty('FROM_FILE')
})

test('a usd limit on a runtime that reports no cost needs a price, and is then held to', async () => {
  const config = { stages: questions(2, inSequence), limits: { usd: 1 } }
  const { repository, agent, configure } = withCommandAgent(() => 'x'.repeat(4000), config)
  expect(await repository.build('q2')).toMatchObject({ code: 1, error: expect.stringContaining('`price`') })
  expect(agent.count).toBe(0)
  configure({ dev: { price: { input: 0, output: 1000 } } })
  expect(await repository.build('q2')).toMatchObject({ ...LIMIT, calls: 1, usage: { quality: 'estimated', usd: 1 } })
})

test('a damaged ledger halts calls and is left as it is, while cached answers are still served', async () => {
  const { repository, agent } = withCommandAgent(() => 'Yes', { stages: questions(2) })
  await repository.build('q1')
  const [path] = repository.stored('ledger')
  const sound = readFileSync(path, 'utf8')
  for (const damage of ['{"format":1,"id":"cut', 'noise\n', sound.replace(/"tokens":\d+/, '"tokens":-5')]) {
    writeFileSync(path, sound + damage)
    const { code, halt } = await repository.build('q2')
    expect({ code, ...halt }).toMatchObject({
      code: 2,
      reason: 'ledger',
      message: expect.stringContaining(`${path}:3`),
    })
    expect(readFileSync(path, 'utf8')).toBe(sound + damage)
  }
  expect(await repository.build('q1')).toMatchObject({ code: 0 })
  expect(agent.count).toBe(1)
})

test('a ledger that cannot be written halts before the call', async () => {
  const { repository, agent } = withCommandAgent(() => 'Yes')
  repository.write({ '.git/unison/ledger': 'A file where the folder belongs' })
  expect(await repository.build('q1')).toMatchObject({ code: 2, calls: 0, halt: { reason: 'ledger' } })
  expect(agent.count).toBe(0)
})

test('an answer is kept when the ledger breaks during its call', async () => {
  const { repository, agent } = withCommandAgent(undefined, { stages: questions(2, inSequence) })
  agent.handler = () => appendFileSync(repository.stored('ledger')[0], 'noise\n') ?? 'Yes'
  expect(await repository.build('q2')).toMatchObject({ code: 2, calls: 1, halt: { reason: 'ledger', stage: 'q2' } })
  expect(await repository.build('q1')).toMatchObject({ code: 0, calls: 0 })
})

test('a fallback takes over from a provider that is down, and its answer is keyed as its own', async () => {
  const config = { stages: questions(2, inSequence), limits: { retries: 1, backoff: '1ms' } }
  const { repository, agent, configure } = withCommandAgent(() => TRY_AGAIN, config)
  const spare = repository.standIn(() => 'From the spare')
  configure({ dev: { fallback: 'spare' }, agents: { spare: spare.agent } })
  expect(await repository.build('q2')).toMatchObject({ code: 0, calls: 4 })
  expect([agent.count, spare.count]).toEqual([2, 2])
  expect((await repository.unison('runs')).stdout).toMatch(/q1 +dev +2 calls.*\n +q1 +spare +1 call.*\n +q2 +spare/)
  agent.handler = () => 'From the first'
  expect(await repository.build('q1')).toMatchObject({
    calls: 0,
    output: expect.stringContaining('the fallback spare'),
  })
  configure()
  expect(await repository.build('q1')).toMatchObject({ stages: { q1: { outputs: { text: 'From the first' } } } })
})

test('a fallback takes over near a limit, but not after a crash', async () => {
  const config = { stages: questions(2, inSequence), limits: { tokens: 1000 } }
  const { repository, agent, configure } = withStreamingAgent(() => ({ exit: 3 }), config)
  const spare = repository.standIn(() => 'From the spare')
  configure({ dev: { fallback: 'spare' }, agents: { spare: spare.agent } })
  expect(await repository.build('q2')).toMatchObject({ code: 2, calls: 1, halt: { reason: 'crash' } })
  agent.handler = () => lines(answer('Yes', { tokens: 800 }))
  const { callsBy } = await repository.build('q2')
  expect(callsBy.map(({ stage, agent }) => `${stage} ${agent}`)).toEqual(['q1 dev', 'q2 spare'])
})

test("a fallback goes on from the first agent's edits, and is told of them", async () => {
  const cutOff = (call) => call.write({ first: 'half' }) ?? TRY_AGAIN
  const { repository, configure } = withCommandAgent(cutOff, { limits: { retries: 0 } })
  const spare = repository.standIn((call) => call.write({ second: 'half' }))
  configure({ dev: { fallback: 'spare' }, agents: { spare: spare.agent } })
  expect(await repository.build('code')).toMatchObject({ code: 0, change: { files: ['first', 'second'] } })
  expect(spare.calls[0].prompt).toContain('was cut off')
})

test('a call that was killed with its run still counts for the day (A17)', async () => {
  const { repository, agent } = withCommandAgent(hold, { limits: { daily: { calls: 1 } } })
  const run = repository.start('build q1')
  const call = await agent.call(1)
  run.child.kill('SIGKILL')
  await Promise.all([run.done, call.ended])
  expect(await listRuns(repository)).toMatchObject([{ calls: 1, callsBy: [{ stage: 'q1', agent: 'dev' }] }])
  expect(await repository.build('q1')).toMatchObject({ ...LIMIT, calls: 0 })
})
