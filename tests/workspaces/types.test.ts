import { spawnSync } from 'node:child_process'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { createRepository, PROJECT } from '../rig/index.js'

const CONFIG = `
import { defineConfig } from 'unison-build'
import { workspaces } from 'unison-build/workspaces'

const stages = workspaces({ build: { needs: ['^build'] }, 'web#deploy': { cache: false } })
const agents = { critic: { runtime: 'auto' } }

defineConfig({ agents, stages: { ...workspaces({ build: {} }), review: { review: 'critic', needs: ['build'] } } })
defineConfig({ stages: { ...stages, ship: { needs: ['deploy', 'web#build'] } }, default: ['build'] })
defineConfig({ agents, stages: { ...stages, review: { review: 'critic', needs: ['biuld'] } } }) // wrong
defineConfig({ agents, stages: { ...stages, review: { review: 'critc', needs: ['build'] } } }) // wrong
workspaces({ build: { dependsOn: ['^build'] } }) // wrong
`

const createConsumer = (files) => createRepository({ 'node_modules/unison-build': { link: PROJECT }, ...files })

test('the published types accept the names of tasks, and catch misspelt ones', () => {
  const { root } = createConsumer({ 'config.mts': CONFIG })
  const flags = '--noEmit --strict --skipLibCheck --module nodenext --pretty false config.mts'.split(' ')
  const { stdout } = spawnSync(join(PROJECT, 'node_modules/.bin/tsc'), flags, { cwd: root, encoding: 'utf8' })
  const faulty = [...stdout.matchAll(/^config\.mts\((\d+),/gm)].map(([, line]) => Number(line))
  const marked = CONFIG.split('\n').flatMap((line, index) => (line.endsWith('// wrong') ? index + 1 : []))
  expect(faulty, stdout).toEqual(marked)
})

test('an installed package that a config imports can call workspaces() too', async () => {
  const repository = createConsumer({
    'node_modules/preset/package.json': '{ "type": "module", "exports": "./index.js" }',
    'node_modules/preset/index.js': `import { workspaces } from 'unison-build/workspaces'
      export const preset = () => workspaces({ test: {} })`,
    'unison.config.ts': "import { preset } from 'preset'\nexport default { stages: preset() }",
    'pnpm-workspace.yaml': 'packages: [a]',
    'a/package.json': '{ "name": "a", "scripts": { "test": "true" } }',
  })
  expect(await repository.build('test', { cwd: 'a' })).toMatchObject({ stages: { 'a#test': { status: 'passed' } } })
})
