// scripts/contract.js has installed the package into one folder for each source, while it could reach the registry.
import { execFileSync, spawn, spawnSync } from 'node:child_process'
import { readFileSync, symlinkSync } from 'node:fs'
import { delimiter, dirname, join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { CLIS } from '../contract/clis.js'
import { connectAgent } from '../contract/real-agent.js'
import { Folder } from '../rig/files.js'
import { createRepository, follow, PROJECT, pass } from '../rig/index.js'

const INSTALLS = process.env.UNISON_TEST_INSTALLS
if (!INSTALLS) throw new Error('Run these tests with: npm run test:install')

/** A Node project on a branch, with a commit, a staged edit, an unstaged edit and an untracked file. */
function branchInProgress() {
  const repository = createRepository({
    'package.json': JSON.stringify({ name: 'sums', scripts: { test: 'node check.cjs' } }),
    'check.cjs': "require('node:assert').equal(require('./sum.cjs')(2, 3), 5)\n",
    'sum.cjs': 'module.exports = (a, b) => a + b\n',
  })
  repository.git('switch', '--quiet', '--create', 'feature')
  repository.commit({ 'committed.txt': 'a committed line\n' })
  repository.write({ 'staged.txt': 'a staged line\n' })
  repository.git('add', 'staged.txt')
  repository.write({ 'sum.cjs': 'module.exports = (a, b) => b + a\n', 'untracked.txt': 'an untracked line\n' })
  return repository
}

function installedUnison(repository, install) {
  symlinkSync(join(dirname(process.execPath), 'npm'), repository.outside.path('bin/npm'))
  repository.outside.write({ 'home/.npmrc': 'update-notifier=false\n' })
  const env = { ...repository.env, PATH: install.path('node_modules/.bin') + delimiter + repository.env.PATH }
  return (...args) => follow(spawn('unison', args, { cwd: repository.root, env })).done
}

const TYPED_USE = `import { defineConfig } from 'unison-build'
import { definePlugin, type Runtime } from 'unison-build/plugin'

const echo: Runtime = {
  executable: () => 'cat',
  can: { stream: false, cost: false, mcp: false },
  call: async (call) => ({ type: 'answer', text: call.prompt }),
}

export default defineConfig({
  plugins: [definePlugin({ name: 'echo', runtimes: { echo } })],
  agents: { critic: { runtime: 'echo' } },
  stages: { test: { run: 'true' }, review: { review: 'critic', needs: ['test'] } },
})
`

const WITH_NODE_TYPES = { skipLibCheck: false, types: ['node'], typeRoots: [join(PROJECT, 'node_modules/@types')] }
const WITHOUT_NODE_TYPES = { skipLibCheck: true, types: [] }

function typeCheck(install, source, options) {
  const compilerOptions = { module: 'nodenext', target: 'es2022', strict: true, noEmit: true, ...options }
  install.write({ 'use.ts': source, 'tsconfig.json': JSON.stringify({ compilerOptions, files: ['use.ts'] }) })
  return spawnSync(join(PROJECT, 'node_modules/.bin/tsc'), { cwd: install.root, encoding: 'utf8' })
}

describe.each(['pack', 'git'])('installed from %s', (source) => {
  const install = new Folder(join(INSTALLS, source))

  test.each(CLIS)('init and build review work on a branch in progress, with $runtime as reviewer', async (cli) => {
    const repository = branchInProgress()
    const agent = await connectAgent(repository, cli)
    const unison = installedUnison(repository, install)
    expect(await unison('init')).toMatchObject({ code: 0 })
    expect(repository.read('unison.config.ts')).toContain(`reviewer: { runtime: '${cli.runtime}' }`)
    const before = repository.state()
    agent.script(cli.answer(pass()))
    const built = await unison('build', 'review', '--json')
    expect(built.code, built.stderr).toBe(0)
    expect(JSON.parse(built.stdout)).toMatchObject({
      calls: 1,
      stages: { test: { status: 'passed' }, review: { outputs: { verdict: 'pass' } } },
    })
    for (const line of ['+a committed line', '+a staged line', '+an untracked line', '=> b + a'])
      expect(JSON.stringify(agent.requests[0])).toContain(line)
    expect(await unison('build', 'review')).toMatchObject({ code: 0 })
    expect(agent.starts).toHaveLength(1)
    expect(repository.state()).toEqual(before)
  })

  test.each([
    ['for Node, with every declaration checked', WITH_NODE_TYPES],
    ["for a bundler, without Node's types", { ...WITHOUT_NODE_TYPES, module: 'preserve' }],
  ])('the types resolve %s', (_, options) => {
    expect(typeCheck(install, TYPED_USE, options)).toMatchObject({ status: 0, stdout: '' })
  })

  test('the types catch a misspelt stage and a misspelt agent', () => {
    const misspelt = TYPED_USE.replace("'critic', needs: ['test']", "'critik', needs: ['tset']")
    const { stdout } = typeCheck(install, misspelt, WITHOUT_NODE_TYPES)
    expect(stdout).toContain('critik')
    expect(stdout).toContain('tset')
  })

  test('both entries load in Node, and the schema is there', () => {
    const script = `const [{ defineConfig }, { definePlugin }] = [await import('unison-build'), await import('unison-build/plugin')]
      console.log(typeof defineConfig, typeof definePlugin)`
    const printed = execFileSync(process.execPath, ['--input-type=module', '-e', script], { cwd: install.root })
    expect(`${printed}`).toBe('function function\n')
    const schema = 'schema/config.schema.json'
    expect(install.read(`node_modules/unison-build/${schema}`)).toBe(readFileSync(join(PROJECT, schema), 'utf8'))
  })
})
