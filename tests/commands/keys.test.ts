import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { createRepository } from '../rig/index.js'

/** The names of the stages that were not served from the cache. */
const ran = ({ stages }) =>
  Object.keys(stages)
    .filter((name) => !stages[name].cached)
    .sort()

test('a key is computed after the needs finish, and equal outputs stop a rebuild early (B1)', async () => {
  const repository = createRepository({ source: 'one\n# comment\n', '.gitignore': 'stripped\nfinal\n' })
  repository.configure({
    stages: {
      strip: { run: 'grep -v "#" source > stripped', inputs: ['source'], outputs: ['stripped'] },
      pack: { run: 'cp stripped final', needs: ['strip'], inputs: ['stripped'], outputs: ['final'] },
    },
  })
  expect(ran(await repository.build('pack'))).toEqual(['pack', 'strip'])
  repository.write({ source: 'one\n# another comment\n' })
  expect(ran(await repository.build('pack'))).toEqual(['strip'])
  repository.write({ source: 'two\n' })
  expect(ran(await repository.build('pack'))).toEqual(['pack', 'strip'])
  expect(repository.read('final')).toBe('two\n')
})

test('a result whose input was saved while it ran is not stored (B2)', async () => {
  const repository = createRepository({ source: 'old' })
  const compiler = repository.standIn((call) => {
    if (call.number === 1) call.write({ source: 'new' })
    call.write({ product: call.read('source') })
  })
  repository.configure({ stages: { compile: { run: compiler.line, inputs: ['source'], outputs: ['product'] } } })
  expect((await repository.build('compile')).output).toContain('source changed while it ran')
  repository.write({ source: 'old' })
  await repository.build('compile')
  expect(repository.read('product')).toBe('old')
})

test("a hit repeats a formatter's edits and deletions (B3)", async () => {
  const messy = { 'src/a.txt': 'messy\n', 'src/empty.txt': '' }
  const repository = createRepository(messy)
  const run = 'sed -i s/messy/neat/ src/a.txt; rm -f src/empty.txt'
  repository.configure({ stages: { format: { run, inputs: ['src/**'], outputs: ['src/**'] } } })
  await repository.build('format')
  repository.write(messy)
  expect(ran(await repository.build('format'))).toEqual([])
  expect(repository.read('src/a.txt')).toBe('neat\n')
  expect(repository.exists('src/empty.txt')).toBe(false)
})

test('ignored files count if a glob names them or they are a .env, and named ones reach a worktree (B4)', async () => {
  const ignored = { 'local.cfg': 'one', '.env': 'A=1', 'noise.log': '' }
  const repository = createRepository({ '.gitignore': Object.keys(ignored).join('\n'), ...ignored })
  repository.configure({
    stages: { named: { run: 'cat local.cfg', inputs: ['local.cfg'] }, whole: { run: 'true', cache: true } },
  })
  await repository.build('named whole')
  repository.write({ 'local.cfg': 'two', 'noise.log': 'more' })
  expect(ran(await repository.build('named whole'))).toEqual(['named'])
  repository.write({ '.env': 'A=2' })
  expect(ran(await repository.build('named whole'))).toEqual(['named', 'whole'])
  repository.write({ 'local.cfg': 'three' })
  expect((await repository.build('named --at HEAD')).output).toContain('named | three')
})

test('declared variables are keyed in any order, unset differs from empty, and no value is stored (B5)', async () => {
  const repository = createRepository()
  const build = (names, env) => {
    repository.configure({ stages: { bake: { run: 'true', inputs: ['README.md'], env: names } } })
    return repository.build('bake', { env: { REGION: 'far-north-7', ...env } })
  }
  await build(['MODE', 'REGION'], {})
  expect(ran(await build(['REGION', 'MODE'], { UNRELATED: '1' }))).toEqual([])
  expect((await build(['REGION', 'MODE'], { MODE: '' })).stages.bake.reason).toBe('the variable MODE changed')
  for (const path of repository.stored('.')) expect(readFileSync(path, 'utf8')).not.toContain('far-north-7')
})

