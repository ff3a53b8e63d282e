import { once } from 'node:events'
import { createServer } from 'node:net'
import { describe, expect, onTestFinished, test } from 'vitest'
import { CLIS, claude, codex } from './clis.js'
import { developing } from './real-agent.js'

const DONE = { text: 'Done.' }

const SERVER_TEST = `const server = require('node:http').createServer((_, response) => response.end('served ' + 6 * 7))
server.listen(0, '127.0.0.1', async () => {
  console.log(await (await fetch('http://127.0.0.1:' + server.address().port)).text())
  process.exit(0)
})`

describe.each(CLIS)('$runtime', (cli) => {
  test.each([
    ['a compound line', `test -f done && node -e "console.log('ran ' + (6 * 7))" 2>&1 | tail -n 1; node -v`, 'ran 42'],
    ['a line with variables and a subshell', `(cd lib && MODE=ran node -p "process.env.MODE + 42")`, 'ran42'],
    ['a test that listens on loopback', 'node server-test.cjs', 'served 42'],
  ])('a developer edits a file and runs its gate, %s, with no bypass flag', async (_, gate, printed) => {
    const files = { 'server-test.cjs': SERVER_TEST, 'lib/b.txt': 'b\n' }
    const { repository, agent } = await developing(cli, { gate, files })
    agent.script(cli.create('done', 'yes'), cli.shell(gate), DONE)
    const before = repository.state()
    const built = await repository.build('code')
    expect(built).toMatchObject({ code: 0, calls: 1, change: { files: ['done'] } })
    expect(agent.toolResults[1]).toContain(printed)
    expect(repository.git('show', `${built.change.commit}:done`)).toBe('yes')
    expect(agent.starts[0]).not.toContain('--dangerously')
    expect(repository.state()).toEqual(before)
  })

  test('a gate finds its program on the PATH that Unison was given', async () => {
    const { repository, agent } = await developing(cli, { gate: 'own-checker' })
    repository.outside.write({ 'bin/own-checker': { executable: '#!/bin/sh\necho "checked $((6 * 7))"\n' } })
    agent.script(cli.create('done', 'yes'), cli.shell('own-checker'), DONE)
    expect(await repository.build('code')).toMatchObject({ code: 0 })
    expect(agent.toolResults[1]).toContain('checked 42')
  })

  test('a command in allow runs, with further arguments', async () => {
    const files = { 'make.cjs': "require('node:fs').writeFileSync(process.argv[2], '')" }
    const { repository, agent } = await developing(cli, { agent: { allow: ['node make.cjs'] }, files })
    agent.script(cli.shell('node make.cjs done'), DONE)
    expect(await repository.build('code')).toMatchObject({ code: 0, change: { files: ['done'] } })
  })

  test('a command and an edit that are not allowed are refused and reported', async () => {
    const { repository, agent } = await developing(cli)
    const elsewhere = repository.outside.path('home/elsewhere')
    agent.script(cli.shell(`node -e "fs.writeFileSync('${elsewhere}', '')"`), cli.create(elsewhere, 'x'), DONE)
    const { code, halt } = await repository.build('code')
    expect(repository.outside.exists('home/elsewhere')).toBe(false)
    expect(code).toBe(2)
    expect(halt.message).toMatch(/The agent was refused: \w+ node -e "fs.writeFileSync.*, write \S+elsewhere/i)
  })

  test('a developer cannot write to the checkout or to other worktrees, though they are in the temporary folder', async () => {
    const { repository, agent } = await developing(cli)
    const env = { XDG_CACHE_HOME: repository.outside.path('tmp/cache') }
    const neighbour = 'tmp/cache/unison/neighbour'
    repository.outside.write({ [`${neighbour}/a.txt`]: 'a\n' })
    const targets = [repository.path('stray'), repository.outside.path(`${neighbour}/stray`)]
    agent.script(...targets.map((path) => cli.shell(`touch ${path}`)), cli.create('done', 'yes'), DONE)
    expect(await repository.build('code', { env })).toMatchObject({ code: 0 })
    expect([repository.exists('stray'), repository.outside.exists(`${neighbour}/stray`)]).toEqual([false, false])
  })

  test('a gate can use the temporary folder', async () => {
    const gate = `node -p "fs.existsSync(fs.mkdtempSync(os.tmpdir() + '/gate')) && 6 * 7 + ' made'"`
    const { repository, agent } = await developing(cli, { gate })
    agent.script(cli.create('done', 'yes'), cli.shell(gate), DONE)
    expect(await repository.build('code')).toMatchObject({ code: 0 })
    expect(agent.toolResults[1]).toContain('42 made')
  })

  test('permissions: bypass passes the bypass flag', async () => {
    const { repository, agent } = await developing(cli, { agent: { permissions: 'bypass' } })
    const elsewhere = repository.outside.path('home/elsewhere')
    agent.script(cli.shell(`touch done ${elsewhere}`), DONE)
    const built = await repository.build('code')
    expect(agent.starts[0]).toContain(cli.bypassFlag)
    // Claude Code will not take that flag from root, and the user must hear why.
    const isRefused = cli === claude && process.getuid() === 0
    expect(built).toMatchObject(
      isRefused ? { code: 2, halt: { message: expect.stringContaining('root') } } : { code: 0 },
    )
    expect(repository.outside.exists('home/elsewhere')).toBe(!isRefused)
  })

  test('with the config in a subfolder, a developer starts there and can edit the whole tree', async () => {
    const { repository, agent } = await developing(cli, { folder: 'packages/my app' })
    agent.script(cli.create('done', 'yes'), cli.create('../../top.txt', 'top'), DONE)
    expect(await repository.build('code', { cwd: 'packages/my app' })).toMatchObject({
      code: 0,
      change: { files: ['packages/my app/done', 'top.txt'] },
    })
  })

  test('SIGINT during a tool exits 130, ends the tool, keeps the edits and caches nothing', async () => {
    const { repository, agent } = await developing(cli)
    const port = await loopbackBell()
    const gate = `node -e "net.connect(${port.number}, '127.0.0.1')"`
    repository.configure({
      agents: { real: { runtime: cli.runtime, allow: [gate] } },
      stages: { code: { develop: 'real', prompt: 'Finish it' } },
    })
    agent.script(cli.create('half', 'way'), cli.shell(gate), { hang: true })
    const run = repository.start('build code')
    await Promise.race([port.rung, run.done])
    expect(agent.processes).toContainEqual(expect.stringMatching(/^node -e net\.connect/))
    run.child.kill('SIGINT')
    expect(await run.done).toMatchObject({ code: 130 })
    expect(agent.processes).toEqual([])
    const partial = repository.refs().find((ref) => ref.includes('partial'))
    expect(repository.git('show', `${partial}:half`)).toBe('way')
    agent.script(cli.create('done', 'yes'), DONE)
    expect(await repository.build('code')).toMatchObject({ code: 0, calls: 1 })
  })
})

test('Claude Code may run a gate with a subshell only word for word', async () => {
  const gate = '(test -f done)'
  const { repository, agent } = await developing(claude, { gate })
  agent.script(claude.shell(`${gate}; node -e "fs.writeFileSync('done', '')"`), DONE)
  expect(await repository.build('code')).toMatchObject({
    code: 2,
    halt: { message: expect.stringContaining('The agent was refused') },
  })
})

test("Codex's default model, which calls its tools from a script, edits and has its refusals reported", async () => {
  const { repository, agent } = await developing(codex)
  const { outside } = repository
  outside.write({ 'home/.codex/config.toml': outside.read('home/.codex/config.toml').replace(/^model = .*/, '') })
  agent.script(
    { tool: 'exec', input: `text(await tools.exec_command({ cmd: 'touch ${outside.path('stray')}' }))` },
    DONE,
  )
  expect((await repository.build('code')).halt.message).toContain(`refused: execute touch ${outside.path('stray')}`)
  agent.script(
    { tool: 'exec', input: `await tools.apply_patch(${JSON.stringify(codex.create('done', 'yes').input)})` },
    DONE,
  )
  expect(await repository.build('code --force')).toMatchObject({ code: 0, change: { files: ['done'] } })
})

/** A port that tells the test when a process has connected, and keeps that process waiting. */
async function loopbackBell() {
  const server = createServer((socket) => socket.on('error', () => {})).listen(0, '127.0.0.1')
  onTestFinished(() => void server.close())
  await once(server, 'listening')
  return { number: server.address().port, rung: once(server, 'connection') }
}
