import { spawn } from 'node:child_process'
import { expect, onTestFinished, test } from 'vitest'
import { CLI, createRepository, follow, hold } from '../rig/index.js'

const ESCAPE = '\u001b'
const COLOR = new RegExp(`${ESCAPE}\\[\\d+m`)

/** `script` gives the CLI a pseudo-terminal. */
function onTerminal(repository, words, env = {}) {
  const command = `node ${CLI} ${words}`
  const child = spawn('script', ['--quiet', '--return', '--command', command, '/dev/null'], {
    cwd: repository.root,
    env: { ...repository.env, TERM: 'xterm', ...env },
  })
  onTestFinished(() => void child.kill('SIGKILL'))
  return follow(child)
}

test('a terminal shows what an agent is doing and its tokens, in colour', async () => {
  const repository = createRepository()
  const claude = repository.standIn(hold)
  repository.outside.write({ 'bin/claude': { executable: `#!/bin/sh\nexec ${claude.line}\n` } })
  repository.configure({ agents: { dev: { runtime: 'claude' } }, stages: { plan: { ask: 'dev', prompt: 'Plan' } } })
  const run = onTerminal(repository, 'build plan', { PATH: `${repository.outside.path('bin')}:${repository.env.PATH}` })
  const call = await claude.call(1)
  const usage = { input_tokens: 700, output_tokens: 21 }
  const content = [{ type: 'tool_use', id: 'tool', name: 'Read', input: { file_path: 'src/queue.ts' } }]
  await call.tell({ stdout: `${JSON.stringify({ type: 'assistant', message: { id: 'message', content, usage } })}\n` })
  await Promise.all(['plan · dev', 'src/queue.ts', '721 tokens so far'].map(run.printed))
  call.finish({ type: 'result', subtype: 'success', is_error: false, result: 'The plan.', usage })
  const { code, output } = await run.done
  expect(code).toBe(0)
  expect(output).toMatch(COLOR)
  expect(output.slice(output.indexOf('The plan.'))).not.toContain('running')
})

test('NO_COLOR keeps the live view without colour, and CI and pipes get plain lines', async () => {
  const repository = createRepository()
  const command = repository.standIn(hold)
  repository.configure({ stages: { work: { run: command.line } } })
  const run = onTerminal(repository, 'build work', { NO_COLOR: '1' })
  await run.printed('1 running')
  ;(await command.call(1)).finish('')
  expect((await run.done).output).not.toMatch(COLOR)
  command.handler = () => `${ESCAPE}[31mred${ESCAPE}[0m\n`
  for (const { done } of [onTerminal(repository, 'build work', { CI: 'true' }), repository.start('build work')]) {
    const { output } = await done
    expect(output).toMatch(/▶ work.*work \| red.*Passed in/s)
    expect(output).not.toContain(ESCAPE)
  }
})
