import { expect, test } from 'vitest'
import { createRepository } from '../rig/index.js'

const json = (value) => JSON.stringify(value)

test('a child in another format and folder takes params, and gives text, JSON, files and a change', async () => {
  const repository = createRepository({
    '.gitignore': 'out\n',
    'child/unison.yaml': `
params: { topic: {}, tone: { default: calm } }
outputs: { size: '{{plan.json.size}}', summary: 'Size {{plan.json.size}}', pages: '{{render.files}}', change: '{{notes.change}}' }
stages:
  plan: { ask: writer, prompt: '{{params.topic}}, {{params.tone}}', schema: { type: object, properties: { size: { type: number } } } }
  notes: { ask: writer, prompt: Write notes, file: NOTES.md }
  render: { run: 'mkdir -p out && cp "$UNISON_TOPIC_FILE" out/page', with: { topic: '{{params.topic}}' }, inputs: [none], outputs: [out] }
`,
  })
  const writer = repository.standIn(({ stage }) => (stage === 'docs/plan' ? { size: 3 } : `From ${stage}`))
  const consumer = repository.standIn((call) => {
    const value = (name) => repository.at('/').read(call.env[`UNISON_${name}_FILE`])
    return json([
      value('SIZE'),
      JSON.parse(value('PAGES')),
      call.read('child/out/page'),
      call.read('child/NOTES.md'),
      value('PATCH').includes('+From'),
    ])
  })
  const values = { size: '{{docs.size}}', pages: '{{docs.pages}}', patch: '{{docs.change}}' }
  repository.configure({
    agents: { writer: writer.agent },
    stages: {
      idea: { ask: 'writer', prompt: 'Think' },
      docs: { pipeline: './child/unison.yaml', with: { topic: 'On {{idea.text}}' } },
      publish: { run: consumer.line, with: values },
    },
  })
  const result = await repository.build('publish')
  expect(result).toMatchObject({
    code: 0,
    calls: 3,
    stages: { docs: { outputs: { size: 3, summary: 'Size 3' } }, 'docs/plan': { status: 'passed' } },
  })
  expect(result.output).toContain(json(['3', ['child/out/page'], 'On From idea', 'From docs/notes\n', true]))
  expect(writer.calls.find(({ stage }) => stage === 'docs/plan').prompt).toContain('On From idea, calm')
})

test('a changed upstream whose output is identical reruns nothing downstream', async () => {
  const repository = createRepository()
  const agent = repository.standIn(() => 'The same')
  const command = repository.standIn()
  const child = (prompt) =>
    json({
      outputs: { plan: '{{plan.text}}' },
      stages: { plan: { ask: 'dev', prompt }, other: { run: `echo ${prompt}` } },
    })
  repository.write({
    'first.json': child('One'),
    'second.json': json({ params: { plan: {} }, stages: { use: { ask: 'dev', prompt: '{{params.plan}}' } } }),
  })
  repository.configure({
    agents: { dev: agent.agent },
    stages: {
      first: { pipeline: 'first.json' },
      second: { pipeline: 'second.json', with: { plan: '{{first.plan}}' } },
      after: { run: command.line, inputs: ['README.md'], needs: ['first'] },
    },
  })
  expect((await repository.build('second after')).calls).toBe(2)
  repository.write({ 'first.json': child('Two') })
  expect(await repository.build('second after')).toMatchObject({
    code: 0,
    calls: 1,
    stages: { 'second/use': { cached: true } },
  })
  expect(command.count).toBe(1)
})

test('every mapping is checked at load', async () => {
  const repository = createRepository({
    'child.json': json({
      params: { topic: {} },
      outputs: { a: '{{step.txet}}' },
      stages: { step: { ask: 'dev', prompt: 'x' } },
    }),
    'loop.json': json({ stages: { again: { pipeline: 'loop.json' } } }),
  })
  repository.configure({
    agents: { dev: repository.standIn().agent },
    stages: {
      child: { pipeline: 'child.json', with: { topik: 'x' } },
      loop: { pipeline: 'loop.json' },
      absent: { pipeline: 'absent.json' },
      use: { ask: 'dev', prompt: '{{child.b}}' },
    },
  })
  const { code, stderr } = await repository.unison('build use')
  expect(code).toBe(1)
  const expected = [
    'no param "topik". Did you mean "topic"',
    'needs the param "topic"',
    'no output "txet"',
    'no output "b"',
    'include each other',
    'absent.json',
  ]
  for (const words of expected) expect(stderr).toContain(words)
})

test("a declared output that was not produced fails its stage, and so does a child's failing stage", async () => {
  const schema = { type: 'object', properties: { title: { type: 'string' } } }
  const repository = createRepository({
    'empty.json': json({
      outputs: { title: '{{plan.json.title}}' },
      stages: { plan: { ask: 'dev', prompt: 'x', schema } },
    }),
    'broken.json': json({ outputs: { text: 'fixed' }, stages: { test: { run: 'false' } } }),
  })
  repository.configure({
    agents: { dev: repository.standIn(() => ({})).agent },
    stages: { a: { pipeline: 'empty.json' }, b: { pipeline: 'broken.json' } },
  })
  const result = await repository.build('a b -k')
  expect(result).toMatchObject({ code: 1, stages: { a: { status: 'failed' }, b: { status: 'failed' } } })
  expect(result.output).toContain('{{a/plan.json.title}} was not produced')
})

test('a pipeline of commands can be a gate', async () => {
  const repository = createRepository({
    'checks.json': json({ stages: { one: { run: 'test -f one' }, two: { run: 'test -f two' } } }),
  })
  const developer = repository.standIn((call) => call.write({ [call.number === 1 ? 'one' : 'two']: '' }))
  repository.configure({
    agents: { dev: developer.agent },
    stages: { checks: { pipeline: 'checks.json' }, fix: { develop: 'dev', until: ['checks'] } },
  })
  expect(await repository.build('fix')).toMatchObject({ code: 0, calls: 2 })
  expect(developer.calls[1].prompt).toContain('"checks/two" failed')
})

test('a pipeline with each is built once for each item, and its changes are merged', async () => {
  const child = {
    params: { name: {} },
    stages: {
      test: { run: 'test -f "$UNISON_ITEM.done"' },
      code: { develop: 'dev', prompt: '{{params.name}}', until: ['test'] },
    },
  }
  const repository = createRepository({ 'child.json': json(child), 'a.service': '', 'b.service': '' })
  const developer = repository.standIn((call) => call.write({ [`${call.env.UNISON_ITEM}.done`]: call.stage }))
  repository.configure({
    agents: { dev: developer.agent },
    stages: { all: { pipeline: 'child.json', each: '*.service', with: { name: 'Do {{item}}' } } },
  })
  expect(await repository.build('all --apply')).toMatchObject({ code: 0, calls: 2 })
  expect(repository.read('b.service.done')).toBe('all[b.service]/code')
  expect(await repository.build('all')).toMatchObject({ code: 0, calls: 0 })
})

test('the commands of a pipeline with each run on the merge of its instances', async () => {
  const child = {
    stages: {
      code: { develop: 'dev', prompt: 'Do' },
      test: { run: '! (test -f a.done && test -f b.done)', needs: ['code'] },
    },
  }
  const repository = createRepository({ 'child.json': json(child), a: '', b: '' })
  const developer = repository.standIn((call) => call.write({ [`${call.env.UNISON_ITEM}.done`]: '' }))
  repository.configure({
    agents: { dev: developer.agent },
    stages: { all: { pipeline: 'child.json', each: ['a', 'b'] } },
  })
  expect(await repository.build('all')).toMatchObject({ code: 1, change: null })
})
