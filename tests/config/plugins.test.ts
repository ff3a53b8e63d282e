import { expect, test } from 'vitest'
import { createRepository } from '../rig/index.js'

const PLUGIN = `import { appendFileSync } from 'node:fs'
import { defineKind, definePlugin } from 'unison-build/plugin'

const note = (line: string) => appendFileSync(process.env.HOME + '/notes', line + '\\n')

const release = defineKind({
  schema: { properties: { release: { type: 'string' }, writer: { type: 'string' }, gates: { type: 'array' } } },
  fields: { release: 'text', writer: 'agent', gates: 'gates' },
  outputs: () => ['notes'],
  yieldsChange: () => true,
  async run({ release, writer }, context) {
    context.emit('Releasing ' + release)
    const { files } = await context.exec({ command: 'touch stamp', outputs: { files: ['stamp'] } })
    const { text } = await context.agent({ agent: writer, prompt: { task: 'notes for ' + files } })
    const { outputs } = await context.expand({ title: { ask: writer, prompt: 'a title' } })
    const decision = await context.question({ text: 'Publish?', edit: outputs.title.text + ': ' + text })
    const tree = await context.git.write(context.tree, { NOTES: decision.text })
    const { failures } = await context.build(undefined, tree)
    if (failures.length > 0) return { status: 'failed', message: failures[0].message }
    return { status: 'passed', outputs: { notes: decision.text }, tree }
  },
})

const shout = {
  executable: () => 'tr',
  can: { stream: false, cost: true, mcp: false },
  async call({ spawn, executable, prompt }) {
    const { stdout } = await spawn({ command: [executable, 'a-z', 'A-Z'], input: prompt })
    return { type: 'answer', text: stdout, usage: { inputTokens: 3, cachedTokens: 0, outputTokens: 4, usd: 0.5 } }
  },
}

export default definePlugin({
  name: 'releases',
  kinds: { release },
  runtimes: { shout },
  commands: { greet: { description: 'Say hello', run: async (args) => (console.log('Hello ' + args), 7) } },
  onEvent: (event) => note(event.type),
  async beforeCall({ stage }) {
    if (stage === 'hooked') return process.env.FROZEN ? { halt: 'It is frozen.' } : { context: 'more ' + process.pid }
  },
  afterCall: async ({ stage }, { usage }) => note(stage + ' cost ' + usage.usd),
})
`

function withPlugin(stages, text = PLUGIN) {
  const repository = createRepository({ 'plugin.ts': text })
  repository.configure({ plugins: ['./plugin.ts'], agents: { loud: { runtime: 'shout' } }, stages })
  return repository
}

test("a plugin's kind runs commands, calls agents, adds stages, asks a person and builds gates, all cached", async () => {
  const repository = withPlugin({
    check: { run: 'grep TITLE NOTES', cache: true },
    ship: { release: 'v1', writer: 'loud', gates: ['check'] },
  })
  const first = await repository.build('ship')
  expect(first).toMatchObject({ code: 2, calls: 2, halt: { reason: 'approval' }, usage: { tokens: 14, usd: 1 } })
  expect(first.output).toContain('Releasing v1')
  expect((await repository.unison('approve ship')).code).toBe(0)
  expect(await repository.build('ship')).toMatchObject({
    ...{ code: 0, calls: 0, change: { files: ['NOTES'] } },
    stages: {
      ship: { outputs: { notes: 'A TITLE: NOTES FOR STAMP' } },
      check: { status: 'passed' },
      'ship/title': { cached: true },
    },
  })
})

test('hooks can halt a call or add unkeyed context to it, and a listener hears the whole run', async () => {
  const repository = withPlugin({ hooked: { ask: 'loud', prompt: 'hello' } })
  const frozen = await repository.build('hooked', { env: { FROZEN: '1' } })
  expect(frozen).toMatchObject({ code: 2, calls: 0, halt: { message: expect.stringContaining('It is frozen.') } })
  repository.outside.write({ 'home/notes': '' })
  expect((await repository.build('hooked')).stages.hooked.outputs.text).toMatch(/^HELLO\s+MORE \d+$/)
  expect(repository.outside.read('home/notes')).toMatch(
    /^run-started\n.*work-started\n.*hooked cost 0.5\n.*stage-finished\nrun-finished\n$/s,
  )
  expect(await repository.build('hooked')).toMatchObject({ code: 0, calls: 0 })
})

test("a plugin adds a command, and its kind's keys are checked like any other's", async () => {
  const repository = withPlugin({ ship: { release: 'v1', writer: 'loud' } })
  expect(await repository.unison('greet you')).toMatchObject({ code: 7, stdout: 'Hello you\n' })
  const faulty = withPlugin({ ship: { release: 'v1', writer: 'luod', gatse: [], gates: 'all' } })
  const { stderr } = await faulty.unison('build ship')
  for (const part of ['gates: Expected a list', 'Did you mean "loud"?', 'Did you mean "gates"?'])
    expect(stderr).toContain(part)
})

test('a malformed plugin is a problem of the config, not a crash', async () => {
  const repository = createRepository({
    'unison.config.js': `export default { stages: { a: { run: 'true' } }, plugins: [
      './missing.js', { name: 'one', onEvnet() {} }, { name: 'two', kinds: { half: {} } }, { name: 'three', onEvent: 'log' },
      { name: 'four', runtimes: { half: { call() {} } } },
    ] }`,
  })
  const { code, stderr } = await repository.unison('build a')
  expect(code).toBe(1)
  expect(stderr.split('\n').slice(1, -2)).toEqual(
    [
      /missing\.js/,
      /Did you mean "onEvent"/,
      /kinds\.half\.fields/,
      /onEvent.*a function/,
      /runtimes\.half\.executable/,
    ].map((pattern) => expect.stringMatching(pattern)),
  )
})
