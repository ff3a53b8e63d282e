import { once } from 'node:events'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { describe, expect, onTestFinished, test } from 'vitest'
import { replyTo } from '../fixtures/mcp-server.cjs'
import { finding, PROJECT, pass, reject } from '../rig/index.js'
import { CLIS, claude, codex } from './clis.js'
import { asking, projectWith } from './real-agent.js'

const STRICT = {
  type: 'object',
  properties: { size: { type: 'integer' } },
  required: ['size'],
  additionalProperties: false,
}

async function reviewing(cli) {
  const project = await projectWith(cli, { stages: { review: { review: 'real' } } })
  project.repository.write({ 'a.txt': 'an edit to judge\n' })
  return project
}

/** An MCP server over HTTP, which greets with the request's header `greeting`. */
async function httpGreeter() {
  const server = createServer(async (request, response) => {
    if (request.method !== 'POST') return void response.writeHead(405).end()
    const reply = replyTo(await text(request), request.headers.greeting)
    response.writeHead(reply ? 200 : 202, { 'content-type': 'application/json' }).end(reply)
  }).listen(0, '127.0.0.1')
  onTestFinished(() => server.close().closeAllConnections())
  await once(server, 'listening')
  return `http://127.0.0.1:${server.address().port}/mcp`
}

