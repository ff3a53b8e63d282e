// Recordings of Claude Code 2.1.358 and Codex 0.177.4 against the scripted model, played by a stand-in of the same name.
import { delimiter, join } from 'node:path'
import { expect, test } from 'vitest'
import { Folder } from '../rig/files.js'
import { createRepository, PROJECT } from '../rig/index.js'

const recordings = new Folder(join(PROJECT, 'tests/fixtures/transcripts'))
const VERDICT = { type: 'object', properties: { verdict: { enum: ['pass', 'fail'] } }, required: ['verdict'] }

/** A recording whose exit is `never` is of a CLI that had to be killed. */
function playerOf(name) {
  const exit = recordings.read(`${name}.exit`).trim()
  return [
    '#!/bin/sh',
    `cat '${recordings.path(name)}.jsonl'`,
    recordings.exists(`${name}.stderr`) ? `cat '${recordings.path(name)}.stderr' >&2` : '',
    exit === 'never' ? 'exec tail -f /dev/null' : `exit ${exit}`,
  ].join('\n')
}

/** Builds one `ask` stage for each recording, all in one run, and gives the stages' reports. */
async function replay(runtime, cases, schema?) {
  const repository = createRepository()
  const { outside } = repository
  outside.write({
    [`bin/${runtime}`]: { executable: `#!/bin/sh\nexec '${outside.path('players')}'/"\${UNISON_STAGE#case-}"` },
  })
  for (const name of cases) outside.write({ [`players/${name}`]: { executable: playerOf(`${runtime}/${name}`) } })
  repository.configure({
    agents: { recorded: { runtime } },
    limits: { retries: 0, agents: 1 },
    stages: Object.fromEntries(cases.map((name) => [`case-${name}`, { ask: 'recorded', prompt: name, schema }])),
  })
  const env = { PATH: outside.path('bin') + delimiter + repository.env.PATH }
  const built = await repository.build(['--keep-going', ...cases.map((name) => `case-${name}`)], { env })
  return { ...built, stages: Object.fromEntries(cases.map((name) => [name, built.stages[`case-${name}`]])) }
}

async function expectFailures(runtime, kinds, schema?) {
  const { code, stages } = await replay(runtime, Object.keys(kinds), schema)
  const found = Object.entries(stages).map(([name, { message }]) => [name, /failed \((.+?)\)/.exec(message)?.[1]])
  expect(Object.fromEntries(found)).toEqual(kinds)
  expect(code).toBe(2)
}

test("Claude Code's failures are classified", () =>
  expectFailures('claude', {
    401: 'login',
    429: 'rate-limit',
    500: 'server',
    529: 'server',
    'not-logged-in': 'login',
    'context-overflow': 'context-overflow',
    'unknown-model': 'model',
    'structured-invalid': 'invalid-answer',
    truncated: 'invalid-answer',
    sigterm: 'crash',
    'bypass-root': 'crash',
  }))

test("Codex's failures are classified", () =>
  expectFailures('codex', {
    401: 'login',
    429: 'rate-limit',
    500: 'server',
    503: 'server',
    'no-key': 'login',
    'context-overflow': 'context-overflow',
    'prompt-too-large': 'context-overflow',
    'unknown-model': 'model',
    'server-gone': 'server',
    sigint: 'crash',
  }))

test.each([
  ['claude', { sigint: 'crash', empty: 'invalid-answer' }, undefined],
  ['claude', { 'structured-ignored': 'invalid-answer' }, VERDICT],
  ['codex', { empty: 'invalid-answer' }, undefined],
  ['codex', { 'structured-invalid': 'invalid-answer' }, VERDICT],
])('%s exits 0, and yet the call fails: %o', async (runtime, kinds, schema) => {
  for (const name of Object.keys(kinds)) expect(recordings.read(`${runtime}/${name}.exit`).trim()).toBe('0')
  await expectFailures(runtime, kinds, schema)
})

test.each(['claude', 'codex'])(
  '%s gives its structured answer, and usage with cached tokens apart',
  async (runtime) => {
    expect(await replay(runtime, ['structured'], VERDICT)).toMatchObject({
      code: 0,
      usage: { quality: 'actual', inputTokens: 100, cachedTokens: 40, outputTokens: 10 },
      stages: { structured: { outputs: { json: { verdict: 'pass' } } } },
    })
  },
)

test('an error that Codex recovers from does not fail the call', async () => {
  expect(await replay('codex', ['recovered'])).toMatchObject({
    code: 0,
    stages: { recovered: { outputs: { text: 'done' } } },
  })
})

test('Claude Code stopping at its budget halts as a limit', async () => {
  expect(await replay('claude', ['max-budget'])).toMatchObject({ code: 2, halt: { reason: 'limit' } })
})
