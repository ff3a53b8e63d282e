import { expect, test } from 'vitest'
import { copyOf } from './example.js'

function untidyProject() {
  const repository = copyOf('plugin')
  repository.write({ 'src/half.mjs': 'export const half = (value) => value / 2\nconsole.log(half(2))\n' })
  return repository
}

test("the plugin's kind reports a finding, which can be dismissed", async () => {
  const repository = untidyProject()
  const { code, stages } = await repository.build('tidy')

  expect(code).toBe(1)
  expect(stages.tidy.findings).toMatchObject([{ id: 'F1', file: 'src/half.mjs', line: 2 }])
  await repository.unison('dismiss F1 --reason Wanted')
  expect((await repository.build('tidy')).code).toBe(0)
})

test("the plugin's kind is a gate whose failure reaches the developer", async () => {
  const repository = untidyProject()

  expect(await repository.build('fix --apply')).toMatchObject({ code: 0, calls: 1 })
  expect(repository.read('src/half.mjs')).toBe('export const half = (value) => value / 2\n')
})
