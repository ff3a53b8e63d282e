import { spawnSync } from 'node:child_process'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { createRepository, PROJECT } from '../rig/index.js'

async function refusal(files, words = 'build first') {
  const repository = createRepository(files)
  const { code, stderr } = await repository.unison(words)
  expect(code).toBe(1)
  expect(repository.exists('ran')).toBe(false)
  expect(stderr).not.toMatch(/^\s+at /m)
  return stderr
}

const FAULTY = `params:
  task: {}
agents:
  critic: { runtime: cluade, mcp: { docs: { url: x, haeders: {} } } }
limits: { calls: many, time: 5 parsecs }
stages:
  first: { run: touch ran }
  build:
    run: make
    dependsOn: [first]
    passThroughEnv: [HOME]
    inputs: src/**
  test: { run: make test, needs: [biuld] }
  review: { review: critc, blockOn: hihg }
  plan: { ask: critic, prompt: '{{params.tsak}} {{review.txet}}' }
  both: { run: make, ask: critic }
  typo: { rnu: make }
  spliced: { run: 'echo {{plan.text}}' }
  lost: { ask: critic, promptFile: missing.md }
  short: npm test
default: [frist]
`

test('every problem is reported at once, with its line, its key and a suggestion, and nothing runs (B30)', async () => {
  const lines = (await refusal({ 'unison.yaml': FAULTY })).split('\n')
  const expected = [
    /:4: agents\.critic\.runtime: .*Did you mean "claude"/,
    /:4: agents\.critic\.mcp\.docs\.haeders: .*Did you mean "headers"/,
    /:5: limits\.calls: Expected a whole number, but got "many"/,
    /:5: limits\.time: .*5 parsecs/,
    /:10: stages\.build\.dependsOn: .*Did you mean "needs"/,
    /:11: stages\.build\.passThroughEnv: .*Did you mean "passEnv"/,
    /:12: stages\.build\.inputs: Expected a list.*\["src\/\*\*"\]/,
    /:13: stages\.test\.needs\[0\]: .*Did you mean "build"/,
    /:14: stages\.review\.review: .*Did you mean "critic"/,
    /:14: stages\.review\.blockOn: .*Did you mean "high"/,
    /:15: stages\.plan\.prompt: .*Did you mean "task"/,
    /:15: stages\.plan\.prompt: .*Did you mean "text"/,
    /:16: stages\.both.*run.*ask/,
    /:17: stages\.typo.*"run"/,
    /:18: stages\.spliced\.run: .*with/,
    /:19: stages\.lost\.promptFile: .*missing\.md/,
    /:20: stages\.short: .*Write \{ run: "npm test" \}/,
    /:21: default\[0\]: .*Did you mean "first"/,
  ]
  for (const pattern of expected) expect.soft(lines).toContainEqual(expect.stringMatching(pattern))
  expect(lines[0], lines.join('\n')).toBe(`The config has ${expected.length} problems:`)
})

test('a cycle is printed whole, also where a ref closes it (B30)', async () => {
  const stages = {
    first: { run: 'touch ran' },
    a: { run: 'true', needs: ['b'] },
    b: { ask: 'dev', prompt: '{{c.text}}' },
    c: { ask: 'dev', prompt: 'Go', needs: ['a'] },
  }
  const config = JSON.stringify({ agents: { dev: { runtime: 'claude' } }, stages }, null, 2)
  expect(await refusal({ 'unison.json': config })).toMatch(/unison\.json:\d+: .*a (→|->) b (→|->) c (→|->) a/)
})

