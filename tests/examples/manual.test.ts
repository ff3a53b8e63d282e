import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { createRepository, PROJECT, pass } from '../rig/index.js'
import { addProgram } from './example.js'

const PAGES = [
  'README.md',
  ...['config', 'caching', 'developing', 'safety', 'plugins'].map((name) => `docs/${name}.md`),
]

/** A block of a page is a file if its first line is a comment that names one. */
function filesOn(page: string) {
  const blocks = readFileSync(join(PROJECT, page), 'utf8').matchAll(/^```(?:ts|yaml)\n(?:\/\/|#) (\S+)\n(.*?)^```/gms)
  return [...blocks].map(([, name, text]) => ({ name, text }))
}

const configs = PAGES.flatMap((page) => {
  const files = filesOn(page)
  const isConfig = ({ name }) => name.startsWith('unison.')
  const companions = Object.fromEntries(files.filter((file) => !isConfig(file)).map(({ name, text }) => [name, text]))
  return files.filter(isConfig).map((config, index) => ({ page, number: index + 1, companions, ...config }))
})

function answer(call) {
  if (call.env.UNISON_ACCESS === 'write') call.write({ [`docs/${call.stage}.md`]: 'Done\n' })
  if (!call.env.UNISON_SCHEMA) return 'Done'
  return call.stage === 'split' ? { modules: ['parser', 'printer'] } : pass()
}

/** The manual's configs call `npm ci`, `npm test` and `npm run build` in a project that is not shown. */
function imaginedProject(files) {
  const repository = createRepository({ ...files, '.gitignore': 'dist\n', 'src/index.js': '' })
  repository.outside.write({ npm: { executable: '#!/bin/sh\n[ "$2" != build ] || cp -R src dist\n' } })
  addProgram(repository, 'npm', repository.outside.path('npm'))
  return repository
}

test('every page that is checked has a config', () => {
  expect([...new Set(configs.map(({ page }) => page))]).toEqual(PAGES)
})

test.each(configs)(
  'config $number of $page loads, and builds with a stand-in agent',
  async ({ name, text, companions }) => {
    const repository = imaginedProject({ ...companions, [name]: text })
    const graph = await repository.unison('graph --json')
    expect(graph).toMatchObject({ code: 0, stderr: '' })

    const standIn = `runtime: 'command', command: ${JSON.stringify(repository.standIn(answer).argv)}, price: { input: 1, output: 1 }`
    repository.write({ [name]: text.replace(/runtime: '?\w+'?(, price: \{.*?\})?/g, standIn) })
    // A service would run until Ctrl-C, and a file set cannot be built. The stages that need them cover both.
    const targets = Object.keys(JSON.parse(graph.stdout).stages).filter((stage) => !/\/|^(server|sources)$/.test(stage))
    const words = [...targets, ...(text.includes('{{params.task}}') ? ['-p', 'task=Add CSV export'] : [])]
    if (text.includes('approve:')) {
      expect((await repository.build(words)).halt.reason).toBe('approval')
      await repository.unison('approve agree')
    }

    expect(await repository.build(words)).toMatchObject({ code: 0, problems: [] })
  },
)
