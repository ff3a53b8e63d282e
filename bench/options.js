import { availableParallelism } from 'node:os'
import { resolve } from 'node:path'
import { parseArgs } from 'node:util'
import { BUILD_TOOLS } from './tools/index.js'

const TOOLS = [...BUILD_TOOLS.map((tool) => tool.name), 'sandcastle']
const SHAPES = ['wide', 'deep']

const usage = (cases) => `Usage: npm run bench -- [options]

  --cases LIST      ${cases.join(', ')}
  --tools LIST      ${TOOLS.join(', ')}
  --shape LIST      ${SHAPES.join(', ')}
  --repetitions N   Timed runs of each tool. By default, 3 to 21: as many as fit in --seconds.
  --seconds N       The time that each tool gets for each case. By default, 2.
  --jobs N          Commands at once, for every tool. By default, the cores.
  --keep DIR        Generate the repositories in DIR, reuse those that are there, and leave them.

Lists are separated by commas, and are complete by default. Tables go to stdout, progress to stderr.`

export function readOptions(cases) {
  const valued = ['cases', 'tools', 'shape', 'repetitions', 'seconds', 'jobs', 'keep']
  const { values } = parseArgs({
    options: { ...Object.fromEntries(valued.map((name) => [name, { type: 'string' }])), help: { type: 'boolean' } },
  })
  if (values.help) {
    console.log(usage(cases))
    process.exit(0)
  }
  return {
    cases: choice(values, 'cases', cases),
    tools: choice(values, 'tools', TOOLS),
    shapes: choice(values, 'shape', SHAPES),
    repetitions: count(values, 'repetitions'),
    seconds: count(values, 'seconds') ?? 2,
    jobs: count(values, 'jobs') ?? availableParallelism(),
    keep: values.keep && resolve(values.keep),
  }
}

function choice(values, option, known) {
  const chosen = values[option]?.split(',') ?? known
  const unknown = chosen.find((name) => !known.includes(name))
  if (unknown !== undefined) throw new Error(`--${option} has no "${unknown}". It takes: ${known.join(', ')}`)
  return known.filter((name) => chosen.includes(name))
}

function count(values, option) {
  if (values[option] === undefined) return undefined
  if (!/^[1-9]\d*$/.test(values[option]))
    throw new Error(`--${option} takes a whole number from 1 up, not "${values[option]}".`)
  return Number(values[option])
}
