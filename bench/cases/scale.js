// How Unison's time and memory grow from 1,000 stages to 10,000.
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { describeLayout, layoutOf } from '../repository/layout.js'
import { table, times, timing, verdict, whole } from '../support/markdown.js'
import { alternate, throwIfFailed } from '../support/measure.js'
import { unison } from '../tools/unison.js'

const MOST_GROWTH = 12
const MOST_MEGABYTES = 500
const MEMORY_PROBE = fileURLToPath(new URL('../support/peak-memory.cjs', import.meta.url))

async function build(copy, commands, peaks) {
  const milliseconds = await copy.build(commands, ['node', '--require', MEMORY_PROBE, ...unison.command(copy.jobs)])
  const megabytes = (Number(readFileSync(join(copy.home, 'peak-memory'), 'utf8')) * 1024) / 1e6
  peaks.set(copy, Math.max(peaks.get(copy) ?? 0, megabytes))
  return milliseconds
}

/** One run of each: 10,000 commands are their own average, and three runs would take minutes. */
async function cold(copies, peaks) {
  const results = []
  for (const copy of copies) {
    copy.removeOutputs()
    await copy.removeCache()
    const milliseconds = await build(copy, copy.layout.packages.length, peaks)
    results.push({ samples: [milliseconds], median: milliseconds })
  }
  return results
}

async function unchanged(copies, peaks, options) {
  for (const copy of copies) await copy.prime()
  const contestants = copies.map((copy) => [copy.layout.name, () => build(copy, 0, peaks)])
  return Object.values(throwIfFailed(await alternate(Object.fromEntries(contestants), options)))
}

const CASES = [
  { name: 'scale-cold', title: 'Cold', run: cold },
  { name: 'scale-noop', title: 'Nothing changed', run: unchanged },
]

export const scaleCases = {
  tools: ['unison'],
  names: CASES.map(({ name }) => name),

  async run(workshop, names) {
    const layouts = [layoutOf('slim', 1000), layoutOf('slim', 10_000)]
    const copies = []
    for (const layout of layouts) copies.push(await workshop.open(layout, unison))
    for (const copy of copies) await copy.age()
    const rows = []
    for (const each of CASES.filter(({ name }) => names.includes(name)))
      rows.push(await runCase(workshop, each, copies))
    const growth = `Growth (at most ${MOST_GROWTH}x)`
    return [
      '## Scale',
      layouts.map((layout) => `- ${describeLayout(layout)}`).join('\n'),
      table(
        ['Case', '1,000 stages', '10,000 stages', growth, `Peak memory at 10,000 (under ${MOST_MEGABYTES} MB)`],
        rows,
      ),
      "Memory is the most that Unison's main process held resident in any run.",
    ].join('\n\n')
  },
}

async function runCase(workshop, { name, title, run }, copies) {
  workshop.progress(name)
  const peaks = new Map()
  try {
    const [small, large] = await run(copies, peaks, workshop.options)
    for (const copy of copies) copy.checkOutputs()
    const [smallPeak, largePeak] = copies.map((copy) => peaks.get(copy))
    const growth = large.median / small.median
    return [
      title,
      `${timing(small)}, ${whole(smallPeak)} MB`,
      timing(large),
      `${times(growth)}: ${verdict(growth <= MOST_GROWTH)}`,
      `${whole(largePeak)} MB: ${verdict(largePeak < MOST_MEGABYTES)}`,
    ]
  } catch (error) {
    workshop.fail(name, error)
    return [title, 'failed', 'failed', '', '']
  }
}
