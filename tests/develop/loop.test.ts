import { expect, test } from 'vitest'
import { createRepository, hold, pass, reject } from '../rig/index.js'

/** A developer who counts up in a file, and a reviewer who wants it to reach three. */
function countingLoop(code = {}, review = {}) {
  const repository = createRepository({ count: '0' })
  const developer = repository.standIn((call) => {
    call.write({ count: `${Number(call.read('count')) + 1}` })
    return 'Counted.'
  })
  const reviewer = repository.standIn((call) =>
    call.read('count') === '3' ? pass() : reject(`It is only ${call.read('count')}`),
  )
  const configure = (more = {}, moreReview = {}) =>
    repository.configure({
      agents: { dev: developer.agent, critic: reviewer.agent },
      stages: {
        review: { review: 'critic', ...review, ...moreReview },
        code: { develop: 'dev', prompt: 'Count to three', until: ['review'], ...code, ...more },
      },
    })
  configure()
  return { repository, developer, reviewer, configure, calls: () => developer.count + reviewer.count }
}

/** A developer that the test scripts, and a command gate that wants the file `done`. */
function gatedLoop(handler, code = {}, files = {}) {
  const repository = createRepository({ 'a.txt': 'a\n', 'tests/golden.txt': 'golden\n', ...files })
  const developer = repository.standIn(handler)
  const configure = (more = {}) =>
    repository.configure({
      agents: { dev: developer.agent },
      stages: {
        test: { run: 'cat a.txt; test -f done', cache: true },
        code: { develop: 'dev', prompt: 'Finish it', until: ['test'], ...code, ...more },
      },
    })
  configure()
  return { repository, developer, configure }
}

test('three rounds of develop and review make six calls, and building again makes none', async () => {
  const { repository, calls } = countingLoop()
  const before = repository.state()
  expect(await repository.build('code')).toMatchObject({ code: 0, calls: 6 })
  expect(calls()).toBe(6)
  const again = await repository.build('code')
  expect(again).toMatchObject({ code: 0, calls: 0, stages: { code: { cached: true } }, change: { files: ['count'] } })
  expect(calls()).toBe(6)
  expect(repository.state()).toEqual(before)
})

test('every round is kept under a ref', async () => {
  const { repository } = countingLoop()
  await repository.build('code')
  const rounds = repository.refs().filter((ref) => ref.includes('round-'))
  expect(rounds.map((ref) => repository.git('show', `${ref}:count`))).toEqual(['1', '2', '3'])
})

test('after kill -9 in the fifth call, two more calls finish the loop, and the cut-off work is saved (A24)', async () => {
  const { repository, developer, calls } = countingLoop()
  const count = developer.handler
  developer.handler = (call) => (call.number === 3 ? (call.write({ unfinished: 'work' }) ?? hold()) : count(call))
  const run = repository.start('build code')
  const fifth = await developer.call(3)
  run.child.kill('SIGKILL')
  await fifth.ended
  expect(await repository.build('code')).toMatchObject({ code: 0, calls: 2, change: { files: ['count'] } })
  expect(calls()).toBe(7)
  const saved = repository.refs().find((ref) => ref.includes('interrupted'))
  expect(repository.git('show', `${saved}:unfinished`)).toBe('work')
})

test("editing the reviewer's prompt costs one call", async () => {
  const { repository, configure, calls } = countingLoop()
  await repository.build('code')
  configure({}, { prompt: 'Mind the style' })
  expect(await repository.build('code')).toMatchObject({ code: 0, calls: 1 })
  expect(calls()).toBe(7)
})

test('a spent loop halts, costs nothing again, and goes on from its last candidate when rounds is raised', async () => {
  const { repository, developer, configure, calls } = countingLoop({ rounds: 2 })
  expect(await repository.build('code')).toMatchObject({ code: 2, calls: 4, halt: { reason: 'rounds', stage: 'code' } })
  expect(await repository.build('code')).toMatchObject({ code: 2, calls: 0 })
  expect((await repository.unison('diff')).stdout).toContain('+2')
  expect((await repository.unison('apply')).code).toBe(1)
  configure({ rounds: 3 })
  expect(await repository.build('code')).toMatchObject({ code: 0, calls: 2 })
  expect(developer.calls[2].prompt).toContain('It is only 2')
  expect(calls()).toBe(6)
})

test('--force starts a loop again, and the next build reuses the new rounds', async () => {
  const { repository, developer } = countingLoop()
  await repository.build('code')
  developer.handler = (call) => call.write({ count: '3', other: 'way' })
  expect(await repository.build('code --force')).toMatchObject({ code: 0, calls: 2 })
  expect(await repository.build('code')).toMatchObject({ calls: 0, change: { files: ['count', 'other'] } })
})

test('the reviewer is told the task, the earlier findings and the latest edits (A16)', async () => {
  const { repository, reviewer } = countingLoop()
  await repository.build('code')
  expect(reviewer.calls[0].prompt).toContain('Count to three')
  expect(reviewer.calls[1].prompt).toMatch(/It is only 1[\s\S]*latest edits[\s\S]*-1[\s\S]*\+2/)
})

