import { execFile } from 'node:child_process'
import { utimesSync } from 'node:fs'
import { promisify } from 'node:util'
import { expect, test } from 'vitest'
import { CLI, createRepository } from '../rig/index.js'
import { withCommandAgent } from './fixtures.js'

const numbered = (count: number, make) => Array.from({ length: count }, (_, index) => make(index))

const stagesNamed = (count: number) => Object.fromEntries(numbered(count, (index) => [`s${index}`, { run: 'true' }]))

const OVERSIZE = {
  '50,000': () => ({ 'unison.json': JSON.stringify({ stages: stagesNamed(50_001) }) }),
  '16 deep': () =>
    Object.fromEntries(
      numbered(19, (depth) => [
        depth === 0 ? 'unison.json' : `${depth}.json`,
        JSON.stringify({ stages: { s0: depth < 18 ? { pipeline: `./${depth + 1}.json` } : { run: 'true' } } }),
      ]),
    ),
  '10 MB': () => ({ 'unison.yaml': `# ${'x'.repeat(10_000_000)}` }),
  aliases: () => ({
    'unison.yaml': numbered(
      12,
      (level) => `a${level}: &a${level} [${numbered(9, () => (level ? `*a${level - 1}` : 'x'))}]`,
    ).join('\n'),
  }),
}

test.for(Object.keys(OVERSIZE))(
  'a config past the limit on %s is refused by name',
  { timeout: 20_000 },
  async (name) => {
    const repository = createRepository(OVERSIZE[name](), { isUnborn: true })
    expect(await repository.build('s0')).toMatchObject({ code: 1, error: expect.stringContaining(name) })
  },
)

test('an answer that never ends is cut off at 16 MB', { timeout: 20_000 }, async () => {
  const { repository } = withCommandAgent(undefined, { dev: { command: ['yes', 'An answer without an end'] } })
  const { code, calls, halt } = await repository.build('q1')
  expect({ code, calls, ...halt }).toMatchObject({ code: 2, calls: 1, message: expect.stringContaining('16 MB') })
})

const asSavedOnWindows = (text: string) => `\ufeff${text.replaceAll('\n', '\r\n')}`

test.for(['yaml', 'json'])('a %s config and a prompt work with BOM, CRLF, non-ASCII and spaces', async (format) => {
  const repository = createRepository(undefined, { name: 'my prøject (2)' })
  repository.env.XDG_CACHE_HOME = repository.outside.path('my cäche')
  const agent = repository.standIn((call) => call.write({ 'übersicht 日本.txt': 'x' }))
  const run = "test -f 'übersicht 日本.txt'\ntrue\n"
  const develop = { develop: 'dev', promptFile: 'my prompts/größe.md', until: ['prüfen'] }
  const configs = {
    json: JSON.stringify({ agents: { dev: agent.agent }, stages: { prüfen: { run }, ändern: develop } }, null, '\t'),
    yaml: [
      `agents:\n  dev: ${JSON.stringify(agent.agent)}`,
      `stages:\n  ändern: ${JSON.stringify(develop)}`,
      `  prüfen:\n    run: |\n${run.replace(/^(?=.)/gm, '      ')}`,
    ].join('\n'),
  }
  repository.write({ [`unison.${format}`]: asSavedOnWindows(configs[format]) })
  repository.write({ 'my prompts/größe.md': asSavedOnWindows('Größe 日本\nSecond line\n') })
  expect(await repository.build('ändern')).toMatchObject({ code: 0, change: { files: ['übersicht 日本.txt'] } })
  expect(agent.calls[0].prompt).toContain('\nGröße 日本\nSecond line')
})

const EDIT = { runtime: 'command', command: ['sh', '-c', 'cp source copy; git add copy'] }
const VERDICT = { runtime: 'command', command: ['echo', '{"verdict":"pass","summary":"Sound.","findings":[]}'] }
const PROJECT = {
  source: 'text\n',
  'unison.json': JSON.stringify({
    agents: { dev: EDIT, critic: VERDICT },
    stages: {
      test: { run: 'test -f copy', inputs: ['copy'] },
      review: { review: 'critic', needs: ['test'] },
      code: { develop: 'dev', prompt: 'Copy it', until: ['review'] },
    },
  }),
}

const CHECKOUTS = {
  'an unborn HEAD': () => createRepository(PROJECT, { isUnborn: true }),
  'a detached HEAD': () => {
    const repository = createRepository(PROJECT)
    repository.git('checkout', '--detach')
    return repository
  },
  'a shallow clone': () => {
    const origin = createRepository()
    origin.commit(PROJECT)
    origin.git('clone', '--depth=1', `file://${origin.root}`, origin.outside.path('clone'))
    return origin.at(origin.outside.path('clone'))
  },
}

test.for(Object.keys(CHECKOUTS))('a change is built and applied with %s', async (name) => {
  const repository = CHECKOUTS[name]()
  const before = repository.state()
  expect(await repository.build('code')).toMatchObject({ code: 0, calls: 2 })
  expect(repository.state()).toEqual(before)
  expect((await repository.unison('apply')).code).toBe(0)
  expect(repository.read('copy')).toBe('text\n')
})

test('a config in a subfolder is found from below, and its paths are its own', async () => {
  const files = Object.fromEntries(Object.entries(PROJECT).map(([name, text]) => [`apps/web/${name}`, text]))
  const repository = createRepository({ ...files, 'apps/web/deep/file': '' })
  const built = await repository.build('code', { cwd: 'apps/web/deep' })
  expect(built).toMatchObject({ code: 0, change: { files: ['apps/web/copy'] } })
  expect(await repository.build('code --config apps/web/unison.json')).toMatchObject({ code: 0, calls: 0 })
})

test("a build from a git hook keeps its agents away from the commit's index", async () => {
  const repository = createRepository(PROJECT)
  const hook = `#!/bin/sh\nnode ${CLI} build code --json > "$HOME/result"\n`
  repository.write({ '.git/hooks/pre-commit': { executable: hook }, source: 'edited\n' })
  const identity = ['-c', 'user.name=Test', '-c', 'user.email=test@example.com']
  await promisify(execFile)('git', [...identity, 'commit', '-am', 'Edit'], {
    cwd: repository.root,
    env: repository.env,
  })
  const { change } = JSON.parse(repository.outside.read('home/result'))
  expect(repository.git('show', `${change.commit}:copy`)).toBe('edited')
  expect(repository.git('show', '--name-only', '--format=')).toBe('source')
  expect(repository.git('status', '--porcelain')).toBe('')
})

test('an agent sees an edit that keeps the size and the time, made in the second in which git saw the file', async () => {
  const { repository } = withCommandAgent((call) => call.read('source'))
  const unpack = (source: string) => repository.write({ source }) ?? utimesSync(repository.path('source'), 1e9, 1e9)
  unpack('first')
  repository.git('add', 'source')
  unpack('other')
  expect(await repository.build('q1')).toMatchObject({ stages: { q1: { outputs: { text: 'other' } } } })
})
