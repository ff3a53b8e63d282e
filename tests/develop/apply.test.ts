import { execFileSync } from 'node:child_process'
import { readFileSync, readlinkSync, statSync } from 'node:fs'
import { expect, test } from 'vitest'
import { createRepository, pass } from '../rig/index.js'

const LINES = 'one\ntwo\nthree\nfour\nfive\n'

/** plan, then code, gated by a test and a review. `meanwhile` is what the user does during the call. */
function task(edits = { 'a.txt': LINES.replace('one', 'ONE'), 'new.txt': 'new' }, meanwhile = {}, files = {}) {
  const repository = createRepository({ '.gitignore': 'ignored*\n', 'a.txt': LINES, 'b.txt': LINES, ...files })
  const planner = repository.standIn((call) => `Plan ${call.number}`)
  const developer = repository.standIn((call) => call.write(edits) ?? repository.write(meanwhile) ?? 'Did it.')
  const reviewer = repository.standIn(() => pass())
  repository.configure({
    params: { task: { default: 'Shout' } },
    agents: { planner: planner.agent, dev: developer.agent, critic: reviewer.agent },
    stages: {
      test: { run: '! test -f breaks', cache: true },
      review: { review: 'critic', needs: ['test'] },
      plan: { ask: 'planner', prompt: 'Plan {{params.task}}' },
      code: { develop: 'dev', prompt: '{{plan.text}}', until: ['review'] },
      final: { review: 'critic', prompt: 'All of it', needs: ['code'] },
    },
  })
  repository.commit()
  repository.git('config', 'user.name', 'Owner')
  repository.git('config', 'user.email', 'owner@example.com')
  return repository
}

test('after apply the same build makes no call, with a plan upstream; another task or --force does', async () => {
  const repository = task()
  expect(await repository.build('final')).toMatchObject({ code: 0, calls: 4 })
  const { index } = repository.state()
  const applied = await repository.unison('apply')
  expect([applied.code, applied.stdout]).toEqual([0, 'Applied 2 files to the checkout: a.txt, new.txt.\n'])
  expect(repository.state()).toMatchObject({ index, status: ' M a.txt\n?? new.txt' })
  expect(await repository.build('final')).toMatchObject({ code: 0, calls: 0, change: null })
  repository.commit()
  expect(await repository.build('code')).toMatchObject({ code: 0, calls: 0 })
  expect((await repository.build('plan -p task=Whisper')).calls).toBe(1)
  expect((await repository.build('plan --force')).calls).toBe(1)
})

test("apply keeps the user's edits from during the run, says that the result is untested, and the gates then run on it (A4)", async () => {
  const repository = task(undefined, { 'a.txt': LINES.replace('five', 'FIVE'), breaks: '' })
  await repository.build('code')
  const { code, stdout } = await repository.unison('apply')
  expect([code, stdout]).toEqual([
    0,
    expect.stringContaining('not the tree that was tested: it differs in a.txt, breaks'),
  ])
  expect(repository.read('a.txt')).toBe('ONE\ntwo\nthree\nfour\nFIVE\n')
  expect(await repository.build('code')).toMatchObject({ code: 1, calls: 0 })
})

test('a verdict on the whole branch is not carried over to a tree with other edits', async () => {
  const repository = task(undefined, { 'b.txt': 'unreviewed' })
  await repository.build('final --apply')
  expect(await repository.build('final')).toMatchObject({ code: 0, calls: 1, stages: { final: { cached: false } } })
})

test('on a conflict apply changes nothing, and --branch still gives the change (A4)', async () => {
  const repository = task(undefined, { 'a.txt': LINES.replace('one', 'uno') })
  await repository.build('code')
  const before = repository.state()
  const { code, stdout } = await repository.unison('apply')
  expect([code, stdout]).toEqual([2, expect.stringContaining('a.txt')])
  expect(repository.state()).toEqual(before)
  expect((await repository.unison('apply --branch feature')).code).toBe(0)
  expect(repository.git('log', '-1', '--format=%an', '--name-only', 'feature')).toBe('Owner\n\na.txt\nnew.txt')
  expect({ ...repository.state(), refs: before.refs }).toEqual(before)
  expect((await repository.unison('apply --branch feature')).stderr).toContain('already exists')
})

test('renames, deletions, binary files, links, exec bits and odd names survive the cache, diff, apply and undo', async () => {
  const binary = Buffer.from([0, 255, 13, 10, 200])
  const edits = {
    'a.txt': null,
    'moved/a "é".txt': LINES,
    'b.txt': { executable: LINES },
    folder: null,
    'image.bin': binary,
    link: { link: 'nowhere' },
    file: null,
    'file/inside': 'now a folder',
  }
  const repository = task(edits, {}, { 'folder/gone': 'x', file: 'a file' })
  const before = repository.state()
  await repository.build('code')
  expect((await repository.build('code')).calls).toBe(0)
  const patch = (await repository.unison('diff')).stdout
  execFileSync('git', ['apply', '--check'], { cwd: repository.root, input: patch, env: repository.env })
  expect((await repository.unison('apply')).code).toBe(0)
  expect(['a.txt', 'folder'].some((name) => repository.exists(name))).toBe(false)
  expect([repository.read('moved/a "é".txt'), repository.read('file/inside')]).toEqual([LINES, 'now a folder'])
  expect([readFileSync(repository.path('image.bin')), readlinkSync(repository.path('link'))]).toEqual([
    binary,
    'nowhere',
  ])
  expect(statSync(repository.path('b.txt')).mode & 0o100).toBe(0o100)
  expect((await repository.unison('apply --undo')).code).toBe(0)
  expect(repository.state()).toEqual(before)
})

