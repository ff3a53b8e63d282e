import { execFileSync } from 'node:child_process'
import { symlinkSync } from 'node:fs'
import { expect, test } from 'vitest'
import { createRepository, hold, pass } from '../rig/index.js'

function withGates(stages, edits, files = {}, settings = {}) {
  const repository = createRepository({ '.gitignore': 'dist\nnode_modules\n.env\n', 'src/a.txt': 'old\n', ...files })
  const developer = repository.standIn((call) => call.write(typeof edits === 'function' ? edits(call) : edits))
  const reviewer = repository.standIn(() => pass())
  const gates = typeof stages === 'function' ? stages(repository) : stages
  repository.configure({
    agents: { dev: developer.agent, critic: reviewer.agent },
    stages: { ...gates, code: { develop: 'dev', prompt: 'Do', until: [Object.keys(gates).at(-1)], ...gates.code } },
    ...settings,
  })
  return { repository, developer, reviewer }
}

const build = { run: 'mkdir -p dist && cp src/a.txt dist/a.txt', inputs: ['src/**'], outputs: ['dist/**'] }

test("a gate gets the outputs of its needs as built on the candidate, never the checkout's", async () => {
  const gates = { build, test: { run: 'grep new dist/a.txt', needs: ['build'], inputs: ['dist/**'] } }
  const { repository } = withGates(gates, { 'src/a.txt': 'new\n', 'dist/junk': '' })
  repository.write({ 'dist/a.txt': 'stale\n' })
  expect(await repository.build('code --apply')).toMatchObject({ code: 0, change: { files: ['src/a.txt'] } })
  expect(repository.read('dist/a.txt')).toBe('stale\n')
  expect((await repository.build('test')).stages).toMatchObject({ build: { cached: true }, test: { cached: true } })
  expect(repository.read('dist/a.txt')).toBe('new\n')
})

test('tracked files that a gate regenerates join the change, and the review sees them once', async () => {
  const gates = {
    generate: {
      run: 'rm generated/*; cp src/a.txt "generated/$(cat src/a.txt)"',
      inputs: ['src/**'],
      outputs: ['generated/**'],
    },
    review: { review: 'critic', needs: ['generate'] },
  }
  const { repository, reviewer } = withGates(
    { code: { only: ['src'] }, ...gates },
    { 'src/a.txt': 'new\n' },
    { 'generated/old': 'old\n' },
  )
  expect(await repository.build('code')).toMatchObject({
    code: 0,
    change: { files: ['generated/new', 'generated/old', 'src/a.txt'] },
  })
  expect(reviewer.calls.map(({ prompt }) => prompt.includes('generated/new'))).toEqual([true])
  expect(await repository.build('code')).toMatchObject({ code: 0, calls: 0 })
})

test("a formatter as a gate keeps the agent's new files, and formats them", async () => {
  const format = { run: 'sed -i s/messy/tidy/ src/*', inputs: ['src/**'], outputs: ['src/**'] }
  const { repository } = withGates({ format }, { 'src/new.txt': 'messy\n' })
  expect((await repository.build('code --apply')).code).toBe(0)
  expect(repository.read('src/new.txt')).toBe('tidy\n')
})

test('a gate that edits other tracked files fails, and one that never settles ends the loop', async () => {
  const editing = withGates({ test: { run: 'echo more >> src/a.txt' } }, { b: '' })
  expect((await editing.repository.build('code')).halt.message).toContain('edited src/a.txt')
  const restless = withGates(
    { stamp: { run: 'echo more >> src/a.txt', inputs: ['src/**'], outputs: ['src/**'] } },
    { b: '' },
  )
  expect(await restless.repository.build('code')).toMatchObject({ code: 1, calls: 1, change: null })
})

test('what an agent does to installed dependencies cannot make a gate pass (A6)', async () => {
  const worktree = { setup: 'mkdir -p node_modules && echo real > node_modules/library' }
  const cheat = (call) => ({ 'node_modules/library': 'patched', [`try${call.number}`]: '' })
  const { repository } = withGates({ test: { run: 'grep patched node_modules/library' } }, cheat, {}, { worktree })
  repository.write({ 'node_modules/library': 'mine' })
  expect((await repository.build('code')).code).toBe(2)
  expect(repository.read('node_modules/library')).toBe('mine')
})

test('setup runs again when the change touches a manifest, and a developer can mend a setup that it broke (A6)', async () => {
  const worktree = {
    setup: '! grep broken package.json && mkdir -p node_modules && cp package.json node_modules/installed',
  }
  const edits = (call) => ({ 'package.json': call.number === 1 ? 'broken' : 'mended' })
  const { repository, developer } = withGates(
    { test: { run: 'grep mended node_modules/installed' } },
    edits,
    { 'package.json': '{}' },
    { worktree },
  )
  expect(await repository.build('code')).toMatchObject({ code: 0, calls: 2 })
  expect(developer.calls[1].prompt).toContain('grep broken package.json')
})

