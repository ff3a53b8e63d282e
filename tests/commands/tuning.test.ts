import { expect, test } from 'vitest'
import { createRepository, hold } from '../rig/index.js'

test('the critical path goes first: by length at first, and then by recorded times', async () => {
  const repository = createRepository()
  const command = repository.standIn()
  const stage = (name, needs = []) => ({ run: `${command.line} ${name}`, needs })
  repository.configure({
    stages: {
      lone: stage('lone'),
      head: stage('head'),
      tail: stage('tail', ['head']),
      all: { needs: ['lone', 'tail'] },
    },
  })
  await repository.build('all -j 1')
  expect(command.calls[0].args).toEqual(['head'])
  const [times] = repository.stored('checkouts').filter((file) => file.endsWith('times.json'))
  const recorded = JSON.parse(repository.at('/').read(times))
  expect(recorded.entries.map(([name]) => name).sort()).toEqual(['head', 'lone', 'tail'])
  repository
    .at('/')
    .write({ [times]: JSON.stringify({ ...recorded, entries: [...recorded.entries, ['lone', 600_000]] }) })
  await repository.build('all -j 1')
  expect(command.calls[3].args).toEqual(['lone'])
})

test('--logs replays what a cached command printed', async () => {
  const repository = createRepository()
  repository.configure({ stages: { test: { run: 'echo $((6 * 7)) passed', cache: true } } })
  await repository.build('test')
  expect((await repository.build('test')).output).not.toContain('42 passed')
  expect(await repository.build('test --logs')).toMatchObject({
    output: expect.stringContaining('test | 42 passed'),
    stages: { test: { cached: true } },
  })
})

test('--profile writes a Chrome trace, with a lane for each command that overlaps', async () => {
  const repository = createRepository()
  const command = repository.standIn(async () => void (await command.call(2)))
  repository.configure({
    stages: { a: { run: `${command.line} a`, cache: true }, b: { run: `${command.line} b`, cache: true } },
  })
  await repository.build('a b -j 2 --profile')
  const spans = JSON.parse(repository.read('.unison/profile.json')).traceEvents.filter(({ cat }) => cat === 'command')
  expect(spans.map(({ tid, ph, dur }) => [tid, ph, dur > 0])).toEqual([
    [1, 'X', true],
    [2, 'X', true],
  ])
  await repository.build('a --profile ../trace.json')
  expect(JSON.parse(repository.outside.read('trace.json')).traceEvents.at(-1)).toMatchObject({
    name: 'a',
    cat: 'cached',
  })
})

test('file sets are in the key, through other sets and cycles, and an edit to one during the run is not cached', async () => {
  const repository = createRepository({ '.gitignore': '*.log\n', 'a/file': 'a', 'b/file': 'b' })
  const command = repository.standIn()
  repository.configure({
    stages: {
      a: { inputs: ['a/**'], skipIgnored: true, needs: ['b'] },
      b: { inputs: ['b/**'], skipIgnored: true, needs: ['a'] },
      test: { run: command.line, inputs: [], needs: ['a'] },
    },
  })
  await repository.build('test')
  repository.write({ 'b/junk.log': '' })
  expect((await repository.build('test')).stages.test.cached).toBe(true)
  repository.write({ 'b/file': 'edited' })
  command.handler = hold
  const run = repository.start('build test')
  const call = await command.call(2)
  repository.write({ 'b/file': 'again' })
  repository.write({ 'b/file': 'edited' })
  call.finish('')
  expect((await run.done).stdout).toMatch(/the files of a changed[\s\S]*was not cached/)
})
