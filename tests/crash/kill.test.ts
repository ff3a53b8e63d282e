// UNISON_CRASH_KILLS and UNISON_CRASH_SEED set the size and the seed.
import { setTimeout as sleep } from 'node:timers/promises'
import fc from 'fast-check'
import { afterAll, expect, test } from 'vitest'
import { expectProcessesToEnd } from '../safety/processes.js'
import { createChainedBuild, recordedCalls, startedCalls } from './chained-build.js'

const KILLS = Number(process.env.UNISON_CRASH_KILLS ?? 200)
const SEED = Number(process.env.UNISON_CRASH_SEED ?? 1)

const moments = fc.sample(fc.noBias(fc.integer({ min: 0, max: 999 })), { seed: SEED, numRuns: KILLS })
const figures = { kills: 0, midRun: 0, recorded: 0, repeatedInFlight: 0, repeatedRecorded: 0 }
const killsByProgress = []
let reference: Awaited<ReturnType<typeof buildUndisturbed>>

afterAll(() => {
  const lines = [
    `Seed ${SEED}: ${figures.kills} kills, ${figures.midRun} of them mid-run, in a build of ${reference?.calls.length} calls`,
    `Kills by the number of calls recorded, from 0: ${Array.from(killsByProgress, (kills) => kills ?? 0).join(' ')}`,
    `Calls repeated because they were in flight: ${figures.repeatedInFlight}`,
    `Recorded calls repeated: ${figures.repeatedRecorded} of ${figures.recorded}`,
  ]
  process.stdout.write(`\n${lines.join('\n')}\n`)
})

async function buildUndisturbed() {
  const repository = createChainedBuild()
  const result = await repository.build('second', { env: { ATTEMPT: 'only' } })
  expect(result.code, result.output).toBe(0)
  expect(repository.git('show', `${result.change.commit}:last.seen`)).toBe('2\n2\n2')
  return { tree: result.change.tree, milliseconds: result.milliseconds, calls: startedCalls(repository, 'only') }
}

/** Gives whether the kill came before the end. */
async function killDuringBuild(repository, thousandths: number) {
  const run = repository.start('build second', { env: { ATTEMPT: 'killed' } })
  const startedAt = performance.now()
  await Promise.race([sleep((reference.milliseconds * thousandths) / 1000), run.done])
  run.child.kill('SIGKILL')
  const { signal } = await run.done
  // The machine's load changes, and the kills should still cover the whole build.
  if (!signal) reference.milliseconds = performance.now() - startedAt
  return signal === 'SIGKILL'
}

function count(repository, recorded: string[], isMidRun: boolean) {
  const before = startedCalls(repository, 'killed')
  const repeated = startedCalls(repository, 'again').filter((name) => before.includes(name))
  figures.kills++
  figures.midRun += Number(isMidRun)
  figures.recorded += recorded.length
  figures.repeatedRecorded += repeated.filter((name) => recorded.includes(name)).length
  figures.repeatedInFlight += repeated.filter((name) => !recorded.includes(name)).length
  killsByProgress[recorded.length] = (killsByProgress[recorded.length] ?? 0) + 1
  return repeated
}

test.for(moments.map((thousandths, index) => ({ number: index + 1, thousandths })))(
  'kill $number, $thousandths thousandths of the way through, loses nothing',
  async ({ number, thousandths }) => {
    if (number % 20 === 1 || !reference) reference = await buildUndisturbed()
    const repository = createChainedBuild()
    const before = repository.state()
    const isMidRun = await killDuringBuild(repository, thousandths)
    const recorded = recordedCalls(repository)
    // Every other time, the next build starts while the dead one's processes may still be there.
    if (number % 2 === 0) await expectProcessesToEnd(repository)
    const again = await repository.build('second', { env: { ATTEMPT: 'again' } })
    const repeated = count(repository, recorded, isMidRun)
    expect(again.code, again.output).toBe(0)
    expect(again.change.tree).toBe(reference.tree)
    expect([...recorded, ...startedCalls(repository, 'again')].sort()).toEqual(reference.calls.toSorted())
    // No more than the two parallel loops can have had a call in flight.
    expect(repeated.length).toBeLessThanOrEqual(2)
    await expectProcessesToEnd(repository)
    expect(repository.state()).toEqual(before)
    repository.git('fsck', '--connectivity-only', '--no-dangling')
  },
)
