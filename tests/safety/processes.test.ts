import { expect, test } from 'vitest'
import { createRepository, hold } from '../rig/index.js'
import { savedFile, withCommandAgent } from './fixtures.js'
import { expectProcessesToEnd, processesOf } from './processes.js'

// A child, an orphan in a session of its own, and a child in its own session that has dropped Unison's variables.
const DESCENDANTS =
  'sleep 600 & (setsid sleep 600 >/dev/null 2>&1 &); env -i HOME="$HOME" PATH="$PATH" setsid sleep 600 &'

/** A command and a developer at work side by side, each with descendants. */
async function startBusyRun() {
  const { repository, agent, configure } = withCommandAgent((call) => call.write({ half: 'done' }) ?? hold())
  const command = repository.standIn(hold)
  configure({
    dev: { command: ['sh', '-c', `${DESCENDANTS} ${agent.line}`] },
    stages: { serve: { run: `${DESCENDANTS} ${command.line}`, cache: true }, code: { develop: 'dev', prompt: 'Edit' } },
  })
  const run = repository.start('build serve code --json')
  await Promise.all([agent.call(1), command.call(1)])
  await expect.poll(() => processesOf(repository).filter((line) => /^\d+ \S*sleep /.test(line))).toHaveLength(6)
  return { repository, run }
}

test.for(['SIGINT', 'SIGTERM', 'SIGHUP'])(
  '%s exits 130, leaves no descendant, saves the partial round and caches nothing (B26, B27, A20)',
  async (signal) => {
    const { repository, run } = await startBusyRun()
    run.child.kill(signal)
    const { code, stdout } = await run.done
    expect(processesOf(repository)).toEqual([])
    expect({ code, ...JSON.parse(stdout) }).toMatchObject({ code: 130, status: 'interrupted', change: null })
    expect(savedFile(repository, 'partial', 'half')).toBe('done')
    expect(repository.exists('.git/unison/results')).toBe(false)
  },
)

test('kill -9 of Unison leaves no descendant (A20)', async () => {
  const { repository, run } = await startBusyRun()
  run.child.kill('SIGKILL')
  await expectProcessesToEnd(repository)
})

test('a command that times out fails, and what any command leaves behind ends with the run (A20)', async () => {
  const repository = createRepository()
  repository.configure({
    stages: {
      slow: { run: '(setsid sleep 600 &); sleep 600', timeout: '200ms' },
      quick: { run: 'sleep 600 & (setsid sleep 600 >/dev/null 2>&1 &)' },
    },
  })
  const { code, stages } = await repository.build('slow quick --keep-going')
  expect(processesOf(repository)).toEqual([])
  expect({ code, ...stages }).toMatchObject({ code: 1, slow: { status: 'failed' }, quick: { status: 'passed' } })
  expect(stages.slow.message).toContain('timed out')
})

async function interruptStubbornCommand() {
  const repository = createRepository()
  const command = repository.standIn(hold)
  repository.configure({ stages: { serve: { run: command.argv, cache: true } } })
  const run = repository.start('build serve')
  const call = await command.call(1)
  await call.tell({ trap: 'SIGTERM' })
  run.child.kill('SIGINT')
  await call.trapped()
  return { repository, run, call }
}

test('a command may clean up after Ctrl-C, and its exit 0 is no pass (B26)', async () => {
  const { repository, run, call } = await interruptStubbornCommand()
  call.finish('Cleaned up\n')
  expect(await run.done).toMatchObject({ code: 130, output: expect.stringContaining('Cleaned up') })
  expect(repository.exists('.git/unison/results')).toBe(false)
})

test('a second Ctrl-C kills without waiting for the five seconds of grace (B26)', async () => {
  const { repository, run } = await interruptStubbornCommand()
  const startedAt = Date.now()
  run.child.kill('SIGINT')
  expect((await run.done).code).toBe(130)
  expect(Date.now() - startedAt).toBeLessThan(4000)
  expect(processesOf(repository)).toEqual([])
})

test('death by a signal is a failure, for a command and for an agent that had printed an answer (B27)', async () => {
  const dies = 'echo Yes; kill -9 $$'
  const stages = { test: { run: dies }, q1: { ask: 'dev', prompt: 'Well?' } }
  const { repository } = withCommandAgent(undefined, { dev: { command: ['sh', '-c', dies] }, stages })
  expect(await repository.build('test')).toMatchObject({ code: 1, output: expect.stringContaining('SIGKILL') })
  expect(await repository.build('q1')).toMatchObject({ code: 2, halt: { reason: 'crash' } })
})

test("an agent's server is gone before the gate starts, and parallel worktrees have their own ports (A20)", async () => {
  const { repository, agent, configure } = withCommandAgent(async (call) => {
    await agent.call(2)
    return call.write({ [call.stage]: 'x' })
  })
  const gate = repository.standIn(() => ({ exit: processesOf(repository).join().includes('sleep 600') ? 1 : 0 }))
  const loop = (prompt) => ({ develop: 'dev', prompt })
  configure({
    dev: { command: ['sh', '-c', `(setsid sleep 600 >/dev/null 2>&1 &); ${agent.line}`] },
    stages: { left: loop('Left'), right: loop('Right'), test: { run: gate.line, needs: ['left', 'right'] } },
  })
  expect(await repository.build('test')).toMatchObject({ code: 0 })
  expect(new Set(agent.calls.map(({ env }) => env.UNISON_PORT)).size).toBe(2)
})
