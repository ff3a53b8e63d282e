import { expect, test } from 'vitest'
import { BUILD, createMonorepo, NOTE } from './monorepo.js'

const build = { needs: ['^build'], outputs: ['dist/**'] }
const scripts = { build: BUILD, test: NOTE }

test('packages build in dependency order, and an edit rebuilds its package and their dependants alone', async () => {
  const { repository, ran } = createMonorepo(
    {
      app: { scripts, uses: ['types'] },
      types: { uses: ['@x/core'] },
      '@x/core': { scripts, folder: 'packages/core' },
    },
    { build },
  )
  expect(await ran('build')).toEqual(['@x/core#build', 'app#build'])
  repository.write({ 'packages/app/dist': null, 'packages/app/debug.log': 'ignored', 'README.md': 'elsewhere' })
  expect(await ran('build')).toEqual([])
  expect(repository.read('packages/app/dist/out')).toBe('app\n')
  repository.write({ 'packages/types/src/index.js': 'edited' })
  expect(await ran('build')).toEqual(['app#build'])
})

test("a package's dependencies are in its key with no ^ need, even in a cycle", async () => {
  const { repository, ranSorted } = createMonorepo(
    { a: { scripts, uses: ['b'] }, b: { uses: ['c'] }, c: { scripts, uses: ['b'] }, apart: { scripts } },
    { test: {} },
  )
  await ranSorted('test')
  repository.write({ 'packages/c/src/new.js': 'new' })
  expect(await ranSorted('test')).toEqual(['a#test', 'c#test'])
})

test('a changed output reaches a dependant behind a package whose own output stays the same', async () => {
  const { ran } = createMonorepo(
    {
      app: { scripts, uses: ['ui'] },
      ui: { scripts, uses: ['core'] },
      core: { scripts: { build: `${BUILD}; echo $FLAVOUR >> dist/out` } },
    },
    { build, 'core#build': { env: ['FLAVOUR'] }, test: { needs: ['^build'] } },
  )
  await ran('app#test', { env: { FLAVOUR: 'sweet' } })
  expect(await ran('app#test', { env: { FLAVOUR: 'sour' } })).toContain('app#test')
})

test('a task can need its own package, another package, the root and an ordinary stage', async () => {
  const { ran } = createMonorepo(
    { a: { scripts: { test: NOTE }, uses: ['b'] }, b: { scripts }, tool: { scripts: { generate: NOTE } } },
    {
      build: { needs: ['^build', 'tool#generate'] },
      test: { needs: ['build'] },
      'tool#generate': { needs: ['//#prepare'] },
      '//#prepare': { needs: ['first'] },
    },
    {
      stages: { first: { run: 'echo first >> "$HOME/ran"' } },
      files: {
        'package.json': JSON.stringify({
          name: 'root',
          workspaces: ['packages/*'],
          scripts: { prepare: NOTE, build: 'false' },
        }),
      },
    },
  )
  expect(await ran('a#test')).toEqual(['first', 'root#prepare', 'tool#generate', 'b#build', 'a#test'])
})

test('a package can change a task or leave it, and a task without a script gathers others', async () => {
  const { ranSorted } = createMonorepo(
    { a: { scripts }, b: { scripts }, c: { scripts } },
    { test: {}, 'a#test': { cache: false }, 'b#test': false, ci: { needs: ['test'] } },
  )
  expect(await ranSorted('ci')).toEqual(['a#test', 'c#test'])
  expect(await ranSorted('ci')).toEqual(['a#test'])
})

test("a task's outputs may match nothing in a package, but that package's own must", async () => {
  const { repository } = createMonorepo(
    { a: { scripts }, b: { scripts } },
    { build: { outputs: ['dist/**', '.next/**'] }, 'b#build': { outputs: ['dist/**', 'lib/**'] } },
  )
  const { stages, output } = await repository.build('build -k')
  expect(stages).toMatchObject({ 'a#build': { status: 'passed' }, 'b#build': { status: 'failed' } })
  expect(output).toContain('packages/b/lib/**')
})

test('inputs narrow or widen a key, and global files and variables are in every key', async () => {
  const { repository, ranSorted } = createMonorepo(
    { narrow: { scripts }, wide: { scripts } },
    { test: { inputs: ['src/**'] }, 'wide#test': { inputs: ['**', '!*.md', '*.log', '//shared/*'] } },
    { options: { globalInputs: ['base.json'], globalEnv: ['MODE'] }, files: { 'base.json': '{}' } },
  )
  const both = ['narrow#test', 'wide#test']
  const after = (files, env = {}) => repository.write(files) ?? ranSorted('test', { env })
  expect(await after({})).toEqual(both)
  expect(await after({ 'packages/narrow/other.js': '', 'packages/wide/notes.md': '' })).toEqual([])
  expect(await after({ 'packages/wide/ignored.log': '' })).toEqual(['wide#test'])
  expect(await after({ 'shared/file': '' })).toEqual(['wide#test'])
  expect(await after({ 'base.json': '[]' })).toEqual(both)
  expect(await after({}, { MODE: 'fast' })).toEqual(both)
})

test('the lockfile of a workspace below the root of its repository is in every key', async () => {
  const { repository, ran } = createMonorepo({ a: { scripts, folder: 'web/packages/a' } }, { test: {} })
  repository.git('mv', 'package.json', 'unison.config.ts', 'web')
  await ran('test', { cwd: 'web/packages/a' })
  repository.write({ 'web/package-lock.json': '{}' })
  expect(await ran('test', { cwd: 'web' })).toEqual(['a#test'])
})

test.each([
  [{ biuld: {} }, 'no package has a script "biuld"'],
  [{ build: { dependsOn: [] } }, 'unknown key "dependsOn". Did you mean "needs"?'],
  [{ build: { outputs: 'dist' } }, 'expected outputs of "build" to be a list of strings'],
  [{ test: { needs: ['^build'] } }, '"^build" needs the task "build"'],
  [{ build: {}, 'c#build': {} }, '"c#build" names no package'],
  [{ build }, /wait for each other: (a#build → b#build → a#build|b#build → a#build → b#build)/],
])('the tasks %j are refused', async (tasks, message) => {
  const { repository } = createMonorepo({ a: { scripts, uses: ['b'] }, b: { scripts, uses: ['a'] } }, tasks)
  const { code, stderr } = await repository.unison('build build')
  expect(stderr).toMatch(message)
  expect(code).toBe(1)
})
