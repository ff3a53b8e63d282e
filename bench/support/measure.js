import { cpus } from 'node:os'
import { setTimeout as sleep } from 'node:timers/promises'

const FEWEST_RUNS = 3
const MOST_RUNS = 21
// A warm-up of more milliseconds than this is too dear to throw away. If it is the slowest run, the median ignores it.
const TOO_LONG_TO_WARM = 1000

/**
 * Gives the contestants turns, so that a drift in the machine's speed falls on all alike. A contestant is an async
 * function that makes one run and gives its milliseconds. One that throws drops out, and its result has the `error`.
 */
export async function alternate(contestants, options) {
  const entries = Object.entries(contestants).map(([name, run]) => ({ name, run, samples: [] }))
  for (const entry of entries) await warmUp(entry, options)
  const rounds = Math.max(...entries.map((entry) => entry.wanted))
  for (let round = 0; round < rounds; round++) {
    // A slow tool's few runs are spread over all the rounds.
    const due = entries.filter(({ error, samples, wanted }) => !error && samples.length * rounds <= round * wanted)
    for (const entry of due) entry.samples.push(await attempt(entry))
  }
  return Object.fromEntries(
    entries.map(({ name, samples, error }) => [name, error ? { error } : { samples, median: median(samples) }]),
  )
}

/** The warm-up also tells how many runs fit in the time, preparation included. */
async function warmUp(entry, { repetitions, seconds }) {
  const startedAt = performance.now()
  const milliseconds = await attempt(entry)
  if (milliseconds > TOO_LONG_TO_WARM) entry.samples.push(milliseconds)
  const fitting = Math.floor((seconds * 1000) / (performance.now() - startedAt))
  entry.wanted = repetitions ?? Math.min(Math.max(fitting, FEWEST_RUNS), MOST_RUNS)
}

async function attempt(entry) {
  try {
    return await entry.run()
  } catch (error) {
    entry.error = error
    return undefined
  }
}

export function throwIfFailed(results) {
  for (const { error } of Object.values(results)) if (error) throw error
  return results
}

function median(numbers) {
  const sorted = numbers.toSorted((a, b) => a - b)
  return (sorted[Math.floor((sorted.length - 1) / 2)] + sorted[Math.floor(sorted.length / 2)]) / 2
}

/** A daemon goes on working after its command has ended. That must not be charged to the next tool. */
export async function untilQuiet() {
  const busyTime = () => cpus().reduce((sum, { times }) => sum + times.user + times.nice + times.sys, 0)
  for (let looks = 0; looks < 25; looks++) {
    const before = busyTime()
    await sleep(30)
    if (busyTime() - before <= 10) return
  }
}
