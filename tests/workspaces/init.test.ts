import { expect, test } from 'vitest'
import { BUILD, createMonorepo, NOTE } from './monorepo.js'

const scripts = { build: BUILD, test: NOTE, dev: NOTE, fix: NOTE, 'build:debug': BUILD }

async function initialise(files, packages = { web: { scripts, uses: ['ui'] }, ui: { scripts } }) {
  const monorepo = createMonorepo(packages, undefined, { files })
  const { code, output } = await monorepo.repository.unison('init')
  const config = monorepo.repository.exists('unison.config.ts') ? monorepo.repository.read('unison.config.ts') : ''
  return { ...monorepo, code, output, config }
}

test('turbo.json becomes a config that builds, and what was not converted is named', async () => {
  const { code, output, config, ran } = await initialise({
    'package.json': JSON.stringify({ workspaces: ['packages/*'], scripts: { build: 'turbo run build', format: NOTE } }),
    'turbo.json': `{
      "$schema": "https://turbo.build/schema.json", // a comment, with "quotes"
      "ui": "tui",
      "globalDependencies": ["tsconfig.json"], "globalEnv": ["CI"], "globalPassThroughEnv": ["TOKEN"],
      /* the tasks */
      "tasks": {
        "build": {
          "dependsOn": ["^build"], "inputs": ["$TURBO_DEFAULT$", ".env*", "$TURBO_ROOT$/shared/**"],
          "outputs": ["dist/**", ".next/**"], "env": ["API_*", "!API_KEY"], "outputLogs": "new-only",
        },
        "build:debug": { "outputs": ["dist/**"] },
        "test": { "dependsOn": ["build"], "passThroughEnv": ["PORT"] },
        "ui#test": { "cache": false },
        "gone#test": {},
        "dev": { "cache": false, "persistent": true },
        "fix": {}, "storybook": {}, "//#format": {},
      },
    }`,
    'packages/web/turbo.json': '{ "extends": ["//"], "tasks": { "build": { "env": ["$TURBO_EXTENDS$", "WEB"] } } }',
  })
  expect(code, output).toBe(0)
  for (const line of [
    "build: { needs: ['^build'], inputs: ['**', '//shared/**'], outputs: ['dist/**', '.next/**'], env: ['API_*'] },",
    "test: { needs: ['build'], passEnv: ['PORT'] },",
    "'ui#test': { cache: false, needs: [], passEnv: [] },",
    "'web#build': { env: ['API_*', 'WEB'] },",
    'dev: { service: true },',
    "'//#format': {},",
    "{ globalInputs: ['tsconfig.json'], globalEnv: ['CI'], globalPassEnv: ['TOKEN'] },",
    "agent_fix: { develop: 'dev'",
  ])
    expect(config).toContain(line)
  for (const note of [
    'Not converted: ui of turbo.json',
    'Not converted: outputLogs of "build"',
    'Not converted: "!API_KEY" in env of "build"',
    'Not converted: "gone#test"',
    'Left out: "storybook"',
    '"build:debug" is not cached, since "build" writes dist/** too',
    'still start turbo',
  ])
    expect(output).toContain(note)
  expect(await ran('web#test')).toEqual(['ui#build', 'web#build', 'web#test'])
})

test('the older `pipeline` is converted, and the variables of frameworks are named', async () => {
  const pipeline = { test: { dependsOn: ['^build', '$STAGE'] } }
  const { code, config } = await initialise(
    { 'turbo.json': JSON.stringify({ globalDependencies: ['$REGION'], pipeline }) },
    { web: { scripts, dependencies: { next: '15' } } },
  )
  expect(config).toContain("test: { needs: ['^build'], env: ['STAGE'] },\n        build: {},")
  expect(config).toContain("{ globalEnv: ['REGION', 'NEXT_PUBLIC_*'] }")
  expect(code).toBe(0)
})

test('a converted config that Unison would refuse is kept, and its problem is shown', async () => {
  const { code, output, config } = await initialise({
    'turbo.json': '{ "tasks": { "build": { "outputs": ["@(a|b)"] } } }',
  })
  expect(output).toContain('is an extended glob')
  expect(config).toContain("outputs: ['@(a|b)']")
  expect(code).toBe(1)
})

test('a broken turbo.json is named, and no config is written', async () => {
  expect(await initialise({ 'turbo.json': '{ "tasks": ' })).toMatchObject({
    code: 1,
    config: '',
    output: expect.stringContaining('Cannot read turbo.json'),
  })
})

test('without turbo.json, the usual scripts become tasks and ignored folders their outputs', async () => {
  const { config, ran } = await initialise(
    { '.gitignore': 'dist/\n/packages/ui/lib\n' },
    { web: { scripts, uses: ['ui'] }, ui: { scripts: { build: BUILD, test: 'echo "no test specified" && exit 1' } } },
  )
  expect(config).toContain("build: { needs: ['^build'], outputs: ['dist/**', 'lib/**'] },")
  expect(config).toContain("review: { review: 'reviewer', needs: ['test']")
  expect(await ran('test')).toEqual(['ui#build', 'web#build', 'web#test'])
})

test("under Plug'n'Play the config runs Yarn, and init says why", async () => {
  const manifest = { workspaces: ['packages/*'], packageManager: 'yarn@4.1.0', scripts: { test: 'jest' } }
  const { output, config } = await initialise({ 'package.json': JSON.stringify(manifest) })
  expect(output).toContain("Plug'n'Play")
  expect(config).toContain("test: { run: 'yarn test'")
  expect(config).not.toContain('workspaces')
})
