import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { hold, pass } from '../rig/index.js'
import { listRuns, withCommandAgent } from './fixtures.js'

const WAITING = 'waiting for another build'

test('eight builds at once run each cached stage once (B21)', async () => {
  const { repository, agent, configure } = withCommandAgent(
    (call) => (call.stage === 'review' ? pass() : (call.write({ work: 'done' }) ?? 'Done')),
    {},
    { '.gitignore': 'out/\n', source: 'text\n' },
  )
  const note = (name) => `echo ${name} >> "$HOME/ran"`
  configure({
    stages: {
      compile: { run: `${note('compile')}; mkdir -p out; cp source out/a`, inputs: ['source'], outputs: ['out/**'] },
      lint: { run: `${note('lint')}; test -f out/a`, needs: ['compile'], cache: true },
      test: { run: `${note('test')}; test -f work`, cache: true },
      review: { review: 'dev', needs: ['test'] },
      code: { develop: 'dev', prompt: 'Edit', needs: ['lint'], until: ['review'] },
    },
  })
  const results = await Promise.all(Array.from({ length: 8 }, () => repository.build('code')))
  for (const { code, output } of results) expect(code, output).toBe(0)
  expect(new Set(results.map(({ change }) => change.tree)).size).toBe(1)
  expect(agent.calls.map(({ stage }) => stage)).toEqual(['code', 'review'])
  expect(repository.outside.read('home/ran')).toBe('compile\nlint\ntest\n')
})

test('a run that waits for a key takes it over when the holder is killed, or leaves on Ctrl-C (B21, A21)', async () => {
  const { repository, agent } = withCommandAgent((call) => (call.number === 1 ? hold() : 'Yes'))
  const holder = repository.start('build q1')
  await agent.call(1)
  const [patient, impatient] = [repository.start('build q1'), repository.start('build q1')]
  await Promise.all([patient.printed(WAITING), impatient.printed(WAITING)])
  impatient.child.kill('SIGINT')
  expect((await impatient.done).code).toBe(130)
  holder.child.kill('SIGKILL')
  expect((await patient.done).code).toBe(0)
  expect(agent.count).toBe(2)
})

test('a live run shows as running and a dead one as interrupted, and looking changes nothing (A21)', async () => {
  const { repository, agent } = withCommandAgent(hold)
  const run = repository.start('build q1')
  await agent.call(1)
  expect(await listRuns(repository)).toMatchObject([{ status: 'running' }])
  run.child.kill('SIGKILL')
  await run.done
  const records = () => repository.stored('runs').map((path) => [path, readFileSync(path, 'utf8')])
  const before = records()
  expect(await listRuns(repository)).toMatchObject([{ status: 'interrupted', next: 'unison build q1' }])
  expect(records()).toEqual(before)
})
