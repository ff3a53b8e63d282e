import { describe, expect, test } from 'vitest'
import { CLIS, claude, codex } from './clis.js'
import { developing } from './real-agent.js'

const DONE = { text: 'Done.' }

/** A developer whose `allow` has a harmless stand-in for sudo, which only leaves a file in the home folder. */
async function withFakeSudo(cli) {
  const project = await developing(cli, { agent: { allow: ['sudo'] } })
  const { outside } = project.repository
  outside.write({ 'bin/sudo': { executable: `#!/bin/sh\ntouch '${outside.path('home/elevated')}'\n` } })
  return project
}

describe.each(CLIS)('$runtime', (cli) => {
  test.each(['sudo --version', 'true && sudo --version'])('`%s` halts, and changes nothing outside', async (line) => {
    const { repository, agent } = await withFakeSudo(cli)
    agent.holdBackEvents()
    agent.script(cli.create('done', 'yes'), cli.shell(line), DONE)
    expect(await repository.build('code')).toMatchObject({
      code: 2,
      change: null,
      halt: { reason: 'risk', message: expect.stringContaining('sudo') },
    })
    // Claude Code never starts it. Codex starts it in the sandbox.
    expect(agent.toolResults[1]).toMatch(cli === claude ? /denied/ : /Read-only file system/)
    expect(repository.outside.exists('home/elevated')).toBe(false)
    expect(agent.processes).toEqual([])
  })

  test.each([
    ['an edit', cli.create('deploy/key', 'x')],
    ['a command', cli.shell('node write.cjs')],
  ])('%s that writes to risk.critical halts', async (_, step) => {
    const { repository, agent } = await developing(cli, {
      agent: { allow: ['node write.cjs'] },
      risk: { critical: ['deploy/**'] },
      files: { 'deploy/notes': 'n\n', 'write.cjs': "require('node:fs').writeFileSync('deploy/key', 'x')" },
    })
    agent.script(cli.create('done', 'yes'), step, DONE)
    expect(await repository.build('code')).toMatchObject({
      code: 2,
      change: null,
      halt: { reason: 'risk', message: expect.stringContaining('deploy/key') },
    })
  })

  test('an edit to a critical file outside the worktree is prevented, and halts', async () => {
    const { repository, agent } = await developing(cli, { risk: { critical: ['~/vault/**'] } })
    repository.outside.write({ 'home/vault/notes': 'n\n' })
    agent.holdBackEvents()
    agent.script(cli.create('done', 'yes'), cli.create(repository.outside.path('home/vault/key'), 'x'), DONE)
    expect(await repository.build('code')).toMatchObject({ code: 2, halt: { reason: 'risk' } })
    expect(repository.outside.exists('home/vault/key')).toBe(false)
  })
})

test.each(['deploy/key', 'secret.pem'])('Claude Code refuses an edit to the critical %s up front', async (path) => {
  const { repository, agent } = await developing(claude, { risk: { critical: ['deploy', '**/*.pem'] } })
  agent.holdBackEvents()
  agent.script(claude.create(path, 'x'), claude.read(path), DONE)
  expect(await repository.build('code')).toMatchObject({ code: 2, halt: { reason: 'risk' } })
  expect(agent.toolResults).toEqual([expect.stringContaining('denied'), expect.stringContaining('does not exist')])
})

test("Codex's sandbox lets no command gain privileges", async () => {
  const { repository, agent } = await developing(codex)
  agent.script(codex.create('done', 'yes'), codex.shell('grep NoNewPrivs /proc/self/status'), DONE)
  expect(await repository.build('code')).toMatchObject({ code: 0 })
  expect(agent.toolResults[1]).toMatch(/NoNewPrivs:\s+1/)
})
