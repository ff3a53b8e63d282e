// What Unison itself costs around an agent call.
import { randomUUID } from 'node:crypto'
import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { standInAgent, standInCommand, timeCalls, withStandIn } from '../agents/stand-in.js'
import { layoutOf } from '../repository/layout.js'
import { linesOf } from '../support/files.js'
import { table, times, timing, verdict, whole } from '../support/markdown.js'
import { alternate, throwIfFailed } from '../support/measure.js'
import { UNISON, unisonWith } from '../tools/unison.js'

const CHAIN = 5

/** Stages in a row. The nonce makes each build pay for every call. */
function chain(kind, agent) {
  const stage = (number) => ({
    [kind]: agent,
    prompt: `Step ${number} of {{params.nonce}}`,
    needs: number > 1 ? [`${kind}-${number - 1}`] : [],
  })
  return Object.fromEntries(Array.from({ length: CHAIN }, (_, index) => [`${kind}-${index + 1}`, stage(index + 1)]))
}

const TOOL = withStandIn(
  unisonWith('unison-calls', {
    params: { nonce: {} },
    agents: { critic: standInAgent('pass'), reader: standInAgent('answer'), writer: standInAgent('edit') },
    stages: { review: { review: 'critic' }, ...chain('ask', 'reader'), ...chain('develop', 'writer') },
  }),
)

async function build(copy, calls, ...args) {
  const result = await timeCalls(copy, [UNISON, 'build', ...args])
  if (result.calls !== calls) throw new Error(`It made ${result.calls} calls, where ${calls} were due.`)
  return result.milliseconds
}

const buildChain = (copy, kind, length) => build(copy, length, `${kind}-${length}`, '-p', `nonce=${randomUUID()}`)

async function cachedReview(copy, options) {
  copy.editLeaf()
  await build(copy, 1, 'review')
  await copy.age()
  const { review, node } = throwIfFailed(
    await alternate({ review: () => build(copy, 0, 'review'), node: () => copy.time(['node', '-e', '0']) }, options),
  )
  copy.restoreLeaf()
  const ratio = review.median / node.median
  return [
    timing(review),
    `\`node -e 0\`: ${timing(node)}`,
    `${times(ratio)} as long`,
    'at most 4x',
    verdict(ratio <= 4),
  ]
}

async function callShare(copy, options, kind) {
  const { one, many, agent } = throwIfFailed(
    await alternate(
      {
        one: () => buildChain(copy, kind, 1),
        many: () => buildChain(copy, kind, CHAIN),
        agent: () => copy.time(standInCommand('answer')),
      },
      options,
    ),
  )
  const share = (many.median - one.median) / (CHAIN - 1) - agent.median
  const builds = `${CHAIN} calls: ${timing(many)}; 1 call: ${timing(one)}`
  return [builds, `the agent alone: ${timing(agent)}`, `${whole(share)} ms`, 'under 100 ms', verdict(share < 100)]
}

async function warmLease(copy, options) {
  const { lease, add } = throwIfFailed(
    await alternate({ lease: () => timeLease(copy), add: () => timeWorktreeAdd(copy) }, options),
  )
  const ratio = add.median / lease.median
  return [timing(lease), `\`git worktree add\`: ${timing(add)}`, `${times(ratio)} faster`, '5x', verdict(ratio >= 5)]
}

async function timeLease(copy) {
  await buildChain(copy, 'develop', 2)
  const runs = join(copy.root, '.git/unison/runs')
  const latest = readdirSync(runs)
    .filter((name) => /^\d/.test(name))
    .sort()
    .at(-1)
  const events = linesOf(join(runs, latest, 'events.jsonl')).map((line) => JSON.parse(line))
  const timeOf = (type, stage) => events.find((event) => event.type === type && event.stage === stage).time
  return timeOf('work-started', 'develop-2') - timeOf('stage-finished', 'develop-1')
}

async function timeWorktreeAdd(copy) {
  const path = join(copy.directory, 'plain-worktree')
  try {
    return await copy.time(['git', 'worktree', 'add', '--quiet', '--force', '--detach', path])
  } finally {
    await copy.run(['rm', '-rf', path])
    await copy.git('worktree', 'prune')
  }
}

const CASES = [
  { name: 'review', title: 'A cached `unison build review`, 5,000 files', stages: 100, run: cachedReview },
  {
    name: 'call',
    title: "Unison's share of a call that reads, 5,000 files",
    stages: 100,
    run: (copy, options) => callShare(copy, options, 'ask'),
  },
  {
    name: 'call',
    title: "Unison's share of a call that edits, 5,000 files",
    stages: 100,
    run: (copy, options) => callShare(copy, options, 'develop'),
  },
  { name: 'lease', title: 'A warm worktree lease, 50,000 files', stages: 1000, run: warmLease },
]

const METHOD = `- The review is of one uncommitted edit.
- The share is what one more call adds to a build: a build of ${CHAIN} calls in a row, less a build of one, divided by ${CHAIN - 1}, less the agent's own time. Start-up and the snapshot, paid once in a run, are in the time of one call.
- The lease is read from \`events.jsonl\`: from the end of one \`develop\` stage, which edits a file, to the start of the next one's agent. That also holds the call's key, so the lease alone takes less.`

export const overheadCases = {
  tools: ['unison'],
  names: [...new Set(CASES.map(({ name }) => name))],

  async run(workshop, names) {
    const rows = []
    for (const each of CASES.filter(({ name }) => names.includes(name))) rows.push(await runCase(workshop, each))
    const head = ['Case', 'Unison', 'Against', 'Figure', 'Target', 'Result']
    return ["## Unison's own costs", table(head, rows), METHOD].join('\n\n')
  },
}

async function runCase(workshop, { name, title, stages, run }) {
  try {
    const copy = await workshop.open(layoutOf('wide', stages), TOOL)
    await copy.age()
    workshop.progress(name)
    return [title, ...(await run(copy, workshop.options))]
  } catch (error) {
    workshop.fail(title, error)
    return [title, 'failed', '', '', '', '']
  }
}
