import { join } from 'node:path'
import { expect, test } from 'vitest'
import { createRepository, PROJECT } from '../rig/index.js'
import { runIn } from './example.js'

const script = (name) => join(PROJECT, 'examples', name)

test('npm start develops two features, serves the second build from the cache, and applies the change', async () => {
  const repository = createRepository()
  const before = repository.state()
  const { code, stdout } = await runIn(repository, 'node', script('start.js'))
  const [introduction, first, second] = stdout.split(/^\d\. /m)

  expect(code).toBe(0)
  expect(introduction).toContain('a bundled script, not a model')
  expect(first).toContain('round 2 of 5: test-slug failed')
  expect(first).toContain('Both features work together.')
  expect(first).toContain('3 agent calls')
  expect(second).toContain('0 ran, 5 cached, no agent call')
  const copy = repository.at(/ is in (.*)/.exec(introduction)[1])
  expect(copy.git('status', '--porcelain')).toBe('?? src/minutes.mjs\n?? src/slug.mjs')
  expect((await runIn(copy, 'node', 'test/post.mjs')).code).toBe(0)
  expect(repository.state()).toEqual(before)
})

test.each(['claude', 'codex'])(
  'npm start passes --switch dev:%s on, and stops if that CLI is missing',
  async (name) => {
    const { code, output } = await runIn(createRepository(), 'node', script('start.js'), '--switch', `dev:${name}`)

    expect(code).toBe(1)
    expect(output).toContain(`needs \`${name}\`, which is not installed`)
    expect(output).not.toContain('bundled script')
    expect(output).not.toContain('Build again')
  },
)

test('copy.js makes a clean repository of an example, and lists the examples for any other name', async () => {
  const repository = createRepository()
  const copy = repository.at((await runIn(repository, 'node', script('copy.js'), 'review')).stdout.trim())

  expect(copy.git('status', '--porcelain', '--branch')).toBe('## main')
  expect(copy.git('ls-files')).toContain('.github/workflows/review.yml')
  const refusal = await runIn(repository, 'node', script('copy.js'), 'nothing')
  expect(refusal).toMatchObject({ code: 1, stdout: '', stderr: expect.stringContaining('migration') })
})
