import { expect, test } from 'vitest'
import { createRepository, hold } from '../rig/index.js'

/** Each `look` builds a command in a worktree, and gives it to `handler` while it runs. */
function pooled(worktree, files = {}) {
  const repository = createRepository({ '.gitignore': 'deps\n.env\n*.tmp\n.venv\n', 'package.json': '1', ...files })
  const command = repository.standIn()
  repository.configure({ worktree, stages: { look: { run: command.line } } })
  const look = async (handler = () => {}, options?) => {
    let seen: unknown
    command.handler = (call) => {
      seen = handler(call)
    }
    return { ...(await repository.build('look --at HEAD', options)), seen }
  }
  return { repository, look, log: () => repository.outside.read('home/log').trim().split('\n') }
}

const LOGGED = {
  setup: 'mkdir deps; cp package.json deps/installed; echo "setup $(cat package.json)" >> ~/log',
  teardown: 'echo "teardown $(cat deps/installed)" >> ~/log',
}

test("setup's products outlast a lease, nothing else does, and a changed manifest tears down and sets up again", async () => {
  const { repository, look, log } = pooled(LOGGED, { source: 'one' })
  await look((call) => call.write({ 'junk.tmp': '', stray: '', 'package.json': 'scribbled' }))
  repository.commit({ source: 'two' })
  const second = await look((call) => [
    ...['source', 'package.json', 'deps/installed'].map((name) => call.read(name)),
    ...['junk.tmp', 'stray'].filter((name) => call.exists(name)),
  ])
  expect(second.seen).toEqual(['two', '1', '1'])
  repository.commit({ 'package.json': '2' })
  expect((await look((call) => call.read('deps/installed'))).seen).toBe('2')
  await repository.unison('cache prune --all')
  expect(log()).toEqual(['setup 1', 'teardown 1', 'setup 2', 'teardown 2'])
})

test('worktree.inputs decides when setup runs again, and so does the loss of its products', async () => {
  const { repository, look, log } = pooled({ setup: LOGGED.setup, inputs: ['tools.txt'] }, { 'tools.txt': 'a' })
  await look()
  repository.commit({ 'package.json': '2' })
  await look((call) => call.write({ deps: null }))
  expect(log()).toEqual(['setup 1'])
  await look()
  repository.commit({ 'package.json': '3', 'tools.txt': 'b' })
  await look()
  expect(log()).toEqual(['setup 1', 'setup 2', 'setup 3'])
})

test('a failed setup fails the stage with its output, and is tried again', async () => {
  const { repository, look } = pooled({ setup: 'mkdir deps && cat ~/registry' })
  const failed = await look(() => 'ran')
  expect(failed).toMatchObject({ code: 1, seen: undefined })
  expect(failed.output).toMatch(/worktree\.setup failed.*registry: No such file/s)
  repository.outside.write({ 'home/registry': '' })
  expect(await look(() => 'ran')).toMatchObject({ code: 0, seen: 'ran' })
})

test('copied files are fresh copies, paths into the checkout lead to the worktree, and a virtualenv is refused', async () => {
  const { repository, look } = pooled({ copy: ['.env', '.venv'], setup: 'test -f .env' }, { '.env': 'A=1' })
  const env = { PATH: `${repository.path('bin')}:${repository.env.PATH}`, PYTHONPATH: repository.path('src') }
  const { seen: call } = await look((call) => call.write({ '.env': 'scribbled' }) ?? call, { env })
  expect(call.env).toMatchObject({ PATH: `${call.path('bin')}:${repository.env.PATH}`, PYTHONPATH: call.path('src') })
  expect(repository.read('.env')).toBe('A=1')
  repository.write({ '.env': 'A=2' })
  expect((await look((call) => call.read('.env'))).seen).toBe('A=2')
  repository.write({ '.venv/pyvenv.cfg': '' })
  expect(await look()).toMatchObject({ code: 1, output: expect.stringContaining('the virtualenv .venv') })
})

test('runs that start together get a worktree, a slot and a port for each command (A7)', async () => {
  const repository = createRepository()
  const command = repository.standIn(hold)
  const stage = { run: command.line }
  repository.configure({ stages: { a: stage, b: stage, c: stage, all: { needs: ['a', 'b', 'c'] } } })
  const before = repository.state()
  const runs = Promise.all([1, 2].map(() => repository.build('all --at HEAD -j 3')))
  await command.call(6)
  for (const call of command.calls) call.finish('')
  expect(await runs).toMatchObject([{ code: 0 }, { code: 0 }])
  for (const pick of [(call) => call.root, ({ env }) => env.UNISON_SLOT, ({ env }) => env.UNISON_PORT])
    expect(new Set(command.calls.map(pick)).size).toBe(6)
  expect(repository.state()).toEqual(before)
})
