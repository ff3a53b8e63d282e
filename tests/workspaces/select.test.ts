import { expect, test } from 'vitest'
import { createMonorepo, NOTE } from './monorepo.js'

const scripts = { test: NOTE }

/** web uses ui, which uses core through a package that has no scripts. api uses nothing. */
function createShop() {
  const { repository, ranSorted } = createMonorepo(
    {
      web: { scripts, uses: ['@shop/ui'], folder: 'apps/web' },
      api: { scripts, folder: 'apps/api' },
      '@shop/ui': { scripts, uses: ['types'], folder: 'packages/ui' },
      types: { uses: ['@shop/core'] },
      '@shop/core': { scripts, folder: 'packages/core' },
    },
    { test: { cache: false } },
    { files: { 'package.json': JSON.stringify({ workspaces: ['apps/*', 'packages/*'] }) } },
  )
  const tested = async (flags, settings?) =>
    (await ranSorted(`test ${flags}`, settings)).map((name) => name.replace('#test', ''))
  return { repository, tested }
}

test.each([
  ['--filter web --filter api', ['api', 'web']],
  ['--filter @shop/* --filter !*core', ['@shop/ui']],
  ['--filter !./apps/*', ['@shop/core', '@shop/ui']],
  ['--filter @shop/ui...', ['@shop/core', '@shop/ui']],
  ['--filter ...^@shop/core', ['@shop/ui', 'web']],
])('%s chooses %j', async (flags, expected) => {
  expect(await createShop().tested(flags)).toEqual(expected)
})

test('a folder filter starts at the working directory', async () => {
  expect(await createShop().tested('--filter .', { cwd: 'apps/api' })).toEqual(['api'])
})

test('a filter that matches no package is an error', async () => {
  const { code, stderr } = await createShop().repository.unison('build test --filter wbe')
  expect(stderr).toContain('The filter "wbe" matches no package')
  expect(code).toBe(1)
})

test('--affected chooses the changed packages and their dependants, and all for a changed lockfile', async () => {
  const { repository, tested } = createShop()
  repository.git('switch', '--quiet', '--create', 'feature')
  expect(await tested('--affected')).toEqual([])
  repository.commit({ 'packages/types/src/index.js': 'edited' })
  expect(await tested('--affected')).toEqual(['@shop/ui', 'web'])
  repository.write({ 'package-lock.json': '{}' })
  expect(await tested('--affected --filter ./apps/*')).toEqual(['api', 'web'])
})
