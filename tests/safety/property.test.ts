// UNISON_PROPERTY_RUNS and UNISON_PROPERTY_SEED set the size and the seed. UNISON_PROPERTY_SHRINK=1 shrinks a failure.
import { execFileSync } from 'node:child_process'
import { cpSync, lstatSync, readdirSync, readlinkSync } from 'node:fs'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { createRepository, type Repository } from '../rig/index.js'
import { applyEdit, backdate, edits, FIRST_FILES } from './random-edits.js'
import { graphs, realize, SCRIPTS, SURVEY } from './random-graph.js'

const RUNS = Number(process.env.UNISON_PROPERTY_RUNS ?? 3)
const SEED = Number(process.env.UNISON_PROPERTY_SEED ?? 1)

const steps = fc.record({
  changes: fc.array(edits, { minLength: 1, maxLength: 4 }),
  followsRest: fc.constantFrom(false, false, true),
})
const histories = fc.array(steps, { minLength: 1, maxLength: 8, size: 'max' })

/** Unison takes git's word for a file only once the second of its last change is over. */
async function restUntilNextSecond() {
  const restedAt = Math.ceil(Date.now() / 1000) * 1000 + 25
  await expect.poll(() => Date.now(), { interval: 10, timeout: 5000 }).toBeGreaterThan(restedAt)
}

function outputsOf(repository: Repository) {
  const describe = (name: string) => {
    const stats = lstatSync(repository.path(name))
    if (stats.isSymbolicLink()) return { link: readlinkSync(repository.path(name)) }
    return stats.isFile() ? { text: repository.read(name), isExecutable: Boolean(stats.mode & 0o100) } : 'folder'
  }
  const names = readdirSync(repository.path('out'), { recursive: true })
  return Object.fromEntries(names.map((name) => [name, describe(`out/${name}`)]))
}

/** A shell runs every command in a copy that has no outputs, so no fault of Unison's can be on both sides. */
function cleanBuild(repository: Repository, lines: string[]) {
  const copy = repository.at(repository.outside.path('clean'))
  const leftOut = ['out', '.git/unison'].map((name) => repository.path(name))
  repository.outside.write({ clean: null })
  cpSync(repository.root, copy.root, {
    recursive: true,
    verbatimSymlinks: true,
    filter: (path) => !leftOut.includes(path),
  })
  const shell = (line: string) => execFileSync('sh', ['-ec', line], { cwd: copy.root, env: copy.env, encoding: 'utf8' })
  const survey = shell(`(${SURVEY}) || true`).trimEnd()
  shell(lines.join('\n'))
  return { outputs: outputsOf(copy), survey }
}

async function expectCleanResult(repository: Repository, lines: string[]) {
  const { code, output, stages } = await repository.build()
  expect(code, output).toBe(0)
  const clean = cleanBuild(repository, lines)
  expect(outputsOf(repository)).toEqual(clean.outputs)
  if (stages.survey) expect(stages.survey.outputs.text).toBe(clean.survey)
  return Object.values(stages).filter(({ kind }) => kind === 'run')
}

test('after any edits, a cached build equals a clean build', { timeout: 60_000 + RUNS * 30_000 }, async () => {
  const reports = []
  const property = fc.asyncProperty(graphs, histories, async (graph, history) => {
    const { config, lines } = realize(graph)
    const repository = createRepository({}, { isUnborn: true })
    repository.write({ ...FIRST_FILES, ...SCRIPTS, '.gitignore': '*.log\nout/\n' })
    for (const name of Object.keys(FIRST_FILES)) backdate(repository, name)
    repository.configure(config)
    repository.commit()
    for (const { changes, followsRest } of [{ changes: [], followsRest: false }, ...history]) {
      if (followsRest) {
        await restUntilNextSecond()
        // The first build after a rest makes the proofs, and the second can be a replay.
        for (const _time of [1, 2]) reports.push(...(await expectCleanResult(repository, lines)))
      }
      for (const change of changes) applyEdit(repository, change)
      reports.push(...(await expectCleanResult(repository, lines)))
    }
  })
  await fc.assert(property, { seed: SEED, numRuns: RUNS, endOnFailure: !process.env.UNISON_PROPERTY_SHRINK })
  // A cache that never hits would pass all of the above.
  expect(reports.filter(({ cached }) => cached).length).toBeGreaterThan(reports.length / 10)
})