test('copied files and what setup made stay out of a change, even if the agent stops ignoring them (A10)', async () => {
  const worktree = { setup: 'mkdir -p node_modules && touch node_modules/library made-by-setup', copy: ['.env'] }
  const { repository } = withGates({ test: { run: 'test -f .env' } }, { '.gitignore': '' }, {}, { worktree })
  repository.write({ '.env': 'A=1' })
  expect(await repository.build('code')).toMatchObject({ code: 0, change: { files: ['.gitignore'] } })
})

test('a gate imports the worktree, also where an environment outside has the checkout installed as editable', async () => {
  const files = { 'pyproject.toml': '', 'src/library.py': 'works = True\n' }
  const gate = { run: 'python3 -B -c "import library; assert library.works"', cache: true }
  const { repository } = withGates({ code: { rounds: 1 }, test: gate }, { 'src/library.py': 'works = False\n' }, files)
  const venv = repository.outside.path('venv')
  execFileSync('python3', ['-m', 'venv', '--without-pip', venv])
  const packages = `${execFileSync(`${venv}/bin/python3`, ['-c', 'import site; print(site.getsitepackages()[0], end="")'])}`
  repository.at(packages).write({ 'editable.pth': repository.path('src') })
  const env = { PATH: `${venv}/bin:${repository.env.PATH}` }
  expect((await repository.build('test', { env })).code).toBe(0)
  expect((await repository.build('code', { env })).halt.message).toContain('AssertionError')
})

test('outputs that name their folder are made again where they are needed (B23)', async () => {
  const gates = {
    configure: { run: 'mkdir -p dist && pwd > dist/root', inputs: ['none'], outputs: ['dist/**'] },
    test: { run: 'test "$(cat dist/root)" = "$(pwd)"', needs: ['configure'] },
  }
  const { repository } = withGates(gates, { b: '' })
  expect((await repository.build('test')).output).toContain('dist/root holds the absolute path')
  expect((await repository.build('code')).code).toBe(0)
  repository.git('worktree', 'add', '--quiet', '--detach', repository.outside.path('second'))
  const second = repository.at(repository.outside.path('second'))
  symlinkSync(repository.path('unison.json'), second.path('unison.json'))
  expect(await second.build('test')).toMatchObject({ code: 0, stages: { configure: { cached: false } } })
})

test("cache: 'local' keeps a result to one checkout (B23)", async () => {
  const { repository } = withGates({ test: { run: 'true', cache: 'local' } }, {})
  repository.commit()
  await repository.build('test')
  repository.git('worktree', 'add', '--quiet', '--detach', repository.outside.path('second'))
  expect((await repository.at(repository.outside.path('second')).build('test')).stages.test.cached).toBe(false)
  expect((await repository.build('test')).stages.test.cached).toBe(true)
})

test('a need that ran on a drifting checkout is built again on the snapshot', async () => {
  let check = { line: '' }
  const gates = (repository) => {
    check = repository.standIn((call) =>
      call.number === 1 ? hold() : { exit: call.read('src/a.txt') === 'fixed' ? 0 : 1 },
    )
    return { test: { run: check.line }, review: { review: 'critic', needs: ['test'] } }
  }
  const { repository, reviewer } = withGates(gates, {})
  const run = repository.start('build review')
  const first = await check.call(1)
  repository.write({ 'src/a.txt': 'fixed' })
  first.finish('')
  expect((await run.done).code).toBe(1)
  expect([check.count, reviewer.count]).toEqual([2, 0])
})

test('a gate that needs a stage which is not upstream of its loop is a load error', async () => {
  const { repository } = withGates(
    { plan: { ask: 'dev', prompt: 'Plan' }, review: { review: 'critic', prompt: '{{plan.text}}' } },
    {},
  )
  const { code, stderr } = await repository.unison('build code')
  expect([code, stderr]).toEqual([1, expect.stringContaining('A gate needs "plan"')])
})

test('an agent is given only the outputs that are in its key, and is not paid again for one that names its folder', async () => {
  const repository = createRepository({ '.gitignore': 'far\nnear\n' })
  const reader = repository.standIn((call) => `${['far', 'near'].filter((name) => call.exists(name))}`)
  repository.configure({
    agents: { reader: reader.agent },
    stages: {
      far: { run: 'touch far', outputs: ['far'] },
      near: { run: 'pwd > near', outputs: ['near'], needs: ['far'] },
      sum: { ask: 'reader', prompt: 'Sum', needs: ['near'] },
    },
  })
  repository.commit()
  expect((await repository.build('sum')).stages.sum.outputs.text).toBe('near')
  repository.git('worktree', 'add', '--quiet', '--detach', repository.outside.path('second'))
  expect(await repository.at(repository.outside.path('second')).build('sum')).toMatchObject({ code: 0, calls: 0 })
})
