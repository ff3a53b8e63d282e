// Agent workflows, by Unison and by sandcastle, with one stand-in agent for both.
import { once } from 'node:events'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { callsMade, forgetCalls, standInAgent, timeCalls, withStandIn } from '../agents/stand-in.js'
import { layoutOf } from '../repository/layout.js'
import { readIfThere, remove, writeFiles } from '../support/files.js'
import { table, timing, verdict } from '../support/markdown.js'
import { alternate } from '../support/measure.js'
import { sandcastle } from '../tools/sandcastle.js'
import { UNISON, unisonWith } from '../tools/unison.js'

const LOOP_SECONDS = 0.1
const FEATURE_SECONDS = 1
const FEATURES = ['feature-1', 'feature-2', 'feature-3', 'feature-4']

const CONFIG = {
  agents: {
    counter: standInAgent('count', LOOP_SECONDS),
    judge: standInAgent('judge', LOOP_SECONDS),
    builder: standInAgent('feature', FEATURE_SECONDS),
  },
  stages: {
    review: { review: 'judge' },
    loop: { develop: 'counter', prompt: 'Count to three', until: ['review'] },
    ...Object.fromEntries(FEATURES.map((name) => [name, { develop: 'builder', prompt: `Add ${name}` }])),
    ship: { needs: FEATURES },
  },
}

const TOOLS = {
  unison: withStandIn({
    ...unisonWith('unison-agents', CONFIG),
    loop: [UNISON, 'build', 'loop'],
    parallel: [UNISON, 'build', 'ship', '--apply'],
    showChange: [UNISON, 'diff'],
  }),
  sandcastle: withStandIn({
    ...sandcastle,
    loop: ['node', 'workflow.mjs', 'loop', `${LOOP_SECONDS}`],
    parallel: ['node', 'workflow.mjs', 'parallel', `${FEATURE_SECONDS}`, ...FEATURES],
    showChange: ['git', 'diff', 'main', 'loop'],
  }),
}

async function loop(copy) {
  const result = await timeCalls(copy, copy.tool.loop)
  if (!/^\+3$/m.test((await copy.run(copy.tool.showChange)).output)) throw new Error('Its change does not count to 3.')
  return result
}

async function parallel(copy) {
  const result = await timeCalls(copy, copy.tool.parallel)
  const lost = FEATURES.filter((name) => readIfThere(join(copy.root, `${name}.txt`)) !== `${name}\n`)
  if (lost.length > 0) throw new Error(`These did not land in the checkout: ${lost.join(', ')}`)
  return result
}

async function killInFifthCall(copy) {
  forgetCalls(copy)
  writeFiles(copy.home, { hang: '5' })
  const child = copy.start(copy.tool.loop)
  try {
    while (callsMade(copy).calls < 5) {
      if (child.exitCode !== null || child.signalCode) throw new Error('The loop ended before its fifth call.')
      await sleep(10)
    }
    // The stand-in has logged its start, but must also have seen that it is to hang.
    await sleep(LOOP_SECONDS * 1000)
    child.kill('SIGKILL')
    await once(child, 'exit')
  } finally {
    remove(join(copy.home, 'hang'))
  }
  await sleep(100)
}

const CASES = [
  { name: 'loop', title: 'A three-round develop and review loop', calls: 6, run: loop },
  { name: 'loop-again', title: 'The same again', calls: 0, before: loop, isRepeatable: true, run: loop },
  {
    name: 'loop-killed',
    title: 'Again, after `kill -9` in the fifth call',
    calls: 2,
    before: killInFifthCall,
    run: loop,
  },
  { name: 'features', title: 'Four features in parallel, landed', calls: 4, mostAtOnce: 4, run: parallel },
]

export const agentCases = {
  tools: Object.keys(TOOLS),
  names: CASES.map(({ name }) => name),

  async run(workshop, names) {
    const copies = {}
    for (const [name, tool] of Object.entries(TOOLS))
      if (workshop.options.tools.includes(name)) copies[name] = await workshop.open(layoutOf('wide', 10), tool)
    const rows = []
    for (const each of CASES.filter(({ name }) => names.includes(name)))
      rows.push(await runCase(workshop, each, copies))
    const head = Object.values(copies).flatMap(({ tool }) => [`${tool.title}: calls`, `${tool.title}: time`])
    return [
      '## Agent workflows',
      `One shell script is the agent of both tools, and counts its own calls. A call takes ${LOOP_SECONDS} s in the loop ` +
        `and ${FEATURE_SECONDS} s for a feature. The repository has 200 files and is new for each run, so worktrees ` +
        'are made within the time.',
      table(['Case', ...head, "Target for Unison's calls", 'Result'], rows),
    ].join('\n\n')
  },
}

async function runCase(workshop, each, copies) {
  workshop.progress(each.name)
  const counts = { unison: [], sandcastle: [] }
  const contestant = (name, copy) => async () => {
    if (!each.isRepeatable || counts[name].length === 0) {
      await copy.renew()
      await each.before?.(copy)
    }
    const result = await each.run(copy)
    counts[name].push(describeCalls(each, result))
    return result.milliseconds
  }
  const contestants = Object.entries(copies).map(([name, copy]) => [name, contestant(name, copy)])
  const results = await alternate(Object.fromEntries(contestants), workshop.options)
  const cells = Object.entries(results).flatMap(([name, result]) => {
    if (result.error) workshop.fail(`${TOOLS[name].title}, ${each.name}`, result.error)
    return [[...new Set(counts[name])].join(' or '), timing(result)]
  })
  const target = describeCalls(each, each)
  const isMet = !results.unison?.error && counts.unison.every((count) => count === target)
  return [each.title, ...cells, target, results.unison ? verdict(isMet) : '']
}

const describeCalls = (each, { calls, mostAtOnce }) =>
  each.mostAtOnce ? `${calls}, ${mostAtOnce} at once` : `${calls}`
