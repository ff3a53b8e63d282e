import { expect, test } from 'vitest'
import { createRepository } from '../rig/index.js'

const module = (declaration) => `import { defineConfig } from 'unison-build'
import { word } from './settings/word.js'
${declaration} = await Promise.resolve(word)
export default defineConfig({ stages: { greet: { run: \`echo \${greeting}\` } } })
`
const TYPED_HELPER = { 'settings/word.ts': "export const word: string = 'hello'\n" }
const PLAIN_HELPER = { 'settings/word.js': "export const word = 'hello'\n" }

test.each([
  ['unison.config.ts', module('const greeting: string'), TYPED_HELPER],
  ['unison.config.mts', module('const greeting: string'), TYPED_HELPER],
  ['unison.config.js', module('const greeting'), PLAIN_HELPER],
  ['unison.config.mjs', module('const greeting'), PLAIN_HELPER],
  ['unison.yaml', 'stages:\n  base: &base { run: echo hello }\n  greet: { <<: *base }\n', {}],
  ['unison.json', '\uFEFF{\r\n\t"stages": { "greet": { "run": "echo hello" } }\r\n}\r\n', {}],
])('%s is found from a folder below, with no node_modules', async (name, text, helpers) => {
  const repository = createRepository({ [name]: text, ...helpers, 'deep/down/file': '' })
  const before = repository.state()
  expect(await repository.build('greet', { cwd: 'deep/down' })).toMatchObject({
    code: 0,
    output: expect.stringContaining('greet | hello'),
  })
  expect(repository.state()).toEqual(before)
})

test('an edit to a module that the config imports takes effect at once', async () => {
  const repository = createRepository({ 'unison.config.mjs': module('const greeting'), ...PLAIN_HELPER })
  await repository.build('greet')
  repository.write({ 'settings/word.js': "export const word = 'howdy'\n" })
  expect((await repository.build('greet')).output).toContain('greet | howdy')
})

test('paths are relative to the config that --config names, and a bare build only lists the stages', async () => {
  const repository = createRepository({
    'app/ci.yaml':
      'stages:\n  copy: { run: cp in ../out, cwd: src, inputs: [src/in], outputs: [out], description: Copy it }\n',
    'app/src/in': 'text',
  })
  expect((await repository.unison('build --config app/ci.yaml')).stdout).toMatch(/copy +run +Copy it/)
  expect(repository.exists('app/out')).toBe(false)
  expect((await repository.build('copy --config app/ci.yaml')).stages.copy.outputs).toEqual({ files: ['out'] })
  expect(repository.read('app/out')).toBe('text')
})

test('a YAML number that is used as text keeps its spelling', async () => {
  const repository = createRepository({
    'unison.yaml': `params: { mode: { default: 0644 } }
limits: { usd: 1.50 }
stages:
  show: { run: echo $PYTHON $MODE, env: { PYTHON: 3.10, MODE: '{{params.mode}}' } }
`,
  })
  expect((await repository.build('show')).output).toContain('show | 3.10 0644')
})
