import { expect, test } from 'vitest'
import { createMonorepo, NOTE } from './monorepo.js'

const scripts = { test: NOTE }
const rootWith = (manifest) => ({ 'package.json': JSON.stringify(manifest) })

test('pnpm-workspace.yaml is read, with deep and negated patterns, byte order marks and CRLF', async () => {
  const { ranSorted } = createMonorepo(
    {
      deep: { scripts, folder: 'libraries/group/[deep]' },
      fixture: { scripts, folder: 'libraries/group/test' },
      installed: { scripts, folder: 'libraries/node_modules/installed' },
      unlisted: { scripts },
    },
    { test: {} },
    {
      files: {
        'pnpm-workspace.yaml': "\uFEFFpackages:\r\n  - ./libraries/** # all\r\n  - tool/\r\n  - '!**/test/**'\r\n",
        'tool/package.json': `\uFEFF{\r\n"name": "tool", "scripts": ${JSON.stringify(scripts)}}\r\n`,
      },
    },
  )
  expect(await ranSorted('test')).toEqual(['deep#test', 'tool#test'])
})

test('modern Yarn has nested workspaces, and no pre scripts', async () => {
  const { ranSorted } = createMonorepo(
    {
      outer: { scripts: { ...scripts, pretest: NOTE }, workspaces: ['parts/*'] },
      inner: { scripts, folder: 'packages/outer/parts/inner' },
    },
    { test: {} },
    {
      files: { ...rootWith({ workspaces: { packages: ['packages/*'] } }), '.yarnrc.yml': 'nodeLinker: node-modules\n' },
    },
  )
  expect(await ranSorted('test')).toEqual(['inner#test', 'outer#test'])
})

test('a dependency is local only if its specifier leads to the local package', async () => {
  const local = {
    protocol: { core: 'workspace:^' },
    alias: { other: 'workspace:core@*' },
    relative: { other: 'workspace:../core' },
    file: { other: 'file:../core/' },
    link: { other: 'link:../core' },
    range: { core: '>=0.5 <2' },
    vendored: { other: 'file:../../vendor' },
  }
  const remote = { older: { core: '^0.9.0' }, registry: { core: 'npm:other@1.0.0' }, git: { core: 'someone/core' } }
  const users = Object.entries({ ...local, ...remote }).map(([name, devDependencies]) => [
    name,
    { scripts, devDependencies },
  ])
  const { repository, ranSorted } = createMonorepo({ core: {}, ...Object.fromEntries(users) }, { test: {} })
  await ranSorted('test')
  repository.write({ 'packages/core/src/index.js': 'edited', 'vendor/index.js': 'new' })
  expect(await ranSorted('test')).toEqual(
    Object.keys(local)
      .map((name) => `${name}#test`)
      .sort(),
  )
})

test('a package that the root depends on is in every key', async () => {
  const files = rootWith({ workspaces: ['packages/*'], devDependencies: { rules: '*' } })
  const { repository, ran } = createMonorepo({ a: { scripts }, rules: {} }, { test: {} }, { files })
  await ran('test')
  repository.write({ 'packages/rules/src/index.js': 'edited' })
  expect(await ran('test')).toEqual(['a#test'])
})

test.each([
  ['Two packages are named "a": packages/a and packages/b', { 'packages/b/package.json': '{ "name": "a" }' }],
  ['packages/b/package.json has no "name"', { 'packages/b/package.json': '{}' }],
  ['Cannot read packages/b/package.json', { 'packages/b/package.json': '{ "name": ' }],
  ['found no workspace', rootWith({})],
  ["does not support Yarn Plug'n'Play", rootWith({ workspaces: ['packages/*'], packageManager: 'yarn@4.1.0' })],
])('a faulty workspace is refused: %s', async (message, files) => {
  const { repository } = createMonorepo({ a: { scripts } }, { test: {} }, { files })
  expect(await repository.unison('build test')).toMatchObject({ code: 1, stderr: expect.stringContaining(message) })
})
