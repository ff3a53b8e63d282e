// The survey and the replay trust only files that have been at rest, so this waits for that once, and then tries
// every kind of change against them.
import { chmodSync, readdirSync, renameSync, statSync, utimesSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { expect, test } from 'vitest'
import { createRepository } from '../rig/index.js'

const FILES = {
  '.gitignore': 'dist\n*.log\n.env\n',
  'package.json': '{}',
  'pkg/src/a': 'aaa',
  'pkg/src/deep/b': 'bbb',
  'pkg/link': { link: '../elsewhere/target' },
  'elsewhere/target': 'ttt',
  'library/c': 'ccc',
  'swap/a': 'xxx',
  'swap/deep/b': 'bbb',
}

function keepingTimes(repository, path, content) {
  const { atime, mtime } = statSync(repository.path(path))
  repository.write({ [path]: content })
  utimesSync(repository.path(path), atime, mtime)
}

const CHANGES = {
  'an edit that keeps the size and the time': (repository) => keepingTimes(repository, 'pkg/src/a', 'AAA'),
  'an edit that is committed': (repository) => repository.commit({ 'pkg/src/a': 'AAA' }),
  'an edit to a file that git was told not to look at': (repository) => repository.write({ 'pkg/src/deep/b': 'BBB' }),
  'an edit to an untracked file': (repository) => keepingTimes(repository, 'pkg/untracked', 'UUU'),
  'a new file in a deep folder': (repository) => repository.write({ 'pkg/src/deep/new': '' }),
  'a new file beside the outputs': (repository) => repository.write({ 'pkg/new': '', 'pkg/dist': null }),
  'a deleted file': (repository) => repository.write({ 'pkg/src/a': null }),
  'an exec bit': (repository) => chmodSync(repository.path('pkg/src/a'), 0o755),
  'a folder swapped for another': (repository) => {
    renameSync(repository.path('pkg/src'), repository.outside.path('old'))
    renameSync(repository.path('swap'), repository.path('pkg/src'))
  },
  "an edit to a link's target": (repository) => repository.write({ 'elsewhere/target': 'TTT' }),
  'an edit in a file set': (repository) => repository.write({ 'library/c': 'CCC' }),
  'a file that is no longer ignored': (repository) => repository.write({ '.gitignore': 'dist\n.env\n' }),
  'a rule in info/exclude': (repository) => repository.write({ '.git/info/exclude': 'untracked\n' }),
  'a new .env in the root': (repository) => repository.write({ '.env': 'A=1' }),
  "a new .env in the command's folder": (repository) => repository.write({ 'pkg/.env': 'A=1' }),
  'an edit to the root manifest': (repository) => repository.write({ 'package.json': '[]' }),
  'an edit to the config': (repository) =>
    repository.write({ 'unison.json': repository.read('unison.json').replace('mkdir', 'mkdir ') }),
  'a variable': (repository) => Object.assign(repository.env, { MODE: 'other' }),
  'an evicted result': (repository) => repository.write({ '.git/unison/results': null }),
}

function settledRepository() {
  const repository = createRepository(FILES)
  repository.write({ 'pkg/untracked': 'uuu', 'pkg/ignored.log': '' })
  repository.git('update-index', '--assume-unchanged', 'pkg/src/deep/b')
  const build = {
    run: 'mkdir -p dist && echo out > dist/out',
    cwd: 'pkg',
    inputs: ['pkg/**'],
    skipIgnored: true,
    outputs: ['pkg/dist/**'],
  }
  repository.configure({
    stages: {
      library: { inputs: ['library/**'], skipIgnored: true },
      build: { ...build, env: ['MODE'], needs: ['library'] },
    },
  })
  return repository
}

/** A replay is known by the result that it did not touch. */
async function buildUntilReplayed(repository) {
  const lastUse = () => statSync(repository.stored('results')[0]).mtimeMs
  await repository.build('build')
  for (let tries = 0; tries < 4; tries++) {
    const before = lastUse()
    const { build } = (await repository.build('build')).stages
    expect(build.cached).toBe(true)
    if (lastUse() === before) return expect(build.milliseconds).toBe(0)
  }
  throw new Error('No build was replayed')
}

test('every kind of change is seen by a build that follows a replayed one', async () => {
  const cases = Object.entries(CHANGES).map(([name, change]) => ({ name, change, repository: settledRepository() }))
  const damaged = settledRepository()
  await sleep(1100)
  for (const { name, change, repository } of cases) {
    await buildUntilReplayed(repository)
    change(repository)
    expect([name, (await repository.build('build')).stages.build.cached]).toEqual([name, false])
  }
  for (const damage of [{ 'pkg/dist': null }, { 'pkg/dist/out': 'OUT\n' }, { 'pkg/dist/extra': '' }]) {
    await buildUntilReplayed(damaged)
    damaged.write(damage)
    expect((await damaged.build('build')).stages.build.cached).toBe(true)
    expect([readdirSync(damaged.path('pkg/dist')), damaged.read('pkg/dist/out')]).toEqual([['out'], 'out\n'])
  }
  expect(
    JSON.parse((await damaged.unison('runs --json --limit 100')).stdout).every(({ status }) => status === 'passed'),
  ).toBe(true)
}, 120_000)
