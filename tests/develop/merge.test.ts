import { expect, test } from 'vitest'
import { createRepository, hold, pass, reject } from '../rig/index.js'

/** Features whose developer writes the files that `edits` gives for its stage. */
function features(edits, stages = {}, { gate = 'true', files = {}, until = ['test'] } = {}) {
  const repository = createRepository({ 'shared.txt': 'one\n', ...files })
  const developer = repository.standIn((call) => call.write(edits[call.stage]))
  const [resolver, reviewer] = [repository.standIn(), repository.standIn(() => pass())]
  const develop = (name) => [name, { develop: 'dev', prompt: `Build ${name}`, until }]
  repository.configure({
    agents: { dev: developer.agent, merger: resolver.agent, critic: reviewer.agent },
    stages: {
      test: { run: gate, cache: true },
      review: { review: 'critic' },
      ...Object.fromEntries(Object.keys(edits).map(develop)),
      ship: { needs: Object.keys(edits) },
      ...stages,
    },
  })
  return { repository, developer, resolver, reviewer }
}

const sameLine = { a: { 'shared.txt': 'from a\n' }, b: { 'shared.txt': 'from b\n' } }
const notBoth = { gate: '! (test -f a && test -f b)' }

test('four independent features run at once, in worktrees of their own, and all land, even with -j 1 (B24)', async () => {
  const { repository, developer } = features({ a: {}, b: {}, c: {}, d: {} })
  developer.handler = async (call) => {
    await developer.call(4)
    call.write({ [call.stage]: call.stage })
  }
  expect(await repository.build('ship -j 1 --apply')).toMatchObject({ code: 0, calls: 4 })
  expect(new Set(developer.calls.map(({ root }) => root)).size).toBe(4)
  expect(['a', 'b', 'c', 'd'].map((name) => repository.read(name))).toEqual(['a', 'b', 'c', 'd'])
})

test.each(['ship', 'a b'])('features that break the tests only together do not pass as %s (A14)', async (targets) => {
  const { repository } = features({ a: { a: '' }, b: { b: '' } }, {}, notBoth)
  const result = await repository.build(targets)
  expect(result).toMatchObject({
    code: 1,
    change: null,
    stages: { a: { status: 'passed' }, test: { status: 'failed' } },
  })
  expect(result.output).toContain('test fails with a, b together')
  expect((await repository.unison('apply')).code).toBe(1)
})

test("a later change that breaks an earlier one's gate does not pass (A14)", async () => {
  const later = { b: { develop: 'dev', prompt: 'Build b', needs: ['a'] } }
  const { repository } = features({ a: { a: '' }, b: { b: '' } }, later, notBoth)
  expect(await repository.build('b')).toMatchObject({ code: 1, change: null })
})

test('a stage starts from the snapshot with the changes upstream of it, and no others (A3)', async () => {
  const later = { c: { develop: 'dev', prompt: 'Build c', needs: ['a'] } }
  const { repository, developer } = features({ a: {}, b: {}, c: {} }, later)
  repository.write({ uncommitted: '' })
  const seen = {}
  developer.handler = (call) => {
    seen[call.stage] = ['a', 'b', 'uncommitted'].filter((name) => call.exists(name))
    call.write({ [call.stage]: '' })
  }
  expect((await repository.build('ship')).change.files).toEqual(['a', 'b', 'c'])
  expect(seen).toEqual({ a: ['uncommitted'], b: ['uncommitted'], c: ['a', 'uncommitted'] })
})

test('a command after a change runs once, on the merge of all the targets, and not in the checkout', async () => {
  const { repository } = features({ a: { a: '' }, b: { b: '' } })
  const deploy = repository.standIn((call) => ({ exit: call.exists('a') && call.exists('b') ? 0 : 1 }))
  const config = JSON.parse(repository.read('unison.json'))
  repository.configure({ ...config, stages: { ...config.stages, deploy: { run: deploy.line, needs: ['a'] } } })
  expect((await repository.build('deploy b')).code).toBe(0)
  expect(deploy.count).toBe(1)
  expect(repository.exists('a')).toBe(false)
})

test('edits to the same line halt, name the file, and keep both changes (A4)', async () => {
  const { repository } = features(sameLine)
  expect(await repository.build('ship')).toMatchObject({ code: 2, halt: { reason: 'conflict', files: ['shared.txt'] } })
  const kept = repository.refs().map((ref) => repository.git('show', `${ref}:shared.txt`))
  expect(new Set(kept)).toEqual(new Set(['from a', 'from b']))
  expect((await repository.unison('diff')).stdout).toMatch(/\+from a[\s\S]*\+from b/)
  expect((await repository.unison('diff b')).stdout).not.toContain('from a')
  expect(await repository.build('ship')).toMatchObject({ code: 2, calls: 0 })
})

test('stages and their changes are listed by needs and names, whichever finished first', async () => {
  const after = { ask: 'critic', prompt: 'Look', needs: ['b'] }
  const { repository, developer, reviewer } = features(sameLine, { after }, { until: [] })
  developer.handler = async (call) => {
    if (call.stage === 'a') await reviewer.call(1)
    call.write(sameLine[call.stage])
  }
  const { stages } = await repository.build('ship after')
  expect(Object.keys(stages)).toEqual(['a', 'b', 'after', 'ship', 'ship/merge'])
  expect((await repository.unison('diff')).stdout).toMatch(/\+from a[\s\S]*\+from b/)
})

