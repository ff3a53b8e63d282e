import { inside, type Problems } from '../config/problems.js'
import type { Declaration } from '../files/declared-outputs.js'
import { ancestorsOf, type Glob, type GlobSet, globSet } from '../files/globs.js'
import { isRecord, remember, toArray } from '../support/collections.js'
import { reachable, type Stage, type Stages, upstreamOf } from './stage.js'
import { Template } from './template.js'

/** The files that a stage says it writes, with a wildcard wherever a ref stands. */
export function declarationsOf({ kind, definition }: Stage): Declaration[] {
  if (kind.fields.outputs !== 'globs' || !definition.outputs) return []
  const patterns = (globs: unknown) =>
    toArray(globs).map((glob) => (glob instanceof Template ? glob.widened() : String(glob)))
  const lists = isRecord(definition.outputs) ? Object.values(definition.outputs) : [definition.outputs]
  return lists.map((list) => ({ outputs: patterns(list), inputs: patterns(definition.inputs) }))
}

interface Claim {
  stage: Stage
  glob: Glob
  set: GlobSet
}

/** Two stages that may run at once must not own the same files: each would clean away the other's. */
export function checkOutputs(stages: Stages, problems: Problems): void {
  const claims = [...stages.values()].flatMap(claimsOf)
  const byBase = new Map<string, Claim[]>()
  for (const claim of claims) remember(byBase, claim.glob.base, () => []).push(claim)
  const upstream = new Map<Stage, Set<Stage>>()
  const follows = (later: Stage, earlier: Stage) =>
    remember(upstream, later, () => new Set(reachable(stages, later.needs, upstreamOf))).has(earlier)
  const reported = new Set<Claim>()
  for (const claim of claims) {
    const { stage, glob } = claim
    for (const other of new Set(['', ...ancestorsOf(glob.base), glob.base].flatMap((base) => byBase.get(base) ?? []))) {
      if (other.stage === stage || reported.has(other) || !overlap(claim, other)) continue
      if (follows(stage, other.stage)) stage.traits.sharesOutputs = true
      else if (follows(other.stage, stage)) other.stage.traits.sharesOutputs = true
      else {
        const message = `"${glob.pattern}" overlaps "${other.glob.pattern}" of "${other.stage.name}", and neither stage needs the other.`
        problems.add(
          inside(stage.location, 'outputs'),
          `${message} Narrow one, exclude with "!", or order them with \`needs\`.`,
        )
        reported.add(claim)
        break
      }
    }
  }
}

function claimsOf(stage: Stage): Claim[] {
  return declarationsOf(stage).flatMap(({ outputs }) => {
    const set = globSet(outputs)
    return set.includes.map((glob) => ({ stage, glob, set }))
  })
}

/** Tries a path that each pattern would match on the other. */
function overlap(a: Claim, b: Claim): boolean {
  return [...samples(a.glob), ...samples(b.glob)].some((path) =>
    [a, b].every(({ glob, set }) => glob.matches(path) && set.matches(path)),
  )
}

function samples({ base, rest }: Glob): string[] {
  const filled = rest
    .replace(/\{([^,{}]*)[^{}]*\}/g, '$1')
    .replace(/\[(\w)[^\]]*\]/g, '$1')
    .replace(/\*\*\//g, '')
    .replace(/\*+|\?/g, 'x')
  return rest ? [base ? `${base}/${filled}` : filled] : [base]
}
