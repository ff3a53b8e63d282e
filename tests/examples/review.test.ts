import { expect, test } from 'vitest'
import { parse } from 'yaml'
import { copyOf, runIn } from './example.js'

function branchWith(line) {
  const repository = copyOf('review')
  const sound = repository.read('src/price.mjs')
  repository.git('init', '--quiet', '--bare', '../origin.git')
  repository.git('remote', 'add', 'origin', '../origin.git')
  repository.git('push', 'origin', 'main')
  repository.git('config', 'core.hooksPath', 'hooks')
  repository.git('switch', '--create', 'sums')
  repository.commit({ 'src/price.mjs': `${sound}${line}\n` })
  return { repository, sound, push: (...flags) => runIn(repository, 'git', 'push', ...flags, 'origin', 'sums') }
}

const UNSAFE = 'export const sum = (text) => eval(text)'

test('the hook refuses a rejected commit, also from the cache, until the finding is dismissed', async () => {
  const { repository, push } = branchWith(UNSAFE)

  expect(await push()).toMatchObject({ code: 1, output: expect.stringMatching(/F1 +critical +src\/price.mjs:2/) })
  expect(await push()).toMatchObject({ code: 1, output: expect.stringContaining('no agent call') })
  expect(repository.git('ls-remote', 'origin', 'sums')).toBe('')
  await repository.unison(['dismiss', 'F1', '--reason', 'Only an example'])
  expect((await push()).code).toBe(0)
  expect(repository.git('ls-remote', 'origin', 'sums')).toContain(repository.git('rev-parse', 'HEAD'))
})

test('the hook judges the commit, so an uncommitted fix does not get it through', async () => {
  const { repository, sound, push } = branchWith(UNSAFE)
  repository.write({ 'src/price.mjs': sound })

  expect(await push()).toMatchObject({ code: 1, output: expect.stringContaining('F1') })
})

test('failing tests stop the push before a reviewer is paid', async () => {
  const { push } = branchWith("throw new Error('Broken')")

  expect(await push()).toMatchObject({ code: 1, output: expect.stringMatching(/test failed.*no agent call/s) })
})

test('a sound branch can be pushed, and deleted without a review', async () => {
  const { push } = branchWith('export const free = 0')

  expect(await push()).toMatchObject({ code: 0, output: expect.stringContaining('1 agent call') })
  expect(await push('--delete')).toMatchObject({ code: 0, stdout: '' })
})

test("the workflow's command annotates the finding, with the scripted reviewer in place of Claude Code", async () => {
  const { repository } = branchWith(UNSAFE)
  const { steps } = parse(repository.read('.github/workflows/review.yml')).jobs.review
  const line = steps.find(({ run }) => run?.includes('unison build')).run
  repository.git('switch', '--detach')
  const words = line.replace(/^.* unison /, '').replace('reviewer:claude', 'reviewer:command')
  const { code, stdout } = await repository.unison(words, { env: { GITHUB_BASE_REF: 'main' } })

  expect(code).toBe(1)
  expect(stdout).toContain('::error file=src/price.mjs,line=2,title=F1 critical::')
})
