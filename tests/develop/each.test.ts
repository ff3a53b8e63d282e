import { expect, test } from 'vitest'
import { createRepository, hold } from '../rig/index.js'

function migration() {
  const repository = createRepository({ 'src/a.js': 'a', 'src/[b] (1).js': 'b', 'src/c.txt': '' })
  const developer = repository.standIn((call) => {
    const item = call.env.UNISON_ITEM
    call.write({ [item]: null, [item.replace('.js', '.ts')]: call.read(item) })
  })
  repository.configure({
    agents: { dev: developer.agent },
    stages: {
      gone: { run: ['test', '!', '-e', '{{item}}'] },
      migrate: {
        develop: 'dev',
        each: ['src/*.js'],
        prompt: 'Migrate {{item}}',
        inputs: ['{{item}}'],
        only: ['{{item}}', 'src/*.ts'],
        until: ['gone'],
      },
    },
  })
  return { repository, developer }
}

test('each makes an instance for every file, cached alone, whose gates see the item', async () => {
  const { repository, developer } = migration()
  const first = await repository.build('migrate')
  expect(first).toMatchObject({
    code: 0,
    calls: 2,
    stages: { 'migrate[src/a.js]': { status: 'passed' }, 'gone[src/[b] (1).js]': { status: 'passed' } },
  })
  repository.write({ 'src/[b] (1).js': 'edited' })
  expect(await repository.build('migrate --apply')).toMatchObject({ code: 0, calls: 1 })
  expect(developer.calls[2].prompt).toContain('Migrate src/[b] (1).js')
  expect([repository.read('src/a.ts'), repository.read('src/[b] (1).ts')]).toEqual(['a', 'edited'])
  expect(await repository.build('migrate')).toMatchObject({ code: 0, calls: 0 })
})

test('--skip-failed goes on without a failed instance', async () => {
  const { repository, developer } = migration()
  const migrate = developer.handler
  developer.handler = (call) => (call.env.UNISON_ITEM === 'src/a.js' ? migrate(call) : 'I give up.')
  expect(await repository.build('migrate --skip-failed')).toMatchObject({
    code: 2,
    change: { files: ['src/a.js', 'src/a.ts'] },
  })
})

test('each takes a list from an earlier stage, and hands on a list of answers', async () => {
  const repository = createRepository()
  const tasks = [
    { name: 'one', size: 1 },
    { name: 'two', size: 2 },
    { name: 'two', size: 2 },
  ]
  const agent = repository.standIn(({ stage, prompt }) => (stage === 'plan' ? { tasks } : prompt))
  repository.configure({
    agents: { dev: agent.agent },
    stages: {
      plan: { ask: 'dev', prompt: 'List', schema: { type: 'object' } },
      work: { ask: 'dev', each: '{{plan.json.tasks}}', prompt: '{{item.name}} is {{item.size}}' },
      sum: { ask: 'dev', prompt: '{{work.text}}' },
      wrong: { run: 'true', each: '{{plan.text}}' },
    },
  })
  const result = await repository.build('sum')
  expect(result).toMatchObject({ code: 0, calls: 4, stages: { 'work[two]': { outputs: { text: 'two is 2' } } } })
  expect(JSON.parse(result.stages.sum.outputs.text)).toEqual(['one is 1', 'two is 2'])
  expect((await repository.build('wrong')).output).toContain('`each` needs a list')
})

test('commands with each run in the checkout, and a glob that matches nothing is no pass', async () => {
  const repository = createRepository({ 'a.md': 'a', 'b.md': 'b' })
  repository.configure({
    stages: {
      render: {
        run: 'cp "$UNISON_ITEM" "$UNISON_ITEM.html"',
        each: '*.md',
        inputs: ['{{item}}'],
        outputs: ['{{item}}.html'],
      },
      typo: { run: 'true', each: '*.mkd' },
    },
  })
  expect((await repository.build('render')).stages.render.outputs.files).toEqual(['a.md.html', 'b.md.html'])
  repository.write({ 'b.md': 'new' })
  expect((await repository.build('render')).stages).toMatchObject({
    'render[a.md]': { cached: true },
    'render[b.md]': { cached: false },
  })
  expect((await repository.build('typo')).code).toBe(1)
})

test('stages that share a lock never overlap, and others do', async () => {
  const repository = createRepository()
  const [locked, free] = [repository.standIn(hold), repository.standIn(hold)]
  repository.configure({
    agents: { dev: locked.agent },
    stages: {
      a: { run: locked.line, lock: 'db' },
      b: { ask: 'dev', prompt: 'x', lock: 'db' },
      c: { run: free.line },
      d: { run: free.line, needs: ['c'] },
    },
  })
  const run = repository.start('build a b d -j 4')
  const first = await locked.call(1)
  for (const number of [1, 2]) (await free.call(number)).finish('')
  await free.calls[1].ended
  expect(locked.count).toBe(1)
  first.finish('done')
  ;(await locked.call(2)).finish('done')
  expect((await run.done).code).toBe(0)
})

test('two stages that ask the same get an answer each', async () => {
  const repository = createRepository()
  const agent = repository.standIn(({ stage }) => stage)
  repository.configure({
    agents: { dev: agent.agent },
    stages: { a: { ask: 'dev', prompt: 'x' }, b: { ask: 'dev', prompt: 'x' } },
  })
  expect((await repository.build('a b')).stages).toMatchObject({
    a: { outputs: { text: 'a' } },
    b: { outputs: { text: 'b' } },
  })
})

test('the needs of a group with each see the item', async () => {
  const repository = createRepository({ 'a.txt': 'x', 'b.txt': '' })
  repository.configure({
    stages: { filled: { run: ['test', '-s', '{{item}}'] }, all: { each: '*.txt', needs: ['filled'] } },
  })
  expect(await repository.build('all -k')).toMatchObject({
    code: 1,
    stages: { 'filled[a.txt]': { status: 'passed' }, 'filled[b.txt]': { status: 'failed' } },
  })
})

test('a stage that reads the merged change of all instances is up to date after apply', async () => {
  const { repository } = migration()
  const config = JSON.parse(repository.read('unison.json'))
  const agents = { ...config.agents, writer: repository.standIn(() => 'Notes').agent }
  repository.configure({ agents, stages: { ...config.stages, notes: { ask: 'writer', prompt: '{{migrate.change}}' } } })
  expect((await repository.build('notes --apply')).calls).toBe(3)
  expect(await repository.build('notes')).toMatchObject({ code: 0, calls: 0 })
})
