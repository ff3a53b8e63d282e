import { spawn } from 'node:child_process'
import { expect, onTestFinished, test } from 'vitest'
import { CLI, createRepository, follow, hold, pass } from '../rig/index.js'

function watch(repository, target) {
  const child = spawn(process.execPath, [CLI, 'build', target, '--watch'], {
    cwd: repository.root,
    env: repository.env,
  })
  onTestFinished(() => void child.kill('SIGKILL'))
  return follow(child)
}

test('--watch builds again after an edit, a new folder or a mended config, and calls agents again only on Enter', async () => {
  const repository = createRepository({ '.gitignore': 'dist\n', 'src/a': 'one' })
  const builder = repository.standIn((call) => call.write({ 'dist/out': `${call.number}` }))
  const reviewer = repository.standIn(() => pass())
  const config = {
    agents: { critic: reviewer.agent },
    stages: {
      build: { run: builder.line, inputs: ['src/**'], outputs: ['dist/**'] },
      review: { review: 'critic', needs: ['build'] },
    },
  }
  repository.configure(config)
  repository.write({ 'src/a': 'two' })
  const run = watch(repository, 'review')
  await run.printed('Watching')
  repository.write({ 'src/deep/new/b': 'three' })
  await run.printed('It would call an agent: src/deep/new/b added')
  expect([builder.count, reviewer.count]).toEqual([2, 1])
  run.child.stdin.write('\n')
  await (await reviewer.call(2)).ended
  repository.write({ 'unison.json': '{ "stages": ' })
  await run.printed('The config has')
  repository.configure(config)
  repository.write({ 'src/deep/new/b': 'four' })
  await builder.call(3)
  run.child.kill('SIGINT')
  expect((await run.done).code).toBe(130)
  expect([builder.count, reviewer.count]).toEqual([3, 2])
})

test('an edit made during a build starts another', async () => {
  const repository = createRepository({ a: 'one' })
  const command = repository.standIn((call) => (call.number === 1 ? call.write({ a: 'two' }) : `saw ${call.read('a')}`))
  repository.configure({ stages: { test: { run: command.line } } })
  const run = watch(repository, 'test')
  await run.printed('Watching')
  run.child.kill('SIGINT')
  expect((await run.done).stdout).toContain('saw two')
  expect(command.count).toBe(2)
})

test('a command that writes a file each time does not keep the watch building', async () => {
  const repository = createRepository()
  repository.configure({ stages: { test: { run: 'echo more >> log' } } })
  const run = watch(repository, 'test')
  await run.printed('Watching')
  run.child.kill('SIGINT')
  expect((await run.done).stdout).toContain('every build changes log')
})

test('a service that is a target is started anew after a change', async () => {
  const repository = createRepository({ a: 'one' })
  const service = repository.standIn(hold)
  repository.configure({ stages: { dev: { run: service.line, service: true } } })
  const run = watch(repository, 'dev')
  await Promise.all([run.printed('Watching'), service.call(1)])
  repository.write({ a: 'two' })
  await Promise.all([service.calls[0].ended, service.call(2)])
  run.child.kill('SIGINT')
  expect((await run.done).code).toBe(130)
})
