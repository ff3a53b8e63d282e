import { spawn } from 'node:child_process'
import { expect, onTestFinished, test } from 'vitest'
import { CLI, createRepository, follow } from '../rig/index.js'

function planned() {
  const repository = createRepository()
  const agent = repository.standIn(({ stage, prompt, number }) =>
    stage === 'plan' ? `Plan ${number}` : `Built ${prompt}`,
  )
  repository.configure({
    agents: { dev: agent.agent },
    stages: {
      plan: { ask: 'dev', prompt: 'Plan' },
      ok: { approve: 'Is this right?', edit: '{{plan.text}}' },
      code: { ask: 'dev', prompt: '{{ok.text}}' },
      other: { run: 'true', needs: ['plan'] },
      release: { approve: 'Release?' },
    },
  })
  return repository
}

test('unattended, an approval halts; once given, it holds for that content only', async () => {
  const repository = planned()
  const halted = await repository.build('code other')
  expect(halted).toMatchObject({
    code: 2,
    calls: 1,
    halt: { reason: 'approval', next: 'unison approve ok' },
    stages: { other: { status: 'passed' } },
  })
  expect(halted.halt.message).toContain('Plan 1')
  await repository.build('other')
  expect((await repository.unison(['approve', 'ok', '--text', 'My plan'])).code).toBe(0)
  expect(await repository.build('code')).toMatchObject({
    code: 0,
    calls: 1,
    stages: { code: { outputs: { text: 'Built My plan' } } },
  })
  await repository.build('plan --force')
  expect(await repository.build('code')).toMatchObject({ code: 2, calls: 0 })
})

test('a rejection fails the stage until it is taken back', async () => {
  const repository = planned()
  await repository.build('code')
  await repository.unison('approve ok --reject')
  expect(await repository.build('code')).toMatchObject({ code: 1, calls: 0, stages: { code: { status: 'skipped' } } })
  await repository.unison('approve ok')
  expect((await repository.build('code')).stages.code.outputs.text).toBe('Built Plan 1')
})

test('without edit, an approval holds for one tree', async () => {
  const repository = planned()
  await repository.build('release')
  await repository.unison('approve')
  expect((await repository.build('release')).code).toBe(0)
  repository.write({ 'README.md': 'Changed' })
  expect((await repository.build('release')).code).toBe(2)
})

test('at a terminal the person is asked, and may edit the text first', async () => {
  const repository = planned()
  const env = { ...repository.env, TERM: 'xterm', EDITOR: 'sed -i s/Plan/Edited/' }
  const child = spawn('script', ['-qec', `node ${CLI} build code`, '/dev/null'], { cwd: repository.root, env })
  onTestFinished(() => void child.kill('SIGKILL'))
  const terminal = follow(child)
  await terminal.printed('[e]dit')
  child.stdin.write('e\n')
  await terminal.printed('Edited 1')
  child.stdin.write('y\n')
  expect(await terminal.done).toMatchObject({ code: 0, stdout: expect.stringContaining('Built Edited 1') })
})