test('a rename and an edit of the same file merge', async () => {
  const text = 'one\ntwo\nthree\nfour\nfive\nsix\n'
  const edits = { a: { 'old.txt': null, 'new.txt': text }, b: { 'old.txt': `${text}seven\n` } }
  const { repository } = features(edits, {}, { files: { 'old.txt': text } })
  expect((await repository.build('ship --apply')).code).toBe(0)
  expect([repository.exists('old.txt'), repository.read('new.txt')]).toEqual([false, `${text}seven\n`])
})

test('resolve has an agent settle a conflict, reviews the result, and is not paid again after an amend', async () => {
  const ship = {
    ship: { needs: ['a', 'b'], resolve: 'merger' },
    after: { run: 'grep both shared.txt', needs: ['ship'] },
  }
  const { repository, resolver, reviewer } = features(sameLine, ship, { until: ['test', 'review'] })
  resolver.handler = (call) => call.write(call.number === 1 ? { note: 'markers left' } : { 'shared.txt': 'both\n' })
  expect(await repository.build('after')).toMatchObject({ code: 0, calls: 7 })
  expect(resolver.calls[0].prompt).toMatch(/shared\.txt[\s\S]*Build a[\s\S]*Build b/)
  expect(resolver.calls[1].prompt).toContain('Conflict markers are left in shared.txt')
  expect(reviewer.calls[2].prompt).toContain('+both')
  repository.git('commit', '--amend', '--quiet', '--message', 'Amended')
  expect(await repository.build('after --apply')).toMatchObject({ code: 0, calls: 0 })
  expect(repository.read('shared.txt')).toBe('both\n')
})

test('a resolution that the reviewer rejects is not a pass', async () => {
  const { repository, resolver, reviewer } = features(
    sameLine,
    { ship: { needs: ['a', 'b'], resolve: 'merger' } },
    { until: ['review'] },
  )
  resolver.handler = (call) => call.write({ 'shared.txt': 'neither\n' })
  reviewer.handler = (call) => (call.read('shared.txt') === 'neither\n' ? reject('Both are lost') : pass())
  expect(await repository.build('ship')).toMatchObject({ code: 2, change: null, halt: { reason: 'conflict' } })
})

test('--skip-failed offers the changes that passed, and the run still does not pass', async () => {
  const { repository } = features({ a: { a: '' }, b: { b: '' }, bad: { bad: '' } }, {}, { gate: '! test -f bad' })
  expect(await repository.build('ship -k')).toMatchObject({ code: 2, change: null })
  expect(await repository.build('ship --skip-failed')).toMatchObject({
    code: 2,
    calls: 0,
    change: { files: ['a', 'b'] },
  })
  expect((await repository.unison('apply')).code).toBe(0)
  expect(['a', 'b', 'bad'].map((name) => repository.exists(name))).toEqual([true, true, false])
})

test('a call in flight is finished and kept when a sibling halts', async () => {
  const { repository, developer } = features({ a: {}, b: {} }, {}, { until: [] })
  developer.handler = async (call) => {
    await developer.call(2)
    return call.stage === 'a' ? { exit: 1 } : hold()
  }
  const run = repository.start('build ship')
  await run.printed('halted')
  const slow = developer.calls.find(({ stage }) => stage === 'b')
  slow.finish(slow.write({ b: '' }))
  expect((await run.done).code).toBe(2)
  expect(await repository.build('b')).toMatchObject({ code: 0, calls: 0 })
})

test('a resolver that stalled is asked again after the command that its halt gives', async () => {
  const { repository, resolver } = features(sameLine, { ship: { needs: ['a', 'b'], resolve: 'merger' } })
  expect((await repository.build('ship')).next).toBe("unison cache evict 'ship/resolve b'")
  await repository.unison(['cache', 'evict', 'ship/resolve b'])
  resolver.handler = (call) => call.write({ 'shared.txt': 'both\n' })
  expect(await repository.build('ship')).toMatchObject({ code: 0, calls: 1 })
})

test('--skip-failed offers a change that passed upstream of one that failed', async () => {
  const later = { bad: { develop: 'dev', prompt: 'Build bad', needs: ['a'], until: ['test'] } }
  const { repository } = features({ a: { a: '' }, bad: { bad: '' } }, later, { gate: '! test -f bad' })
  expect(await repository.build('bad --skip-failed')).toMatchObject({ code: 2, change: { files: ['a'] } })
})

test('files that are regenerated after a change are offered with it, and a check beside it is said not to have seen it', async () => {
  const stages = {
    generate: { run: 'cp shared.txt copy.txt', outputs: ['copy.txt'] },
    same: { run: 'grep new copy.txt', needs: ['generate', 'a'] },
  }
  const { repository } = features({ a: { 'shared.txt': 'new\n' } }, stages, { files: { 'copy.txt': 'one\n' } })
  const result = await repository.build('same test')
  expect(result).toMatchObject({ code: 0, change: { files: ['copy.txt', 'shared.txt'] } })
  expect(result.output).toContain('test checked the checkout, without the change')
})