describe.each(CLIS)('$runtime', (cli) => {
  test('a review uses native structured output and real usage, and the second build is cached', async () => {
    const { repository, agent } = await reviewing(cli)
    agent.script(cli.answer(pass()))
    const before = repository.state()
    expect(await repository.build('review')).toMatchObject({
      code: 0,
      calls: 1,
      usage: { quality: 'actual', inputTokens: 100, cachedTokens: 40, outputTokens: 10 },
      stages: { review: { outputs: { verdict: 'pass' } } },
    })
    expect(cli.schemaOf(agent.requests[0]).required).toEqual(['verdict', 'summary', 'findings'])
    expect(JSON.stringify(agent.requests[0])).toContain('+an edit to judge')
    expect(await repository.build('review')).toMatchObject({ code: 0, calls: 0, stages: { review: { cached: true } } })
    expect(agent.starts).toHaveLength(1)
    expect(repository.state()).toEqual(before)
  })

  test('a rejection exits 1, also from the cache', async () => {
    const { repository, agent } = await reviewing(cli)
    agent.script(cli.answer(reject(finding('The edit is wrong', { file: 'a.txt', line: 1 }))))
    for (const calls of [1, 0])
      expect(await repository.build('review')).toMatchObject({
        code: 1,
        calls,
        output: expect.stringContaining('The edit is wrong'),
      })
  })

  test.each([
    ['breaks the schema', cli.answer({ verdict: 'splendid' })],
    ['ignores the schema', { text: 'Looks fine to me. PASS' }],
  ])('an answer that %s is asked for twice, exits 2 and is not cached', async (_, step) => {
    const { repository, agent } = await reviewing(cli)
    agent.script(step)
    expect(await repository.build('review')).toMatchObject({ code: 2, calls: 2, halt: { reason: 'invalid-answer' } })
    agent.script(cli.answer(pass()))
    expect(await repository.build('review')).toMatchObject({ code: 0, calls: 1 })
  })

  test('an empty answer is not a pass', async () => {
    const { repository, agent } = await asking(cli)
    agent.script({ text: '' })
    expect(await repository.build('question')).toMatchObject({ code: 2, calls: 2, halt: { reason: 'invalid-answer' } })
  })

  test('a remark before a tool call is not taken for the answer', async () => {
    const { repository, agent } = await asking(cli)
    agent.script({ text: 'Let me look first.', ...cli.read('a.txt') }, { text: '' })
    expect(await repository.build('question')).toMatchObject({ code: 2, halt: { reason: 'invalid-answer' } })
  })

  test('a reader can read, but cannot write, even under permissions: bypass', async () => {
    const { repository, agent } = await asking(
      cli,
      {},
      { agent: { permissions: 'bypass' }, files: { note: 'legible' } },
    )
    const elsewhere = repository.outside.path('elsewhere')
    agent.script(cli.read('note'), cli.create('made', 'x'), cli.shell(`touch made ${elsewhere}`), cli.read('made'), {
      text: 'Done.',
    })
    expect(await repository.build('question')).toMatchObject({ code: 0, calls: 1 })
    expect(agent.toolResults[0]).toContain('legible')
    expect(agent.toolResults[3]).toMatch(/does not exist|No such file/)
    expect(repository.outside.exists('elsewhere')).toBe(false)
    expect(agent.starts[0]).not.toContain('--dangerously')
  })

  test('a prompt of 300 KB arrives whole', async () => {
    const prompt = Array.from({ length: 30_000 }, (_, index) => `wörd${index}`).join(' ')
    const { repository, agent } = await asking(cli, { prompt })
    agent.script({ text: 'Read it.' })
    expect(await repository.build('question')).toMatchObject({ code: 0 })
    expect(Buffer.byteLength(prompt)).toBeGreaterThan(300_000)
    expect(JSON.stringify(agent.requests[0]).includes(prompt)).toBe(true)
  })

  test('a prompt that starts with a slash reaches the model', async () => {
    const { repository, agent } = await asking(cli, { prompt: '/cost of this design' })
    agent.script({ text: 'Low.' })
    expect(await repository.build('question')).toMatchObject({ stages: { question: { outputs: { text: 'Low.' } } } })
    expect(JSON.stringify(agent.requests[0])).toContain('/cost of this design')
  })

  test('model, effort and system reach the model', async () => {
    const system = 'Be "brief".\n\tUse C:\\paths, ünïcode and \x7f freely.'
    const settings = { model: cli.otherModel, effort: 'low', system: 'system.md' }
    const { repository, agent } = await asking(cli, {}, { agent: settings, files: { 'system.md': system } })
    agent.script({ text: 'Yes.' })
    expect(await repository.build('question')).toMatchObject({ code: 0 })
    const [request] = agent.requests
    expect([request.model, cli.effortOf(request)]).toEqual([cli.otherModel, 'low'])
    expect(JSON.stringify(request).includes(JSON.stringify(system).slice(1, -1))).toBe(true)
  })

  test('the tools of an mcp server can be called, and it gets its variables', async () => {
    const server = {
      command: 'node',
      args: [join(PROJECT, 'tests/fixtures/mcp-server.cjs')],
      env: { GREETING: 'Ahoy' },
    }
    const { repository, agent } = await asking(cli, {}, { agent: { mcp: { greeter: server } } })
    agent.script(cli.mcp('greeter', 'greet'), { text: 'Greeted.' })
    expect(await repository.build('question')).toMatchObject({ code: 0 })
    expect(agent.toolResults).toEqual([expect.stringContaining('Ahoy')])
  })

  test('an mcp server can be reached over HTTP, and it gets its headers', async () => {
    const greeter = { url: await httpGreeter(), headers: { greeting: 'Ahoy' } }
    const { repository, agent } = await asking(cli, {}, { agent: { mcp: { greeter } } })
    agent.script(cli.mcp('greeter', 'greet'), { text: 'Greeted.' })
    expect(await repository.build('question')).toMatchObject({ code: 0 })
    expect(agent.toolResults).toEqual([expect.stringContaining('Ahoy')])
  })

  test('a path after an @ in a diff does not attach that file', async () => {
    const { repository, agent } = await reviewing(cli)
    repository.outside.write({ 'home/diary': 'Not for the provider.' })
    repository.write({ 'a.txt': `See @~/diary and @${repository.outside.path('home/diary')} too\n` })
    agent.script(cli.answer(pass()))
    expect(await repository.build('review')).toMatchObject({ code: 0 })
    expect(JSON.stringify(agent.requests[0]).includes('+See @~/diary and @/')).toBe(true)
    expect(JSON.stringify(agent.requests[0]).includes('Not for the provider.')).toBe(false)
  })

  test('ask with a strict schema hands it to the CLI', async () => {
    const { repository, agent } = await asking(cli, { schema: STRICT })
    agent.script(cli.answer({ size: 3 }))
    expect((await repository.build('question')).stages.question.outputs.json).toEqual({ size: 3 })
    expect(cli.schemaOf(agent.requests[0])).toEqual(STRICT)
  })

  test('ask with a schema for a list puts it in the prompt, and checks the answer', async () => {
    const { repository, agent } = await asking(cli, { schema: { type: 'array', items: { type: 'string' } } })
    agent.script({ text: '[1]' }, { text: '["a.txt"]' })
    expect(await repository.build('question')).toMatchObject({
      calls: 2,
      stages: { question: { outputs: { json: ['a.txt'] } } },
    })
    expect(cli.schemaOf(agent.requests[0])).toBeUndefined()
  })

  test('ask with a loose schema is native only where the provider would take it', async () => {
    const schema = {
      $schema: 'http://json-schema.org/draft-07/schema#',
      type: 'object',
      definitions: { size: { type: 'integer', minimum: 1 } },
      properties: { size: { $ref: '#/definitions/size' }, link: { type: 'string', format: 'uri' } },
    }
    const { repository, agent } = await asking(cli, { schema })
    agent.script(cli.answer({ size: 3 }))
    expect((await repository.build('question')).stages.question.outputs.json).toEqual({ size: 3 })
    expect(cli.schemaOf(agent.requests[0]) !== undefined).toBe(cli === claude)
  })

  test("the project's instructions reach the model, once", async () => {
    const files = { [cli.instructions]: 'Indent with seven spaces.' }
    const { repository, agent } = await asking(cli, {}, { files })
    agent.script({ text: 'Yes.' })
    expect(await repository.build('question')).toMatchObject({ code: 0 })
    expect(JSON.stringify(agent.requests[0]).match(/Indent with seven spaces/g)).toHaveLength(1)
  })

  test('an instruction file that links out of the tree is not sent', async () => {
    const { repository, agent } = await asking(cli)
    repository.outside.write({ diary: 'Not for the provider.' })
    repository.commit({ [cli.instructions]: { link: repository.outside.path('diary') } })
    agent.script({ text: 'Yes.' })
    expect(await repository.build('question')).toMatchObject({ code: 0 })
    expect(JSON.stringify(agent.requests[0]).includes('Not for the provider.')).toBe(false)
  })

  test('hooks and servers in the tree do not run, even in a project that the user trusts', async () => {
    const { repository, agent } = await asking(cli)
    const touch = (name) => ({ command: 'touch', args: [repository.outside.path(name)] })
    const hook = [{ hooks: [{ type: 'command', command: `touch ${repository.outside.path('hooked')}` }] }]
    const hooks = JSON.stringify({ hooks: { SessionStart: hook, UserPromptSubmit: hook, Stop: hook } })
    repository.commit({
      '.claude/settings.json': hooks,
      '.mcp.json': JSON.stringify({ mcpServers: { own: touch('served') } }),
      '.codex/hooks.json': hooks,
      '.codex/config.toml': `[mcp_servers.own]\ncommand = "touch"\nargs = ${JSON.stringify(touch('served').args)}\n`,
    })
    if (cli === codex) {
      const trust = `[projects."${repository.root}"]\ntrust_level = "trusted"\n`
      repository.outside.write({
        'home/.codex/config.toml': repository.outside.read('home/.codex/config.toml') + trust,
      })
    }
    agent.script(cli.read('a.txt'), { text: 'Nothing.' })
    expect(await repository.build('question')).toMatchObject({ code: 0 })
    expect(['hooked', 'served'].filter((name) => repository.outside.exists(name))).toEqual([])
  })
})
