import { expect, test } from 'vitest'
import { copyOf, runIn } from './example.js'

test('40 files cost 40 calls, an edit to one costs one, and every change lands', async () => {
  const repository = copyOf('migration')
  await runIn(repository, 'node', 'seed.mjs')

  expect(await repository.build('all')).toMatchObject({ code: 0, calls: 40 })
  repository.write({ 'src/times-7.js': `${repository.read('src/times-7.js')}// A note\n` })
  const { code, callsBy, change } = await repository.build('all --apply')

  expect(code).toBe(0)
  expect(callsBy).toMatchObject([{ stage: 'migrate[src/times-7.js]', calls: 1 }])
  expect(change.files).toHaveLength(40)
  for (const file of change.files) expect(repository.read(file)).toMatch(/^export default /)
  expect(repository.read('src/times-7.js')).toContain('// A note')
})
