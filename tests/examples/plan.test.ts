import { expect, test } from 'vitest'
import { copyOf } from './example.js'

test('the plan waits for a person, and the text that they approve is what gets built', async () => {
  const repository = copyOf('plan')

  expect(await repository.build('ship')).toMatchObject({
    code: 2,
    calls: 1,
    halt: { reason: 'approval', stage: 'design/agree' },
  })
  await repository.unison(['approve', 'design/agree', '--text', 'Separate fields with semicolons.'])
  expect(await repository.build('ship --apply')).toMatchObject({ code: 0, calls: 1 })
  expect(repository.read('src/csv.mjs')).toContain("join(';')")
  expect(await repository.build('ship')).toMatchObject({ code: 0, calls: 0, change: null })
})

test('a rejected plan is not built', async () => {
  const repository = copyOf('plan')
  await repository.build('ship')
  await repository.unison('approve design/agree --reject')

  expect(await repository.build('ship')).toMatchObject({ code: 1, calls: 0, change: null })
})
