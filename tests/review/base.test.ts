import { expect, test } from 'vitest'
import { createRepository, pass } from '../rig/index.js'
import { filesIn, reviewedBranch } from './branch.js'

function cloneOf(repository, ...flags) {
  const clone = repository.at(repository.outside.path('clone'))
  repository.git('clone', '--quiet', ...flags, `file://${repository.root}`, clone.root)
  return clone
}

test('the base is the merge-base with the default branch, or with what --base or GITHUB_BASE_REF names', async () => {
  const { repository, reviewer, review } = reviewedBranch()
  repository.git('switch', 'main')
  repository.commit({ 'moved-on': 'main\n' })
  repository.git('switch', '--create', 'stacked', 'feature')
  repository.commit({ second: 'second\n' })
  expect((await review()).stages.review.message).toContain('2 files against main')
  await review('--base feature')
  expect(await review('', { env: { GITHUB_BASE_REF: 'feature' } })).toMatchObject({ code: 0, calls: 0 })
  await review('--at feature')
  expect(reviewer.calls.map(filesIn)).toEqual([['second', 'src/app.js'], ['second'], ['src/app.js']])
})

test('on the default branch the base is its upstream, or else HEAD, and an empty diff costs no call', async () => {
  const { repository, reviewer, review, configure } = reviewedBranch()
  repository.git('switch', 'main')
  configure({ blockOn: 'low' })
  const empty = await review()
  expect(empty).toMatchObject({ code: 0, calls: 0 })
  expect(empty.stages.review.message).toBe('nothing to review against HEAD; not reviewed: unison.json')
  const clone = cloneOf(repository)
  clone.commit({ unpushed: 'new\n' })
  expect((await clone.build('review')).stages.review.message).toContain('against origin/main')
  expect(reviewer.calls.map(filesIn)).toEqual([['unpushed']])
})

test('in a shallow clone commands run, and a review gives a fetch command that works (B25)', async () => {
  const { repository } = reviewedBranch(undefined, {}, { test: { run: 'true', cache: true } })
  repository.git('switch', 'main')
  const clone = cloneOf(repository, '--depth=1', '--branch=feature')
  expect((await clone.build('test')).code).toBe(0)
  const { code, calls, next } = await clone.build('review')
  expect({ code, calls, next }).toEqual({ code: 1, calls: 0, next: expect.stringMatching(/^git fetch --unshallow/) })
  clone.git(...next.replaceAll("'", '').split(' ').slice(1))
  for (const words of ['review', 'review --base main'])
    expect((await clone.build(words)).stages.review.message).toContain('1 file against origin/main')
})

test('a misspelt --base gets a suggestion, before any command runs', async () => {
  const { repository, review } = reviewedBranch(undefined, { needs: ['test'] }, { test: { run: 'touch ran' } })
  expect(await review('--base mian')).toMatchObject({
    code: 1,
    output: expect.stringContaining('Did you mean "main"?'),
  })
  expect(repository.exists('ran')).toBe(false)
})

test('with no config and no commit, `build review` reviews all files with the first CLI installed', async () => {
  const repository = createRepository({ 'app.js': 'new\n' }, { isUnborn: true })
  const missing = await repository.build('review')
  expect(missing).toMatchObject({ code: 1, calls: 0, next: expect.stringContaining('npm install') })
  const events = [
    { type: 'item.completed', item: { id: '1', type: 'agent_message', text: JSON.stringify(pass()) } },
    { type: 'turn.completed', usage: { input_tokens: 10, cached_input_tokens: 0, output_tokens: 5 } },
  ]
  const codex = repository.standIn(() => events.map((event) => `${JSON.stringify(event)}\n`).join(''))
  repository.outside.write({ 'bin/codex': { executable: `#!/bin/sh\nUNISON_ACCESS=read exec ${codex.line}\n` } })
  const env = { PATH: `${repository.outside.path('bin')}:${repository.env.PATH}` }
  expect(await repository.build('review', { env })).toMatchObject({ code: 0, calls: 1, usage: { tokens: 15 } })
  expect(filesIn(codex.calls[0])).toEqual(['app.js'])
})
