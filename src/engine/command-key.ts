import { type KeyedFiles, keyedFiles, type Listing } from '../files/listing.js'
import type { Manifest } from '../store/results.js'
import { digestText } from '../support/digest.js'
import { type Keyed, keyed } from './cache.js'
import type { OwnOutputs } from './command-outputs.js'
import type { Place } from './command-places.js'
import { toolOutput } from './command-process.js'
import type { Invocation } from './invocation.js'
import { type Job, keyedValues } from './job.js'
import type { CommandRequest } from './kind.js'
import { upstreamProductions } from './outcome.js'

const PLATFORM = `${process.platform} ${process.arch}`

interface Parts {
  job: Job
  request: CommandRequest
  invocation: Invocation
  outputs: OwnOutputs
  place: Place
}

/** Everything that a command's result depends on. It is worked out after the needs have finished. */
export async function commandKey({ job, request, invocation, outputs, place }: Parts): Promise<Keyed> {
  const { session, needs, stage } = job
  const { command, cwd, variables } = invocation
  const printed = (request.tools ?? []).map(async (tool) => [
    tool,
    await toolOutput(session, tool, cwd, variables.environment),
  ])
  const [id, setIds, ...tools] = await Promise.all([place.inputsId(), place.setIds(), ...printed])
  const manifest: Manifest = {
    type: 'command',
    command,
    cwd,
    path: request.path,
    outputs: request.outputs,
    'rule for missing outputs': request.optionalOutputs,
    env: variables.keyed,
    tools: Object.fromEntries(tools),
    platform: PLATFORM,
    needs: Object.fromEntries(needs.map((need) => [need.stage, need.fingerprint])),
    sets: Object.fromEntries(stage.fileSets.map(({ name }, index) => [name, setIds[index]])),
    ...keyedValues(job),
    'outputs of earlier stages': stage.traits.sharesOutputs ? keyedFiles(inheritedOutputs(job, outputs)).id : undefined,
    checkout: request.cache === 'local' ? digestText(session.checkout.root) : undefined,
  }
  // The text of the listing is wanted only after a miss, when the files are read anyway.
  return keyed(job, '', manifest, { id, text: '' })
}

export const withFiles = ({ job, manifest }: Keyed, files: KeyedFiles): Keyed => keyed(job, '', manifest, files)

/** Products of stages upstream that lie among a command's outputs. They are not cleaned away. */
export function inheritedOutputs({ stage, needs }: Job, outputs: OwnOutputs): Listing {
  if (!stage.traits.sharesOutputs) return new Map()
  return new Map(
    upstreamProductions(needs).flatMap(({ products }) => [...products].filter(([path]) => outputs.matches(path))),
  )
}
