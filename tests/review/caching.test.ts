import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { pass, reject } from '../rig/index.js'
import { filesIn, reviewedBranch } from './branch.js'

test('commits, staged and unstaged edits and untracked files are reviewed, and git is left as it was (A2, A8)', async () => {
  const { repository, reviewer, review } = reviewedBranch((call) => call.write({ 'README.md': 'Scribbled' }) ?? pass())
  repository.write({ 'README.md': 'Stashed\n' })
  repository.git('stash')
  repository.write({ staged: 'staged\n' })
  repository.git('add', 'staged')
  repository.write({ staged: 'then edited\n', untracked: 'new\n', 'tests/old.test.js': null })
  const hook = { executable: `#!/bin/sh\ntouch ${repository.outside.path('hooked')}\nexit 1\n` }
  for (const name of ['pre-commit', 'post-checkout', 'reference-transaction'])
    repository.write({ [`.git/hooks/${name}`]: hook })
  for (const setting of ['commit.gpgSign', 'user.useConfigOnly', 'diff.noprefix'])
    repository.git('config', setting, 'true')
  repository.git('config', 'color.ui', 'always')
  repository.git('config', 'diff.external', 'false')
  const before = repository.state()
  await review()
  const [call] = reviewer.calls
  expect(filesIn(call)).toEqual(['src/app.js', 'staged', 'tests/old.test.js', 'untracked'])
  expect(call.prompt).toContain('\n+then edited')
  expect(call.prompt).toContain('Tests removed: tests/old.test.js')
  expect(call.env.UNISON_ACCESS).toBe('read')
  expect(call.root.startsWith(repository.root)).toBe(false)
  expect(repository.state()).toEqual(before)
  expect(['hooked', 'home/.gitconfig'].filter((name) => repository.outside.exists(name))).toEqual([])
})

test('building again, after an amend, or from a second worktree makes no call, and `why` names an edit', async () => {
  const { repository, reviewer, review } = reviewedBranch()
  expect(await review()).toMatchObject({ code: 0, calls: 1, stages: { review: { outputs: { verdict: 'pass' } } } })
  expect((await review()).output).toMatch(/The cache saved .* and 1 agent call/)
  repository.git('commit', '--amend', '--message', 'Reworded')
  expect(await review()).toMatchObject({ code: 0, calls: 0 })
  const second = repository.at(repository.outside.path('second'))
  repository.git('worktree', 'add', '-b', 'copy', second.root)
  expect(await second.build('review')).toMatchObject({ code: 0, calls: 0 })
  repository.write({ 'src/app.js': 'edited\n' })
  expect((await repository.unison('why review')).stdout).toBe('review will run:\n  - src/app.js changed\n')
  expect(reviewer.count).toBe(1)
})

test('failing tests stop the run before a reviewer is paid, and a rejection exits 1, also from cache', async () => {
  const stages = { test: { run: 'test -f fixed' } }
  const { repository, reviewer, review } = reviewedBranch(() => reject('It leaks'), { needs: ['test'] }, stages)
  expect(await review()).toMatchObject({ code: 1, calls: 0, stages: { review: { status: 'skipped' } } })
  repository.write({ fixed: '' })
  expect(await review()).toMatchObject({ code: 1, calls: 1 })
  reviewer.handler = () => pass()
  expect(await review()).toMatchObject({ code: 1, calls: 0, output: expect.stringContaining('It leaks') })
  expect(await review('--force')).toMatchObject({ code: 0, calls: 1 })
  expect(await review()).toMatchObject({ code: 0, calls: 0 })
})

test('a garbled, empty, crashed or unable answer exits 2 and is not cached (A12, A13, A25)', async () => {
  const { reviewer, review } = reviewedBranch()
  const replies = [
    ['**PASS**, looks good to me', 'invalid-answer', 2],
    [JSON.stringify(pass()).slice(0, -8), 'invalid-answer', 2],
    ['', 'invalid-answer', 2],
    [{ exit: 1, stdout: JSON.stringify(pass()) }, 'crash', 1],
    [{ verdict: 'unable', summary: 'Reading was denied.', findings: [] }, 'no-verdict', 1],
  ]
  for (const [reply, reason, calls] of replies) {
    reviewer.handler = () => reply
    expect(await review()).toMatchObject({ code: 2, calls, halt: { reason, stage: 'review' } })
  }
})

test('an invalid answer is asked for once more, with its fault and the schema (A12)', async () => {
  const { reviewer, review } = reviewedBranch((call) => {
    const { required } = JSON.parse(readFileSync(call.env.UNISON_SCHEMA, 'utf8'))
    const answer = { ...pass(), summary: required.join(' ') }
    return call.number === 1 ? { ...answer, verdict: 'approved' } : `\`\`\`json\n${JSON.stringify(answer)}\n\`\`\`\n`
  })
  const outputs = { text: 'critic: verdict summary findings' }
  expect(await review()).toMatchObject({ code: 0, calls: 2, stages: { review: { outputs } } })
  expect(reviewer.calls[1].prompt.slice(reviewer.calls[0].prompt.length - 50)).toContain('verdict')
})

test("git's variables, as a hook inherits them, reach no child and harm no index (B25)", async () => {
  const stages = { peek: { run: 'test -z "$GIT_DIR$GIT_INDEX_FILE$GIT_WORK_TREE"' } }
  const { repository, reviewer, review } = reviewedBranch(undefined, { needs: ['peek'] }, stages)
  repository.write({ untracked: 'new\n' })
  const before = repository.state()
  const env = { GIT_DIR: repository.path('.git'), GIT_INDEX_FILE: '.git/index', GIT_WORK_TREE: repository.root }
  expect(await review('', { env })).toMatchObject({ code: 0, calls: 1 })
  expect(Object.keys(reviewer.calls[0].env).filter((name) => name in env)).toEqual([])
  expect(repository.state()).toEqual(before)
})
