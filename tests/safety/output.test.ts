import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { createRepository, finding, reject } from '../rig/index.js'
import { answer, lines, toolUse, withCommandAgent, withStreamingAgent } from './fixtures.js'

const SECRET = 'Zq8-made-up/"value"+41'
const KEY = ['ghp', 'a1B2c3'.repeat(6)].join('_')
const env = { DEPLOY_TOKEN: SECRET }
const TRACES = /made-up|a1B2c3a1B2c3/

const logOf = (repository) => readFileSync(repository.stored('runs').find((path) => path.endsWith('.log')))

function filesWith(repository, pattern: RegExp, folder = '') {
  const opened = ['report.md', 'halt.json'].map((name) => `.unison/${name}`).filter((name) => repository.exists(name))
  const paths = [...repository.stored(folder), ...opened.map((name) => repository.path(name))]
  return paths.filter((path) => pattern.test(readFileSync(path, 'latin1')))
}

async function runPrinting(line: string, options = {}, files = undefined) {
  const repository = createRepository(files)
  repository.configure({ stages: { print: { run: line } } })
  return { repository, ...(await repository.unison('build print', options)) }
}

test('secrets that a command prints in pieces reach neither the screen nor the store', async () => {
  const repository = createRepository()
  const command = repository.standIn(async (call) => {
    for (const piece of `task-runner ${SECRET} ${KEY} risk-assessment-of-the-whole-thing`.match(/.{1,5}/g))
      await call.tell({ stdout: piece, stderr: piece })
  })
  repository.configure({ stages: { print: { run: command.line, cache: true, env: ['DEPLOY_TOKEN'] } } })
  const { output } = await repository.unison('build print', { env })
  expect(output).toContain('task-runner [redacted] [redacted] risk-assessment-of-the-whole-thing')
  expect(output).not.toMatch(TRACES)
  expect(filesWith(repository, TRACES)).toEqual([])
})

test('secrets are found in colour, in URLs, in .env files, in key blocks and in very long lines', async () => {
  const mark = (word) => `-----${word} PRIVATE KEY-----`
  const text = [
    `\u001b[31m${KEY}\u001b[0m`,
    `https://example.com/?q=a%20${KEY}`,
    `${mark('BEGIN')}\n${'madeUpKeyMaterial\n'.repeat(20)}${mark('END')}`,
    `${'x'.repeat(97)} ${KEY} `.repeat(3000),
  ].join('\n')
  const files = { text, '.env': 'DB_PASSWORD=made-up-in-a-file\n' }
  const options = { env: { DATABASE_URL: 'postgres://me:made-up-1@localhost/db' } }
  const { repository, output } = await runPrinting('cat .env text; echo $DATABASE_URL', options, files)
  expect(output).toContain('postgres://me:[redacted]@localhost/db')
  const traces = /made-up|madeUp|a1B2c3/
  expect(traces.exec(output)?.[0]).toBeUndefined()
  expect(filesWith(repository, traces)).toEqual([])
})

test("an agent's secrets reach no event, audit entry, manifest, report or result", async () => {
  const both = `${SECRET} ${KEY}`
  const stages = {
    q1: { ask: 'dev', prompt: `Use {{params.token}}`, schema: { type: 'object' } },
    code: { develop: 'dev', prompt: '{{q1.text}}' },
  }
  const asked = lines(toolUse('Bash', { command: `echo ${both}` }), answer(JSON.stringify({ [SECRET]: SECRET })))
  const reply = (call) => (call.stage === 'q1' ? asked : { exit: 1, stderr: `It broke on ${both}` })
  const { repository } = withStreamingAgent(reply, { stages, params: { token: {} } })
  const { output, stdout } = await repository.unison(['build', 'code', '--json', '-p', `token=${both}`], { env })
  expect(JSON.parse(stdout).halt.message).toContain('It broke on [redacted] [redacted]')
  expect(output).not.toMatch(TRACES)
  expect(filesWith(repository, TRACES)).toEqual([])
})

test('a finding and the source that it quotes are redacted in every report', async () => {
  const found = finding(`It holds ${KEY} and ${SECRET}`, { file: 'keys.js', line: 1 })
  const { repository } = withCommandAgent(() => reject(found), { stages: { review: { review: 'dev' } } })
  repository.write({ 'keys.js': `${KEY}\n${SECRET}\n` })
  for (const report of ['markdown', 'sarif', 'github']) {
    const { stdout, output } = await repository.unison(`build review --report ${report}`, { env })
    expect(stdout).toContain('redacted')
    expect(output).not.toMatch(TRACES)
  }
  expect(filesWith(repository, TRACES, 'runs')).toEqual([])
  expect(filesWith(repository, /made-up/)).toEqual([])
})

const UNRULY =
  'Start\u001b[2J\u001b]0;title\u0007\u009b1m\u202e\b\n::error::a\r  ::add-mask::b\n:\0:stop-commands::c\n##[group]d End'

function expectHarmless(text: string) {
  expect(text).not.toMatch(/[^\P{Cc}\t\n]|\u202e/u)
  expect(text).not.toMatch(/^\s*::|##\[/m)
}

test("an agent's words can neither drive the terminal nor issue a workflow command", async () => {
  const replies = { q1: UNRULY, review: reject(finding(UNRULY, { file: UNRULY })), code: { exit: 1, stderr: UNRULY } }
  const stages = {
    q1: { ask: 'dev', prompt: 'Well?' },
    review: { review: 'dev' },
    code: { develop: 'dev', prompt: 'Go' },
  }
  const { repository } = withCommandAgent((call) => replies[call.stage], { stages })
  repository.write({ 'README.md': UNRULY })
  for (const words of [
    'build q1 review code -k',
    'logs code',
    'build q1 review -k --json',
    'build q1 --report markdown',
  ]) {
    const { stdout, stderr } = await repository.unison(words)
    expect(stdout, words).toContain('End')
    for (const text of [stdout, stderr]) expectHarmless(text)
  }
  const { stdout } = await repository.unison('build review --report github')
  for (const line of stdout.trimEnd().split('\n')) expect(line).toMatch(/^::error (file=[^:]*,)?title=(F1|review) /)
})

test('bytes that are not text are logged as they are, and the end of a long output gets through a pipe (B28)', async () => {
  const { repository, stdout, code } = await runPrinting(
    String.raw`printf 'a\377\0b\n'; seq 100000; printf End; exit 1`,
  )
  expect(code).toBe(1)
  expect(logOf(repository).subarray(0, 5)).toEqual(Buffer.from('a\xff\0b\n', 'latin1'))
  expect(stdout).toMatch(/print \| 100000\nprint \| End\n[\s\S]*Next: /)
})

test('a great many blank lines do not stall the run (B28)', { timeout: 20_000 }, async () => {
  const { stdout } = await runPrinting("yes '' | head -n 1000000; echo End")
  expect(stdout.slice(-500)).toContain('print | End')
})
