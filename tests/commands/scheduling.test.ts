import { expect, test } from 'vitest'
import { createRepository, hold } from '../rig/index.js'

const statuses = ({ stages }) => Object.fromEntries(Object.entries(stages).map(([name, { status }]) => [name, status]))

/** It fails if another command that uses it is running. */
const ALONE = 'mkdir busy && node -e "" && rmdir busy'

test('independent stages overlap, and a shared need runs once, before both', async () => {
  const repository = createRepository()
  const [base, side, top] = [repository.standIn(), repository.standIn(hold), repository.standIn()]
  repository.configure({
    default: ['top'],
    stages: {
      base: { run: base.line },
      left: { run: side.line, needs: ['base'] },
      right: { run: side.argv, needs: ['base'] },
      top: { run: top.line, needs: ['left', 'right'] },
    },
  })
  const run = repository.build('-j 2')
  await side.call(2)
  expect([base.count, top.count]).toEqual([1, 0])
  for (const call of side.calls) call.finish('')
  expect((await run).code).toBe(0)
  expect([base.count, side.count, top.count]).toEqual([1, 2, 1])
})

test('-j 1 runs one command at a time through nested groups, and a lock does so at any -j', async () => {
  const repository = createRepository()
  const configure = (stage) =>
    repository.configure({
      stages: { a: stage, b: stage, c: stage, inner: { needs: ['a', 'b'] }, all: { needs: ['inner', 'c'] } },
    })
  configure({ run: ALONE })
  expect((await repository.build('all -j 1')).code).toBe(0)
  configure({ run: ALONE, lock: 'database' })
  expect((await repository.build('all -j 8')).code).toBe(0)
})

test('after a failure running commands finish and no new one starts, unless -k is given', async () => {
  const repository = createRepository()
  const slow = repository.standIn(hold)
  const broken = repository.standIn(() => slow.call(1).then(() => ({ exit: 3, stderr: 'It broke.\n' })))
  repository.configure({
    stages: {
      broken: { run: broken.line, cache: true },
      blocked: { run: 'true', needs: ['broken'] },
      slow: { run: slow.line, cache: true },
      later: { run: 'true', needs: ['slow'] },
    },
  })
  const run = repository.start('build blocked later -j 2 --json')
  await run.printed('failed in')
  slow.calls[0].finish('')
  const { code, stdout, stderr } = await run.done
  expect(code).toBe(1)
  expect(statuses(JSON.parse(stdout))).toEqual({
    broken: 'failed',
    blocked: 'skipped',
    slow: 'passed',
    later: 'skipped',
  })
  expect(stderr).toContain('broken | It broke.')
  expect(stderr).toMatch(/\nNext: unison .*\n$/)
  expect(statuses(await repository.build('blocked later -k'))).toMatchObject({ blocked: 'skipped', later: 'passed' })
  expect([broken.count, slow.count]).toEqual([2, 1])
})

test('a command that exits 0 after Ctrl-C is not cached (B17)', async () => {
  const repository = createRepository()
  const command = repository.standIn(hold)
  repository.configure({ stages: { work: { run: command.argv, cache: true } } })
  const run = repository.start('build work')
  const call = await command.call(1)
  for (const trap of ['SIGINT', 'SIGTERM']) await call.tell({ trap })
  const trapped = call.trapped()
  run.child.kill('SIGINT')
  await trapped
  call.finish('')
  expect((await run.done).code).toBe(130)
  command.handler = () => ''
  expect((await repository.build('work')).stages.work).toMatchObject({ status: 'passed', cached: false })
})

test("--force runs the named targets and a named group's needs again, and nothing further up", async () => {
  const repository = createRepository()
  const stage = (needs) => ({ run: 'true', cache: true, needs })
  repository.configure({ stages: { base: stage([]), test: stage(['base']), check: { needs: ['test'] } } })
  await repository.build('check')
  for (const target of ['test', 'check'])
    expect((await repository.build(`${target} --force`)).stages).toMatchObject({
      base: { cached: true },
      test: { cached: false, reason: expect.stringContaining('force') },
    })
})

test('a dry run says hit, will run or depends, and writes nothing (B22)', async () => {
  const repository = createRepository({ a: 'a', b: 'b' })
  const adviser = repository.standIn(() => 'Fine.')
  repository.configure({
    agents: { adviser: adviser.agent },
    stages: {
      steady: { run: 'cp a a.out', inputs: ['a'], outputs: ['a.out'] },
      edited: { run: 'cp b b.out', inputs: ['b'], outputs: ['b.out'] },
      behind: { run: 'true', inputs: ['a'], needs: ['edited'] },
      advice: { ask: 'adviser', prompt: 'Well?' },
    },
  })
  await repository.build('steady behind')
  repository.write({ b: 'new', 'a.out': null })
  const stored = () => [repository.state(), repository.stored('results'), repository.stored('runs'), repository.refs()]
  const before = stored()
  const plan = await repository.build('steady behind advice --dry-run')
  expect(statuses(plan)).toEqual({ steady: 'hit', edited: 'will-run', behind: 'depends', advice: 'will-run' })
  expect(plan).toMatchObject({ code: 0, mostCalls: 2, stages: { edited: { reason: 'b changed' } } })
  expect(stored()).toEqual(before)
  expect(adviser.count).toBe(0)
  expect((await repository.build('edited')).stages.edited.cached).toBe(false)
})

test('words after -- reach only the named commands, unsplit, and are part of the key', async () => {
  const repository = createRepository()
  const [need, target] = [repository.standIn(), repository.standIn()]
  repository.configure({
    stages: { need: { run: need.line, cache: true }, test: { run: target.line, needs: ['need'], cache: true } },
  })
  const args = ['--grep', "it's $(two) words", '--json', '']
  const { stdout } = await repository.unison(['build', 'test', '--', ...args])
  expect(stdout).toContain('Passed in')
  await repository.build('test')
  expect(target.calls.map((call) => call.args)).toEqual([args, []])
  expect(need.calls.map((call) => call.args)).toEqual([[]])
})

test('--at builds a commit, or the snapshot of a run, away from the checkout', async () => {
  const repository = createRepository({ version: 'first' })
  repository.configure({
    agents: { adviser: { runtime: 'command', command: ['cat', 'version'] } },
    stages: { show: { run: 'cat version; touch litter' }, advice: { ask: 'adviser', prompt: 'Which?' } },
  })
  repository.commit({ version: 'second' })
  repository.write({ version: 'uncommitted' })
  const { run } = await repository.build('advice')
  repository.write({ version: 'later' })
  const before = repository.state()
  expect((await repository.build('show --at HEAD~1')).output).toContain('show | first')
  expect(await repository.build(`show advice --at ${run}`)).toMatchObject({
    calls: 0,
    output: expect.stringContaining('show | uncommitted'),
  })
  expect(await repository.build('show --at nowhere')).toMatchObject({
    code: 1,
    output: expect.stringContaining('nowhere'),
  })
  expect(repository.state()).toEqual(before)
})