test('--undo keeps edits made since, and refuses to lose one', async () => {
  const repository = task()
  await repository.build('code --apply')
  repository.write({ 'new.txt': 'edited since' })
  expect((await repository.unison('apply --undo')).code).toBe(2)
  repository.write({ 'new.txt': 'new', 'a.txt': 'ONE\ntwo\nthree\nfour\nFIVE\n' })
  expect((await repository.unison('apply --undo')).code).toBe(0)
  expect([repository.read('a.txt'), repository.exists('new.txt')]).toEqual([LINES.replace('five', 'FIVE'), false])
  expect((await repository.unison('apply --undo')).stderr).toContain('nothing to undo')
})

test("--commit commits the change alone, with the user's identity and hooks, and --undo takes it back", async () => {
  const repository = task()
  repository.write({ '.git/hooks/commit-msg': { executable: '#!/bin/sh\necho Hooked >> "$1"\n' }, 'b.txt': 'staged' })
  repository.git('add', 'b.txt')
  repository.write({ 'a.txt': LINES, loose: '' })
  const { status, refs } = repository.state()
  await repository.build('code')
  expect((await repository.unison('apply --commit')).code).toBe(0)
  expect(repository.git('log', '-1', '--format=%an%n%B', '--name-only')).toMatch(
    /^Owner\nApply code[\s\S]*Hooked\s+a.txt\nnew.txt$/,
  )
  expect(repository.state().status).toBe(status)
  expect((await repository.unison('apply --undo')).code).toBe(0)
  expect(repository.state()).toMatchObject({ status, refs })
})

test('a hook that silently refuses the commit leaves everything as it was', async () => {
  const repository = task()
  repository.write({ '.git/hooks/pre-commit': { executable: '#!/bin/sh\nexit 1\n' } })
  await repository.build('code')
  const before = repository.state()
  expect(await repository.unison('apply --commit')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('git commit failed'),
  })
  expect(repository.state()).toEqual(before)
})

test('apply never overwrites an ignored file', async () => {
  const repository = task({ '.gitignore': '', 'ignored.txt': 'theirs' })
  repository.write({ 'ignored.txt': 'mine' })
  await repository.build('code')
  expect(await repository.unison('apply')).toMatchObject({ code: 1, stderr: expect.stringContaining('ignored.txt') })
  expect([repository.read('ignored.txt'), repository.read('.gitignore')]).toEqual(['mine', 'ignored*\n'])
})

test('apply points out secret-looking and very large new files (A10)', async () => {
  const repository = task({
    'deploy.pem': 'x',
    'notes.txt': `ghp_${'a1'.repeat(18)}`,
    'dump.bin': Buffer.alloc(6_000_000),
    'plain.txt': '',
  })
  await repository.build('code')
  const notes = (await repository.unison('apply')).stdout.split('\n').filter((line) => line.startsWith('note:'))
  expect(notes).toEqual([
    'note: The new file deploy.pem looks like a secret.',
    'note: The new file dump.bin is large: 6 MB.',
    'note: The new file notes.txt looks like a secret.',
  ])
})

test('a review of the tree before the change says nothing of the tree after it', async () => {
  const repository = task()
  repository.write({ 'b.txt': 'mine' })
  expect((await repository.build('review code --apply')).code).toBe(0)
  expect(await repository.build('review')).toMatchObject({ code: 0, calls: 1 })
})

test('a loop with no task checks an untested tree again, with its review', async () => {
  const repository = task({ breaks: null }, { 'b.txt': 'unreviewed' }, { breaks: '' })
  const config = JSON.parse(repository.read('unison.json'))
  repository.configure({ ...config, stages: { ...config.stages, fix: { develop: 'dev', until: ['review'] } } })
  await repository.build('fix --apply')
  expect(await repository.build('fix')).toMatchObject({ code: 0, calls: 1, stages: { review: { cached: false } } })
})

test('the receipt holds when the change has a file that git ignores', async () => {
  const repository = task()
  repository.write({
    'unison.json': repository.read('unison.json').replace('"ask":', '"file": "ignored-plan.md", "ask":'),
  })
  await repository.build('code --apply')
  expect(repository.read('ignored-plan.md')).toBe('Plan 1\n')
  expect(await repository.build('code')).toMatchObject({ code: 0, calls: 0 })
})

test('a gate that is added after apply is built, and the task is not done again', async () => {
  const repository = task()
  await repository.build('code --apply')
  const config = JSON.parse(repository.read('unison.json'))
  const code = { ...config.stages.code, until: ['review', 'strict'] }
  repository.configure({ ...config, stages: { ...config.stages, code, strict: { run: 'false' } } })
  expect(await repository.build('code')).toMatchObject({ code: 1, calls: 0 })
})

test('an approval of a change holds after apply only for the tree that was approved', async () => {
  const repository = task()
  const config = JSON.parse(repository.read('unison.json'))
  repository.configure({ ...config, stages: { ...config.stages, ok: { approve: 'Deploy?', needs: ['code'] } } })
  await repository.build('ok')
  await repository.unison('approve')
  await repository.build('ok --apply')
  expect((await repository.build('ok')).code).toBe(0)
  await repository.unison('apply --undo')
  await repository.build('ok')
  repository.write({ 'b.txt': 'unapproved' })
  await repository.unison('apply')
  expect(await repository.build('ok')).toMatchObject({ code: 2, calls: 0, halt: { reason: 'approval' } })
})
