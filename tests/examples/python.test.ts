import { readFileSync } from 'node:fs'
import { delimiter } from 'node:path'
import { expect, test } from 'vitest'
import { addProgram, copyOf, findPython, runIn } from './example.js'

/** The checkout's virtualenv is active, which is when a gate is most likely to test the wrong code. */
async function activatedProject() {
  const repository = copyOf('python')
  addProgram(repository, 'python3', findPython())
  expect((await runIn(repository, 'sh', 'make-venv.sh')).code).toBe(0)
  const PATH = [repository.path('.venv/bin'), repository.env.PATH].join(delimiter)
  Object.assign(repository.env, { PATH, VIRTUAL_ENV: repository.path('.venv') })
  return repository
}

const testByHand = (repository) => runIn(repository, 'python', '-B', '-m', 'unittest', 'discover', '-s', 'tests')

test("the gate passes on the worktree's code while the checkout's still fails", async () => {
  const repository = await activatedProject()
  const { code, calls, change, stages } = await repository.build('fix')

  expect({ code, calls, files: change.files }).toEqual({ code: 0, calls: 1, files: ['src/stats/__init__.py'] })
  expect(readFileSync(stages.test.log, 'utf8')).toContain(`Testing ${repository.env.XDG_CACHE_HOME}/unison/worktrees/`)
  expect(await testByHand(repository)).toMatchObject({ code: 1, stderr: expect.stringContaining('3 != 2.5') })
})

test("the gate fails on the worktree's code while the checkout's passes", async () => {
  const repository = await activatedProject()
  await repository.build('fix --apply')

  expect((await testByHand(repository)).code).toBe(0)
  expect(await repository.build('test --at HEAD')).toMatchObject({
    code: 1,
    output: expect.stringContaining('3 != 2.5'),
  })
})
