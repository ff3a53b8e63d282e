// Builds of a monorepo, by Unison and its peers.
import { spawnSync } from 'node:child_process'
import { setTimeout as sleep } from 'node:timers/promises'
import { describeLayout, GRAPH_DESCRIPTION, layoutOf } from '../repository/layout.js'
import { table, times, timing, verdict } from '../support/markdown.js'
import { alternate } from '../support/measure.js'
import { BUILD_TOOLS } from '../tools/index.js'
import { unison } from '../tools/unison.js'

const unchanged = (copy) => copy.build(0)

async function edited(copy) {
  // Make cannot see an edit in the same tick of the file clock as its last output.
  await sleep(10)
  copy.editLeaf()
  return copy.build(1)
}

/** Unison can replay only a build that follows another with nothing to do. This times the one before those. */
async function unchangedAfterEdit(copy) {
  await edited(copy)
  return copy.build(0)
}

async function cold(copy) {
  copy.removeOutputs()
  await copy.removeCache()
  return copy.build(copy.layout.packages.length)
}

async function deleted(copy) {
  copy.removeOutputs()
  const milliseconds = await copy.build(copy.tool.hasNoCache ? copy.layout.packages.length : 0)
  // A run that restored nothing would also run no command.
  copy.checkOutputs()
  return milliseconds
}

const CASES = [
  { name: 'noop-10', title: 'Nothing changed, 10 stages', stages: 10, target: 1, run: unchanged },
  { name: 'noop-100', title: 'Nothing changed, 100 stages', stages: 100, target: 2, run: unchanged },
  { name: 'noop-1000', title: 'Nothing changed, 1,000 stages', stages: 1000, target: 4, run: unchanged },
  { name: 'edit', title: 'One file of a leaf edited, 100 stages', stages: 100, target: 2, run: edited },
  {
    name: 'noop-first',
    title: 'Nothing changed since a build that ran, 100 stages',
    stages: 100,
    run: unchangedAfterEdit,
  },
  { name: 'cold', title: 'Cold, 100 stages', stages: 100, target: 2, run: cold },
  { name: 'restore', title: 'All outputs deleted, 100 stages', stages: 100, target: 1.5, run: deleted },
]

const takesPart = (tool, { run }) => !tool.differsOnlyInCommands || run === edited || run === cold

export const buildCases = {
  tools: BUILD_TOOLS.map(({ name }) => name),
  names: CASES.map(({ name }) => name),

  async run(workshop, names) {
    const cases = CASES.filter(({ name }) => names.includes(name))
    const tools = BUILD_TOOLS.filter(({ name }) => workshop.options.tools.includes(name))
    const sections = [
      '## Builds',
      `${GRAPH_DESCRIPTION} Its command runs \`cksum\` on one source and on its dependencies' outputs. ` +
        'The commands of every run are counted, and all outputs are checked after each case.',
    ]
    for (const shape of workshop.options.shapes) sections.push(await runShape(workshop, shape, cases, tools))
    return sections.join('\n\n')
  },
}

async function runShape(workshop, shape, cases, tools) {
  const layouts = [...new Set(cases.map(({ stages }) => stages))].map((stages) => layoutOf(shape, stages))
  const results = new Map()
  for (const layout of layouts) {
    const own = cases.filter(({ stages }) => stages === layout.packages.length)
    const needed = tools.filter((tool) => own.some((each) => takesPart(tool, each)))
    const copies = await primedCopies(workshop, layout, needed)
    for (const each of own) results.set(each, await runCase(workshop, each, layout, copies))
    await workshop.release()
  }
  const head = ['Case', ...tools.map(({ title }) => title), 'Times faster than the best peer', 'Target', 'Result']
  return [
    `### The ${shape} shape`,
    layouts.map((layout) => `- ${describeLayout(layout)}`).join('\n'),
    table(
      head,
      cases.map((each) => row(each, tools, results.get(each))),
    ),
  ].join('\n\n')
}

async function primedCopies(workshop, layout, tools) {
  const copies = []
  // Much of a first build is one busy thread, so the tools prime side by side.
  const prime = async (tool, opening) => {
    try {
      const copy = await opening
      await copy.prime()
      await copy.age()
      copies[tools.indexOf(tool)] = copy
    } catch (error) {
      workshop.fail(`${tool.title}, first build of ${layout.name}`, error)
    }
  }
  const primings = []
  for (const tool of tools) {
    const opening = workshop.open(layout, tool)
    primings.push(prime(tool, opening))
    // The first to open makes the origin that the others clone.
    await Promise.allSettled([opening])
  }
  await Promise.all(primings)
  // Or the kernel would write all those files out in the middle of the timings.
  spawnSync('sync')
  return copies.filter(Boolean)
}

async function runCase(workshop, each, layout, allCopies) {
  workshop.progress(`${layout.name}: ${each.name}`)
  const copies = allCopies.filter(({ tool }) => takesPart(tool, each))
  const contestants = Object.fromEntries(copies.map((copy) => [copy.tool.name, () => each.run(copy)]))
  const results = await alternate(contestants, workshop.options)
  for (const copy of copies) {
    const result = results[copy.tool.name]
    result.error ??= await finish(copy, each).catch((error) => error)
    if (result.error) workshop.fail(`${copy.tool.title}, ${each.name} on ${layout.name}`, result.error)
  }
  return results
}

async function finish(copy, { run }) {
  copy.checkOutputs()
  copy.tool.check?.(copy)
  if (run !== edited) return
  copy.restoreLeaf()
  await copy.prime()
  await copy.age()
}

function row(each, tools, results) {
  const cell = (tool) => (takesPart(tool, each) ? timing(results[tool.name] ?? { error: true }) : '')
  const [ratios, result] = comparison(each, results)
  return [each.title, ...tools.map(cell), ratios, each.target ? `${each.target}x` : 'none', result]
}

function comparison({ target }, results) {
  const medianOf = ({ name }) => (results[name]?.error ? undefined : results[name]?.median)
  const rivals = BUILD_TOOLS.filter((tool) => (tool.isPeer || tool.isExperimental) && medianOf(tool))
  const ranked = rivals.toSorted((a, b) => medianOf(a) - medianOf(b))
  const best = ranked.find((tool) => tool.isPeer)
  if (!best || !medianOf(unison)) return ['', 'not compared']
  const ratioTo = (tool) => medianOf(tool) / medianOf(unison)
  const isPartial = BUILD_TOOLS.some((tool) => tool.isPeer && !medianOf(tool))
  return [
    [...new Set([best, ranked[0]])].map((tool) => `${times(ratioTo(tool))} (${tool.title})`).join('; '),
    target ? `${verdict(ratioTo(best) >= target)}${isPartial ? ', without some peers' : ''}` : '',
  ]
}