test.each([
  ['unison.yaml', 'stages:\n  a: { run: x }\n  a: { run: y }\n', /unison\.yaml:3: The key "a" is given twice/],
  ['unison.yaml', 'stages:\n  a:\n    prompt: {{params.task}}\n', /unison\.yaml:3: .*must be in quotes/],
  [
    'unison.yaml',
    'stages:\n  a:\n    run: ! grep TODO\n    inputs: [*.ts]\n',
    /:3: .*"!" must be in quotes.\n.*:4: .*"\*" must/,
  ],
  ['unison.yaml', 'stages:\n  a:\n    run: echo note: this\n', /:3: A value that holds ": " must be in quotes/],
  ['unison.json', '// Stages\n{ "stages": {} }', /1 problem:\n.*:1: This is not JSON: \/\/ Stages\n.*no comments/],
  ['unison.yaml', 'tasks:\n  a: { run: x }\n', /unison\.yaml:1: tasks: .*Did you mean "stages"/],
  ['unison.json', '{\n  "stages": {\n    "a": { "run": "x" }\n    "b": {}\n  }\n}', /unison\.json:4: /],
  ['unison.config.ts', 'export default {\n  stages: { a: },\n}', /unison\.config\.ts:2/],
  ['unison.config.ts', 'export const config = { stages: {} }', /export default/],
  ['unison.config.js', "throw new Error('Not today')", /unison\.config\.js.*Not today/],
])('a broken %s is explained: %j', async (name, text, expected) => {
  expect(await refusal({ [name]: text })).toMatch(expected)
})

test('mistakes on the command line get a suggestion, and nothing runs (B30)', async () => {
  const files = {
    'unison.yaml': `params: { task: { description: What to build } }
agents: { dev: { runtime: command, command: [cat] } }
stages:
  first: { run: touch ran }
  plan: { ask: dev, prompt: '{{params.task}}', needs: [first] }
`,
  }
  const expected = {
    'build frist': 'Did you mean "first"?',
    'build first -p tsak=x': 'Did you mean "task"?',
    'build plan': '-p task=',
    'build first --froce': 'Did you mean "--force"?',
    'build first --model dve:large': 'Did you mean "dev"?',
    first: 'Next: unison build first',
  }
  for (const [words, message] of Object.entries(expected)) expect.soft(await refusal(files, words)).toContain(message)
})

const TYPED = `import { defineConfig } from 'unison-build'
const agents = { dev: { runtime: 'claude' } }
defineConfig({ agents, default: ['fix'], stages: {
  test: { run: 'true' }, review: { review: ['dev'], needs: ['test'] }, fix: { develop: 'dev', until: ['review'] },
} })
defineConfig({ stages: { test: { run: 'true' }, all: { needs: ['tset'] } } }) // wrong
defineConfig({ agents, stages: { plan: { ask: 'dve', prompt: 'Plan' } } }) // wrong
defineConfig({ agents, stages: { fix: { develop: 'dev', until: ['nothing'] } } }) // wrong
defineConfig({ stages: { plan: { ask: 'dev', prompt: 'Plan' } } }) // wrong
defineConfig({ stages: { test: { run: 'true', dependsOn: [] } } }) // wrong
defineConfig({ stages: { test: { run: 'true' } }, default: ['tset'] }) // wrong
defineConfig({ agents, stages: { review: { review: 'dev', blockOn: 'grave' } } }) // wrong
`

test('misspelt stages, agents and keys are compile errors', () => {
  const compilerOptions = {
    ...{ strict: true, noEmit: true, skipLibCheck: true, module: 'nodenext', types: [] },
  }
  const repository = createRepository({
    'config.mts': TYPED,
    'node_modules/unison-build': { link: PROJECT },
    'tsconfig.json': JSON.stringify({ compilerOptions, files: ['config.mts'] }),
  })
  const { stdout } = spawnSync(join(PROJECT, 'node_modules/.bin/tsc'), { cwd: repository.root, encoding: 'utf8' })
  const faulty = new Set([...stdout.matchAll(/^config\.mts\((\d+),/gm)].map(([, line]) => Number(line)))
  const marked = TYPED.split('\n').flatMap((line, index) => (line.endsWith('// wrong') ? [index + 1] : []))
  expect([...faulty], stdout).toEqual(marked)
})
