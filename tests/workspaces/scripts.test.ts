import { expect, test } from 'vitest'
import { createMonorepo, NOTE } from './monorepo.js'

const program = (text) => ({ executable: `#!/bin/sh\necho "${text}" >> "$HOME/ran"\n` })

test("a script finds its package's programs before the root's, and keeps its braces", async () => {
  const { repository, ran } = createMonorepo(
    { a: { scripts: { test: 'near && far && echo "$npm_package_version {{params.x}} \\{{" >> "$HOME/ran"' } } },
    { test: {} },
  )
  repository.write({
    'packages/a/node_modules/.bin/near': program('own'),
    'node_modules/.bin/near': program('hidden'),
    'node_modules/.bin/far': program('hoisted'),
  })
  expect(await ran('test')).toEqual(['own', 'hoisted', '1.0.0 {{params.x}} \\{{'])
})

test('pre and post scripts run in shells of their own, and arguments reach the main script alone', async () => {
  const scripts = {
    pretest: `${NOTE}; cd /; LEAK=yes; exit 0 # it's a comment`,
    test: `${NOTE}; test -d src && printf '%s\\n' >> "$HOME/ran" "leak:$LEAK"`,
    posttest: `for once in 1; do ${NOTE}; done`,
  }
  const { ran } = createMonorepo({ a: { scripts } }, { test: {} })
  expect(await ran('test')).toEqual(['a#pretest', 'a#test', 'leak:', 'a#posttest'])
  const words = ['two words', "$HOME's"]
  expect(await ran(['test', '--', ...words])).toEqual(['a#pretest', 'a#test', 'leak:', ...words, 'a#posttest'])
})

test('a pre script that fails stops the rest', async () => {
  const { repository } = createMonorepo({ a: { scripts: { pretest: 'exit 3', test: NOTE } } }, { test: {} })
  expect(await repository.build('test')).toMatchObject({ code: 1, stages: { 'a#test': { status: 'failed' } } })
  expect(repository.outside.exists('home/ran')).toBe(false)
})

test('a script sees the variables that are named, set or passed, and no others', async () => {
  const { ran } = createMonorepo(
    { a: { scripts: { test: `${NOTE}; echo "$NAMED,$SET,$PASSED,$OTHER" >> "$HOME/ran"` } } },
    { test: { env: { SET: "it's set" } } },
    { options: { globalEnv: ['NAMED'], globalPassEnv: ['PASSED'] } },
  )
  expect(await ran('test', { env: { NAMED: '1', PASSED: '2', OTHER: '3' } })).toEqual(['a#test', "1,it's set,2,"])
})

test('a service is started for the task that needs it', async () => {
  const serve = `${NOTE}; echo listening; exec node -e "setInterval(() => {}, 1000)"`
  const { ran } = createMonorepo(
    { a: { scripts: { serve, test: NOTE } } },
    { serve: { service: true, ready: { output: 'listening' } }, test: { needs: ['serve'] } },
  )
  expect(await ran('test')).toEqual(['a#serve', 'a#test'])
})

test("a gate runs a package's script in the developer's worktree", async () => {
  const { repository } = createMonorepo({ a: { scripts: { test: 'check' } } })
  const developer = repository.standIn((call) => call.write({ 'packages/a/done': '' }) ?? 'Done.')
  repository.commit({
    'check.sh': { executable: '#!/bin/sh\ntest -f done\n' },
    'unison.config.ts': `import { workspaces } from 'unison-build/workspaces'
      export default {
        agents: { dev: ${JSON.stringify(developer.agent)} },
        worktree: { setup: 'mkdir -p node_modules/.bin && cp check.sh node_modules/.bin/check' },
        stages: { ...workspaces({ test: {} }), code: { develop: 'dev', prompt: 'Finish', until: ['test'] } },
      }`,
  })
  expect(await repository.build('code')).toMatchObject({ code: 0, calls: 1, change: { files: ['packages/a/done'] } })
})