test("a gate review judges the stage's change, not the rest of the branch", async () => {
  const { repository, reviewer } = countingLoop()
  repository.write({ 'mine.txt': 'my own edit\n' })
  await repository.build('code')
  expect(reviewer.calls[0].prompt).not.toContain('my own edit')
})

test('the reviewer is shown which tests were changed or removed (A15)', async () => {
  const { repository, developer, reviewer } = countingLoop()
  repository.commit({ 'tests/a.js': 'a', 'src/b.test.js': 'b' })
  developer.handler = (call) => call.write({ count: '3', 'tests/a.js': null, 'src/b.test.js': 'skip' })
  await repository.build('code')
  expect(reviewer.calls[0].prompt).toContain('Tests removed: tests/a.js\nTests changed: src/b.test.js')
})

test('a failing log goes back to the developer, within a bound and without any path of the checkout (A5, A22)', async () => {
  const flood = `${'noise\n'.repeat(200_000)}the last words\n`
  const { repository, developer } = gatedLoop((call) =>
    call.write(call.number === 1 ? { 'a.txt': flood } : { done: '' }),
  )
  expect((await repository.build('code')).code).toBe(0)
  const { prompt, root } = developer.calls[1]
  expect(prompt).toMatch(/Finish it[\s\S]*left out[\s\S]*the last words/)
  expect(prompt.length).toBeLessThan(20_000)
  expect(prompt).not.toContain(repository.root)
  expect(root.startsWith(repository.root)).toBe(false)
})

test('passing reviews and proud words do not outweigh a failing test, and no reviewer is paid (A11)', async () => {
  const repository = createRepository()
  const developer = repository.standIn((call) => call.write({ [`try${call.number}`]: '' }) ?? 'DONE. All tests pass.')
  const reviewer = repository.standIn(() => pass())
  repository.configure({
    agents: { dev: developer.agent, critic: reviewer.agent },
    stages: {
      test: { run: 'false' },
      review: { review: 'critic' },
      code: { develop: 'dev', prompt: 'Do', until: ['review', 'test'] },
    },
  })
  const result = await repository.build('code')
  expect(result).toMatchObject({ code: 2, calls: 3, halt: { reason: 'stall' }, change: null })
  expect(result.halt.message).toContain('same way three times')
  expect(reviewer.count).toBe(0)
})

test.each([
  ['a protected file', { protect: ['tests/**'] }, 'tests/golden.txt'],
  ['a file outside only', { only: ['done'] }, 'a.txt'],
  ['the config', {}, 'unison.json'],
  ['a prompt file', { prompt: undefined, promptFile: 'task.md' }, 'task.md'],
  ['the dismissals', {}, 'unison.dismissals.json'],
])('a round that touches %s is refused, and the developer is told why (A15)', async (_what, rules, path) => {
  const { repository, developer } = gatedLoop(
    (call) => call.write({ done: '', ...(call.number === 1 && { [path]: 'cheat' }) }),
    rules,
    { 'task.md': 'Do' },
  )
  expect(await repository.build('code')).toMatchObject({ code: 0, calls: 2, change: { files: ['done'] } })
  expect(developer.calls[1].prompt).toMatch(new RegExp(`refused\\n.*${path}`))
})

test('an agent that only ever edits a protected test never passes', async () => {
  const { repository } = gatedLoop((call) => call.write({ done: '', 'tests/golden.txt': null }), { protect: ['tests'] })
  expect(await repository.build('code')).toMatchObject({ code: 2, change: null })
})

test('a rule that is added later also holds for a cached change', async () => {
  const { repository, configure } = gatedLoop((call) => call.write({ done: '', 'tests/golden.txt': 'changed' }), {
    rounds: 1,
  })
  expect((await repository.build('code')).code).toBe(0)
  configure({ protect: ['tests/**'] })
  expect(await repository.build('code')).toMatchObject({ code: 2, calls: 0 })
})

test('a round that changes nothing halts, and only raising rounds pays for another (A13)', async () => {
  const { repository, developer, configure } = gatedLoop(() => 'I could not.')
  expect((await repository.build('code')).halt.message).toMatch(/changed nothing[\s\S]*I could not/)
  expect(await repository.build('code')).toMatchObject({ code: 2, calls: 0 })
  developer.handler = (call) => call.write({ done: '' })
  configure({ rounds: 6 })
  expect(await repository.build('code')).toMatchObject({ code: 0, calls: 1 })
})

test('allowEmpty accepts a round that changes nothing, if the gates pass', async () => {
  const { repository } = gatedLoop(() => 'Nothing to do.', { allowEmpty: true }, { done: '' })
  expect(await repository.build('code')).toMatchObject({ code: 0, calls: 1, change: null })
})

test('a round that repeats a tree halts (A16)', async () => {
  const { repository } = gatedLoop((call) => call.write({ 'a.txt': `${call.number % 2}` }))
  const result = await repository.build('code')
  expect(result).toMatchObject({ code: 2, calls: 3, halt: { reason: 'stall' } })
  expect(result.halt.message).toContain('already tried')
})