test('a cached command sees only what it declares, passEnv is not keyed, and a failure names the rest (B6)', async () => {
  const repository = createRepository()
  const [strict, open] = [repository.standIn(), repository.standIn()]
  repository.configure({
    stages: {
      strict: { run: strict.line, cache: true, passEnv: ['PROXY_*'], env: { LEVEL: 3 } },
      open: { run: open.line },
      needy: { run: 'test -n "$DATABASE_URL"', cache: true },
    },
  })
  const env = { PROXY_HOST: 'one', DATABASE_URL: 'somewhere' }
  const first = await repository.build('strict open needy -k', { env })
  expect(strict.calls[0].env).toMatchObject({ PROXY_HOST: 'one', LEVEL: '3', HOME: repository.env.HOME })
  expect(strict.calls[0].env).not.toHaveProperty('DATABASE_URL')
  expect(open.calls[0].env).toMatchObject(env)
  expect(first.stages.needy.message).toMatch(/DATABASE_URL.*passEnv|passEnv.*DATABASE_URL/s)
  expect(ran(await repository.build('strict open', { env: { PROXY_HOST: 'two' } }))).toEqual(['open'])
})

test('the platform and what the tools print are in the key (B7)', async () => {
  const repository = createRepository()
  const compiler = repository.standIn(() => 'version 1')
  repository.configure({ stages: { compile: { run: 'true', cache: true, tools: [compiler.line] } } })
  await repository.build('compile')
  compiler.handler = () => 'version 2'
  expect((await repository.build('compile')).stages.compile.reason).toBe(`the output of \`${compiler.line}\` changed`)
  expect(readFileSync(repository.stored('results')[0], 'utf8')).toContain(`${process.platform} ${process.arch}`)
})

test("neither the checkout's path nor an unrelated config edit is in the key (B8)", async () => {
  const repository = createRepository({ source: 'one' })
  const copy = { run: 'cp source product', inputs: ['source'], outputs: ['product'] }
  const local = { run: 'true', inputs: ['source'], cache: 'local' }
  repository.configure({ stages: { copy, local } })
  await repository.build('copy local')
  const other = repository.at(repository.outside.path('other'))
  repository.git('worktree', 'add', '--detach', other.root)
  other.configure({ stages: { extra: { run: 'false' }, copy: { ...copy, description: 'Copy it' }, local } })
  expect(ran(await other.build('copy local'))).toEqual(['local'])
  expect(other.read('product')).toBe('one')
})

test('edits to files with odd names are seen, in a repository with an odd name (B9)', async () => {
  const names = [
    'src/(group)/[id].ts',
    'src/größe 日本.txt',
    'src/line\nbreak',
    'src/"quoted"',
    'src/-dash',
    'src/.dot',
  ]
  const repository = createRepository(Object.fromEntries(names.map((name) => [name, '1'])), { name: 'a (b) [c] é' })
  repository.configure({
    stages: {
      globbed: { run: 'mkdir -p out; cp -r src/. out', inputs: ['src/**'], outputs: ['out'] },
      whole: { run: 'true', cache: true },
    },
  })
  await repository.build('globbed whole')
  for (const name of names) repository.write({ [name]: '2' })
  const { stages } = await repository.build('globbed whole')
  for (const name of names)
    expect([stages.globbed.reason, stages.whole.reason]).toEqual([
      expect.stringContaining(name),
      expect.stringContaining(name),
    ])
  repository.write({ out: null })
  expect(ran(await repository.build('globbed whole'))).toEqual([])
  for (const name of names) expect(repository.read(name.replace('src', 'out'))).toBe('2')
})

test('a name that is not UTF-8 is refused clearly (B9)', async () => {
  const repository = createRepository()
  repository.configure({
    stages: { make: { run: 'touch "$(printf "bad\\377name")"' }, check: { run: 'true', cache: true, needs: ['make'] } },
  })
  expect(await repository.build('check')).toMatchObject({ code: 1, output: expect.stringMatching(/bad.name.*UTF-8/s) })
})
