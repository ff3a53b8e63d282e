import { expect, test } from 'vitest'
import { createRepository } from '../rig/index.js'

/** Gives what an agent finds in the named files of its worktree, with a cached command that reads them too. */
function reading(repository, ...names) {
  const reader = repository.standIn((call) => names.map((name) => (call.exists(name) ? call.read(name) : null)))
  repository.configure({
    agents: { reader: reader.agent },
    stages: { test: { run: 'echo tested', cache: true }, read: { ask: 'reader', prompt: 'Read', needs: ['test'] } },
  })
  return async () => {
    const { stages, output } = await repository.build('read')
    expect(stages.read?.status, output).toBe('passed')
    return JSON.parse(stages.read.outputs.text)
  }
}

test('a submodule is filled in at the commit that is checked out, and a dirty one is refused by name (B25)', async () => {
  const repository = createRepository()
  const library = createRepository({ version: 'one' })
  repository.git('-c', 'protocol.file.allow=always', 'submodule', 'add', library.root, 'vendor/library')
  repository.commit()
  const read = reading(repository, 'vendor/library/version')
  const config = repository.read('.git/config')
  expect(await read()).toEqual(['one'])
  repository.write({ 'vendor/library/version': 'two' })
  expect((await repository.build('test')).stages.test).toMatchObject({ status: 'passed', cached: false })
  expect(await repository.build('read')).toMatchObject({
    code: 1,
    output: expect.stringContaining('The submodule vendor/library has uncommitted changes'),
  })
  repository.at(repository.path('vendor/library')).commit()
  expect(await read()).toEqual(['two'])
  expect(repository.read('.git/config')).toBe(config)
})

test('the worktree of a sparse checkout is whole, and the checkout stays sparse (B25)', async () => {
  const repository = createRepository({ 'app/main': 'app', 'library/main': 'library' })
  repository.git('sparse-checkout', 'set', '--sparse-index', 'app')
  repository.write({ 'app/main': 'edited' })
  const read = reading(repository, 'app/main', 'library/main')
  const before = repository.state()
  expect(await read()).toEqual(['edited', 'library'])
  expect(repository.state()).toEqual(before)
  expect(repository.exists('library')).toBe(false)
})

test('LFS files have their content in a worktree, committed or not', async () => {
  const repository = createRepository()
  repository.git('lfs', 'install', '--local', '--skip-repo')
  repository.commit({ '.gitattributes': '*.bin filter=lfs diff=lfs merge=lfs -text\n', 'old.bin': 'committed' })
  expect(repository.git('show', 'HEAD:old.bin')).toContain('oid sha256')
  repository.write({ 'new.bin': 'untracked' })
  expect(await reading(repository, 'old.bin', 'new.bin')()).toEqual(['committed', 'untracked'])
})

test('edits that git was told to overlook, and a file that became a folder, are in the snapshot', async () => {
  const repository = createRepository({ assumed: 'old', skipped: 'old', grown: 'a file', gone: 'old' })
  repository.git('update-index', '--assume-unchanged', 'assumed', 'gone')
  repository.git('update-index', '--skip-worktree', 'skipped')
  const read = reading(repository, 'assumed', 'skipped', 'grown/inner', 'gone')
  repository.write({ grown: null, gone: null })
  repository.write({ assumed: 'new', skipped: 'new', 'grown/inner': 'inside' })
  const before = repository.state()
  expect(await read()).toEqual(['new', 'new', 'inside', null])
  expect(repository.state()).toEqual(before)
})

test('line ends follow the attributes, also when those change, and do not make a command run twice', async () => {
  const repository = createRepository({ '.gitattributes': '*.bat text eol=crlf\n', 'go.bat': 'a\r\n', 'go.cmd': 'b\n' })
  const read = reading(repository, 'go.bat', 'go.cmd')
  expect(await read()).toEqual(['a\r\n', 'b\n'])
  expect((await repository.unison('logs test')).stdout.match(/── test/g)).toHaveLength(1)
  repository.write({ '.gitattributes': '*.bat text eol=crlf\n*.cmd text eol=crlf\n', 'go.cmd': 'b\r\n' })
  expect(await read()).toEqual(['a\r\n', 'b\r\n'])
})

test("a worktree holds its needs' outputs, and not the checkout's other ignored files", async () => {
  const repository = createRepository({ '.gitignore': 'dist\nprivate\n', source: 'code', private: 'mine' })
  repository.configure({
    agents: { reader: { runtime: 'command', command: ['sh', '-c', 'cat dist/main; test ! -e private'] } },
    stages: {
      compile: { run: 'mkdir -p dist; cp source dist/main', outputs: ['dist/**'] },
      read: { ask: 'reader', prompt: 'Read', needs: ['compile'] },
    },
  })
  expect((await repository.build('read')).stages.read.outputs).toEqual({ text: 'code' })
})