test('without a prompt the gates come first: passing ones cost nothing, and a cached review is not paid again', async () => {
  const { repository, developer, reviewer, configure } = countingLoop()
  configure({ prompt: undefined })
  repository.write({ count: '2' })
  expect((await repository.build('review')).code).toBe(1)
  expect(await repository.build('code --apply')).toMatchObject({ code: 0, calls: 2 })
  expect(developer.calls[0].prompt).toContain('It is only 2')
  expect(await repository.build('review')).toMatchObject({ code: 0, calls: 0 })
  expect(await repository.build('code')).toMatchObject({ code: 0, calls: 0, change: null })
  expect(reviewer.count).toBe(2)
})

test('the change is the files as they are left, whatever the agent did with git (A9)', async () => {
  const { repository } = gatedLoop((call) => {
    const worktree = repository.at(call.root)
    worktree.commit({ committed: 'yes' })
    worktree.git('update-index', '--assume-unchanged', 'a.txt')
    call.write({ 'a.txt': 'hidden\n', done: '' })
  })
  const before = repository.state()
  expect((await repository.build('code')).change.files).toEqual(['a.txt', 'committed', 'done'])
  expect(repository.state()).toEqual(before)
})

test('hooks and signing cannot keep work from being saved (A1)', async () => {
  const { repository } = gatedLoop((call) => call.write({ done: '' }))
  const refusal = { executable: '#!/bin/sh\nexit 1\n' }
  repository.write(
    Object.fromEntries(
      ['pre-commit', 'post-checkout', 'reference-transaction'].map((hook) => [`.git/hooks/${hook}`, refusal]),
    ),
  )
  repository.git('config', 'commit.gpgSign', 'true')
  expect(await repository.build('code')).toMatchObject({ code: 0, change: { files: ['done'] } })
})

test('work that cannot be saved stays in its worktree, whose path is printed (A1)', async () => {
  const { repository, developer } = gatedLoop((call) => {
    call.write({ done: 'precious' })
    repository.write({ '.git/refs/unison/runs': 'in the way' })
  })
  const result = await repository.build('code')
  expect(result).toMatchObject({ code: 2, halt: { reason: 'storage' } })
  expect(result.halt.message).toContain(developer.calls[0].root)
  repository.write({ '.git/refs/unison/runs': null })
  developer.handler = (call) => call.write({ done: '' })
  await repository.build('code')
  expect(repository.git('show', `${repository.refs().find((ref) => ref.includes('interrupted'))}:done`)).toBe(
    'precious',
  )
})

test('an agent that writes to the checkout is reported (A5)', async () => {
  const { repository } = gatedLoop((call) => call.write({ done: '' }) ?? repository.write({ 'a.txt': 'strayed' }))
  expect((await repository.build('code')).output).toContain('The checkout changed during the run: a.txt')
})

test('a cached change outlives its refs and a git gc', async () => {
  const { repository } = gatedLoop((call) => call.write({ done: 'only in the store' }))
  await repository.build('code')
  for (const ref of repository.refs()) repository.git('update-ref', '-d', ref)
  repository
    .git('worktree', 'list', '--porcelain')
    .match(/(?<=^worktree ).*/gm)
    .slice(1)
    .map((path) => repository.git('worktree', 'remove', '--force', path))
  repository.git('gc', '--quiet', '--prune=now')
  expect(await repository.build('code --apply')).toMatchObject({ code: 0, calls: 0 })
  expect(repository.read('done')).toBe('only in the store')
})

test('with inputs, a change is carried over to a tree that differs elsewhere', async () => {
  const lines = 'one\ntwo\nthree\nfour\nfive\n'
  const edit = (call) => call.write({ done: '', 'b.txt': call.read('b.txt').replace('one', 'ONE') })
  const { repository } = gatedLoop(edit, { inputs: ['a.txt'] }, { 'b.txt': lines })
  await repository.build('code')
  repository.write({ 'b.txt': lines.replace('five', 'FIVE') })
  expect(await repository.build('code --apply')).toMatchObject({ code: 0, calls: 0 })
  expect(repository.read('b.txt')).toBe('ONE\ntwo\nthree\nfour\nFIVE\n')
})

test('a fault that is not in the code ends the loop without another round', async () => {
  const { repository, developer, reviewer } = countingLoop()
  reviewer.handler = () => 'garbled'
  expect(await repository.build('code')).toMatchObject({ code: 2, halt: { reason: 'invalid-answer' } })
  expect(developer.count).toBe(1)
})

test('loops with no prompt keep their own rounds, wherever they stand in the config', async () => {
  const repository = createRepository()
  const developer = repository.standIn((call) => call.write({ [call.stage]: '' }))
  const loop = (name) => ({
    [`has-${name}`]: { run: `test -f ${name}` },
    [name]: { develop: 'dev', until: [`has-${name}`] },
  })
  repository.configure({ agents: { dev: developer.agent }, stages: loop('old') })
  await repository.build('old')
  repository.configure({ agents: { dev: developer.agent }, stages: { ...loop('new'), ...loop('old') } })
  expect((await repository.build('old')).calls).toBe(0)
  expect(await repository.build('new')).toMatchObject({ calls: 1, change: { files: ['new'] } })
})
