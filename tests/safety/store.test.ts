import { existsSync, readFileSync, rmSync, utimesSync, writeFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { hold } from '../rig/index.js'
import { questions, withCommandAgent } from './fixtures.js'

const cacheOf = async (repository) => JSON.parse((await repository.unison('cache --json')).stdout)

const MAKE = { run: 'mkdir -p out; cp source out/made', inputs: ['source'], outputs: ['out/**'] }
const FILES = { '.gitignore': 'out/\n', source: 'first\n' }

test.for([
  ['results', 'cut short', (path) => writeFileSync(path, readFileSync(path).subarray(0, 100))],
  ['results', 'altered', (path) => writeFileSync(path, readFileSync(path, 'utf8').replace('"stage":"', '"stage":"x'))],
  ['blobs', 'altered', (path) => writeFileSync(path, 'wrong\n')],
  ['blobs', 'missing', (path) => rmSync(path)],
])('%s that are %s are dropped and rebuilt', async ([folder, , damage]) => {
  const config = { stages: { make: MAKE, code: { develop: 'dev', prompt: 'Edit' } }, default: ['make', 'code'] }
  const { repository } = withCommandAgent((call) => call.write({ work: 'done' }), config, FILES)
  const { change } = await repository.build()
  for (const path of repository.stored(folder)) damage(path)
  repository.write({ out: null })
  const mended = await repository.build()
  expect(mended).toMatchObject({ code: 0, calls: 1, change: { tree: change.tree } })
  expect(mended.output).toContain('A cached result of make was damaged')
  expect(repository.read('out/made')).toBe('first\n')
  expect(await repository.build()).toMatchObject({ calls: 0, stages: { make: { cached: true } } })
})

test('damaged records of runs, checkouts and worktrees cost no call', async () => {
  const { repository, agent } = withCommandAgent((call) => call.write({ work: 'done' }) ?? 'Yes')
  await repository.build('code')
  const slot = ['state.json', 'index'].map((name) => agent.calls[0].path(`../${name}`))
  for (const path of [...repository.stored('runs'), ...repository.stored('checkouts'), ...slot])
    writeFileSync(path, '{"x')
  expect((await repository.unison('runs')).code).toBe(0)
  expect(await repository.build('code q1')).toMatchObject({ code: 0, calls: 1, change: { files: ['work'] } })
})

test('a worktree whose index is damaged is made again', async () => {
  const { repository, agent } = withCommandAgent(() => 'Yes', { stages: questions(2) })
  await repository.build('q1')
  agent.calls[0].write({ '../index': 'noise' })
  expect(await repository.build('q2')).toMatchObject({ code: 0, calls: 1 })
})

test('the cap evicts worktrees, logs and outputs by last use, and agent results last (B20)', async () => {
  const large = (name) => ({
    run: `yes ${name} | head -c 100000 > ${name}.out`,
    inputs: ['source'],
    outputs: [`${name}.out`],
  })
  const stages = {
    ...Object.fromEntries(['a', 'b', 'c'].map((name) => [name, large(name)])),
    noisy: { run: 'seq 50000' },
    q1: { ask: 'dev', prompt: 'Well?', inputs: ['source'] },
  }
  const files = { '.gitignore': '*.out\n', source: '', ballast: 'x'.repeat(200_000) }
  const { repository, agent } = withCommandAgent(() => 'Yes', { stages, limits: { cache: '290kB' } }, files)
  for (const target of ['q1', 'noisy', 'a', 'b', 'a', 'c']) expect((await repository.build(target)).code).toBe(0)
  expect((await cacheOf(repository)).bytes).toBeLessThan(290_000)
  expect(existsSync(agent.calls[0].root)).toBe(false)
  expect(repository.git('worktree', 'list')).not.toContain('\n')
  const { stages: plan, output } = await repository.build('q1 a b c --dry-run')
  expect(
    Object.keys(plan)
      .filter((name) => plan[name].status === 'hit')
      .sort(),
    output,
  ).toEqual(['a', 'c', 'q1'])
})

test("agent results are not evicted to make room for a live run's worktree (B20)", async () => {
  const { repository, agent } = withCommandAgent((call) => (call.stage === 'code' ? hold() : 'Yes'))
  await repository.build('q1')
  for (const path of repository.stored('results')) utimesSync(path, 1e9, 1e9)
  repository.start('build code')
  const call = await agent.call(2)
  call.write({ ballast: 'x'.repeat(200_000) })
  await repository.unison('cache prune --size 100kB --older-than 100y')
  expect(await repository.build('q1')).toMatchObject({ code: 0, calls: 0 })
})

test('cache prune --all takes nothing from a live run, and everything once it has ended (B20)', async () => {
  const stages = {
    ...questions(1),
    make: MAKE,
    test: { run: 'test -f out/made && test -f work', needs: ['make'] },
    code: { develop: 'dev', prompt: '{{q1.text}}', needs: ['make'], until: ['test'] },
  }
  const { repository, agent } = withCommandAgent((call) => (call.stage === 'code' ? hold() : 'Yes'), { stages }, FILES)
  await repository.build('q1 make')
  const live = repository.build('code')
  const call = await agent.call(2)
  call.write({ work: 'done' })
  expect((await repository.unison('cache prune --all')).code).toBe(0)
  repository.git('gc', '--quiet', '--prune=now')
  call.finish('Done')
  expect(await live).toMatchObject({ code: 0, change: { files: ['work'] } })
  expect(await repository.build('code')).toMatchObject({ code: 0, calls: 0 })
  await repository.unison('cache prune')
  expect(repository.refs()).not.toEqual([])
  await repository.unison('cache prune --all')
  expect(await cacheOf(repository)).toMatchObject({ bytes: 0 })
  expect(repository.git('for-each-ref', 'refs/unison')).toBe('')
})

test("pruning saves a killed run's work before it removes the worktree (B20)", async () => {
  const { repository, agent } = withCommandAgent((call) => call.write({ half: 'done' }) ?? hold())
  const run = repository.start('build code')
  const call = await agent.call(1)
  run.child.kill('SIGKILL')
  await Promise.all([run.done, call.ended])
  await repository.unison('cache prune --size 0B')
  expect(existsSync(call.root)).toBe(false)
  expect(repository.git('show', `${repository.refs()[0]}:half`)).toBe('done')
})
