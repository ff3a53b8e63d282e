import { readdirSync, readlinkSync, statSync, writeFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { createRepository } from '../rig/index.js'

function building(run, outputs = ['dist/**']) {
  const repository = createRepository({ 'src/main': 'one' })
  repository.configure({ stages: { make: { run: `mkdir -p dist; ${run}`, inputs: ['src/**'], outputs } } })
  return { repository, make: async (words = '') => (await repository.build(`make ${words}`)).stages.make }
}

test('outputs equal the entry exactly, after a run, a hit, a deletion or an edit (B10, B11)', async () => {
  const { repository, make } = building('cp src/main dist/$(cat src/main); echo same > dist/shared')
  const listing = () => readdirSync(repository.path('dist')).sort()
  await make()
  repository.write({ 'src/main': 'two' })
  expect((await make()).outputs).toEqual({ files: ['dist/shared', 'dist/two'] })
  repository.write({ 'src/main': 'one', 'dist/deep/stray': '' })
  expect((await make()).cached).toBe(true)
  expect(listing()).toEqual(['one', 'shared'])
  repository.write({ 'dist/one': null, 'dist/shared': 'evil\n' })
  expect((await make()).cached).toBe(true)
  expect([repository.read('dist/one'), repository.read('dist/shared')]).toEqual(['one', 'same\n'])
})

test('links and the exec bit come back, and setuid does not (B12, B14)', async () => {
  const links = { 'to-file': 'plain', 'to-folder': '../src', dangling: 'nowhere' }
  const linking = Object.entries(links).map(([name, target]) => `ln -s ${target} dist/${name}`)
  const { repository, make } = building(`touch dist/plain dist/tool; chmod 4755 dist/tool; ${linking.join('; ')}`)
  await make()
  repository.write({ dist: null })
  expect((await make()).cached).toBe(true)
  for (const [name, target] of Object.entries(links)) expect(readlinkSync(repository.path(`dist/${name}`))).toBe(target)
  expect(statSync(repository.path('dist/tool')).mode & 0o7100).toBe(0o100)
  expect(statSync(repository.path('dist/plain')).mode & 0o7111).toBe(0)
  repository.write({ 'src/main': { executable: 'one' } })
  expect(await make()).toMatchObject({ cached: false, reason: 'src/main changed' })
})

test('a restore never writes through a link, and no output may leave the repository (B13)', async () => {
  const { repository, make } = building('mkdir dist/lib; echo built > dist/lib/main')
  await make()
  for (const link of [{ 'dist/lib/main': { link: '../../src/main' } }, { 'dist/lib': { link: '../src' } }]) {
    repository.write(link)
    expect((await make()).cached).toBe(true)
    expect([repository.read('src/main'), repository.read('dist/lib/main')]).toEqual(['one', 'built\n'])
  }
  repository.configure({ stages: { up: { run: 'true', outputs: ['../x'] }, top: { run: 'true', outputs: ['/x'] } } })
  expect((await repository.unison('build up')).stderr).toMatch(/stages\.up\.outputs.*\n.*stages\.top\.outputs/)
})

test('a folder, braces and an exclusion are understood, and an output that matches nothing fails (B15)', async () => {
  const { repository, make } = building('touch dist/a.js dist/.hidden dist/a.map b.css', [
    './dist/',
    '!**/*.map',
    '*.{css,less}',
  ])
  expect((await make()).outputs.files).toEqual(['b.css', 'dist/.hidden', 'dist/a.js'])
  repository.configure({ stages: { make: { run: 'touch b.css', outputs: ['b.css', 'buidl/**'] } } })
  expect(await make()).toMatchObject({ status: 'failed', message: expect.stringContaining('buidl/**') })
})

test('unordered stages may not share outputs, and ordered ones keep each other’s (B16)', async () => {
  const repository = createRepository()
  const scripts = { run: 'mkdir -p dist; touch dist/a.js', outputs: ['dist/*.js'] }
  const styles = { run: 'mkdir -p dist; touch dist/a.css', outputs: ['dist/**'] }
  repository.configure({ stages: { scripts, styles } })
  expect(await repository.build('scripts')).toMatchObject({
    code: 1,
    error: expect.stringMatching(/styles.*scripts|scripts.*styles/),
  })
  repository.configure({ stages: { scripts, styles: { ...styles, needs: ['scripts'] } } })
  await repository.build('styles')
  expect(readdirSync(repository.path('dist')).sort()).toEqual(['a.css', 'a.js'])
})

test('tracked files among the outputs are not cleaned, and a hit does not overwrite edits to them (B16)', async () => {
  const { repository, make } = building('touch dist/made')
  repository.commit({ 'dist/notes': 'committed' })
  await make()
  expect(repository.read('dist/notes')).toBe('committed')
  repository.write({ 'dist/notes': 'edited' })
  expect((await make()).status).toBe('passed')
  expect(repository.read('dist/notes')).toBe('edited')
})

test('a damaged blob or entry is reported, made again, and then reused (B18)', async () => {
  const { repository, make } = building('cp src/main dist/main')
  await make()
  for (const folder of ['blobs', 'results']) {
    for (const path of repository.stored(folder)) writeFileSync(path, 'damaged')
    repository.write({ dist: null })
    const { stages, output } = await repository.build('make')
    expect(stages.make).toMatchObject({ status: 'passed', cached: false })
    expect(output).toMatch(/note: .*(damaged|corrupt)/)
    repository.write({ dist: null })
    expect((await make()).cached).toBe(true)
    expect(repository.read('dist/main')).toBe('one')
  }
})
