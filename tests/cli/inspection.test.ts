import { expect, test } from 'vitest'
import { createRepository } from '../rig/index.js'

function project() {
  const repository = createRepository({ 'src/a': 'a', 'src/b': 'b', '.gitignore': 'out\n' })
  const adviser = repository.standIn(() => 'Use a queue.')
  repository.configure({
    params: { topic: {} },
    agents: { adviser: adviser.agent },
    stages: {
      compile: {
        run: 'echo compiling; cat src/* > out',
        inputs: ['src/**'],
        outputs: ['out'],
        description: 'Join "them"',
      },
      advice: { ask: 'adviser', prompt: 'Advise on {{params.topic}}', needs: ['compile'] },
      fix: { develop: 'adviser', until: ['compile'] },
    },
  })
  const say = async (words) => (await repository.unison(words)).output
  return { repository, adviser, say }
}

test('`why` says what changed, what a stage waits for, and why it last ran', async () => {
  const { repository, adviser, say } = project()
  await repository.build('advice -p topic=locks')
  expect(await say('why advice')).toMatch(/^advice is up to date\./)
  expect(await say('why advice -p topic=queues')).toBe('advice will run:\n  - the prompt changed\n')
  repository.write({ 'src/a': 'edited', 'src/b': null, 'src/c': 'c' })
  const reasons = '  - src/a changed\n  - src/c added\n  - src/b removed\n'
  expect(await say('why advice')).toMatch(new RegExp(`^advice depends on compile.*compile will run:\n${reasons}$`, 's'))
  await repository.build('compile')
  expect(await say('why compile')).toBe(`compile is up to date. It last ran because:\n${reasons}`)
  expect(await say('why compiel')).toContain('Did you mean "compile"?')
  expect(adviser.count).toBe(1)
})

test('`graph` prints text, Mermaid, DOT and JSON', async () => {
  const { say } = project()
  expect(await say('graph')).toMatch(
    /^compile +run +Join "them"\nadvice +ask +needs compile\nfix +develop +until compile\n$/,
  )
  expect(await say('graph fix --format mermaid')).toBe(
    'flowchart LR\n  s0["compile (run)"]\n  s1["fix (develop)"]\n  s0 -. until .-> s1\n',
  )
  expect(await say('graph --format dot')).toMatch(/^digraph unison \{\n.*"compile" -> "advice";\n.*\}\n$/s)
  expect(JSON.parse(await say('graph advice --json')).edges).toEqual([{ from: 'compile', to: 'advice', type: 'needs' }])
})

test('`runs` and `logs` show past runs, also when the config is broken', async () => {
  const { repository, say } = project()
  expect(await say('runs')).toBe('Nothing has been built here yet.\n')
  const first = await repository.build('advice -p topic=locks')
  const second = await repository.build('compile')
  repository.write({ 'unison.json': '{' })
  expect(await say('runs')).toMatch(
    new RegExp(`^RUN.*\n${second.run} +passed.* compile\n${first.run} +passed .* 1 +about \\d+ tokens +advice\n`),
  )
  expect(JSON.parse(await say(`runs ${first.run} --json`))).toMatchObject({ run: first.run, calls: 1 })
  expect(await say('logs')).toBe('── compile (cached)\ncompiling\n')
  expect(await say(`logs advice ${first.run}`)).toContain('Use a queue.')
  expect(await say('logs advice --prompts')).toContain('Advise on locks')
  expect(await say('logs compiel')).toContain('Did you mean "compile"?')
})

test('`cache` shows the store, evicts one stage, and prunes only what is old unless told otherwise (B18)', async () => {
  const { repository, say } = project()
  const build = () => repository.build('advice -p topic=locks')
  await build()
  expect(await say('cache')).toMatch(/of 10(\.0)? GB, with 1 agent result/)
  expect(await say('cache evict compile')).toBe('Evicted 1 result of compile.\n')
  await say('cache prune')
  expect((await build()).stages).toMatchObject({ compile: { cached: false }, advice: { cached: true } })
  await say('cache prune --all')
  expect(JSON.parse(await say('cache --json'))).toMatchObject({ paidResults: 0, results: { count: 0 } })
  expect(repository.git('worktree', 'list').split('\n')).toHaveLength(1)
  expect(await build()).toMatchObject({ code: 0, calls: 1 })
})

test('`doctor` passes a sound set-up without calling an agent, and says how to mend another', async () => {
  const { repository, adviser } = project()
  expect(await repository.unison('doctor')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('✓ agent adviser'),
  })
  expect(adviser.count).toBe(0)
  repository.configure({ agents: { dev: { runtime: 'codex' } }, stages: { review: { review: 'dev' } } })
  expect(await repository.unison('doctor')).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/✗ agent dev: .*not installed.*\nNext: npm install/s),
  })
})

test('--json gives one document on stdout, whatever the commands print and however the run ends', async () => {
  const repository = createRepository({
    'unison.config.js': "console.log('loading')\nexport default { stages: { noisy: { run: 'echo {' } } }",
  })
  const passed = await repository.unison('build noisy --json')
  expect(JSON.parse(passed.stdout)).toMatchObject({
    ...{ run: expect.any(String), status: 'passed', halt: null, calls: 0, usage: { tokens: 0 } },
    stages: { noisy: { status: 'passed', cached: false, reason: 'it is not cached', outputs: {} } },
  })
  expect(passed.stderr).toContain('noisy | {')
  expect(await repository.build('nosiy')).toMatchObject({ code: 1, status: 'failed', stages: {} })
})
