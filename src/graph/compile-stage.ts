import { inside, type Location } from '../config/problems.js'
import type { CommonStage, RunStage } from '../config/types.js'
import { checkSchema, suggestKey } from '../config/validate.js'
import { isRecord, mapValues, toArray, unique } from '../support/collections.js'
import { commandLine } from '../support/words.js'
import type { Kinds } from './kinds.js'
import { literal } from './literal.js'
import type { Stage, Unit } from './stage.js'
import { type Reading, readAgentName, readDuration, readOwnFile, readStageName, StageReader } from './stage-reader.js'
import { Template } from './template.js'

export type RawStage = Record<string, unknown>

interface Origin {
  name: string
  unit: Unit
  location: Location
}

/** Checks one stage and makes its node. A stage with faults still gets one, so that its users are checked too. */
export async function compileStage(raw: RawStage, origin: Origin, kinds: Kinds, reading: Reading): Promise<Stage> {
  const { location } = origin
  const kindName = await selectKind(raw, location, kinds, reading)
  const { kind, validate } = kinds.get(kindName ?? 'group')
  const sound = kindName
    ? withoutFaults(raw, checkSchema(validate as Parameters<typeof checkSchema>[0], raw, location, reading.problems))
    : {}
  const { needs, with: _with, timeout, description, lock, each, resolve, ...own } = sound as CommonStage & RawStage
  const stage: Stage = {
    ...origin,
    kindName: kindName ?? 'group',
    kind,
    definition: {},
    with: {},
    needs: (needs ?? []).flatMap((name, index) =>
      readStageName(origin.unit, name, inside(location, 'needs', `${index}`), reading.problems),
    ),
    members: [],
    fileSets: [],
    gates: [],
    agents: [],
    references: [],
    missingParams: [],
    description,
    timeout: readDuration(timeout, inside(location, 'timeout'), reading.problems) ?? origin.unit.inherited.timeout,
    lock: lock ?? origin.unit.inherited.lock,
    resolve: resolve && readAgentName(origin.unit, resolve, inside(location, 'resolve'), reading.problems),
    traits: {
      followsTree: false,
      yieldsChange: false,
      hasChanges: false,
      leadsToAgent: false,
      sharesOutputs: false,
      twin: 0,
      depth: 0,
    },
  }
  const reader = new StageReader(stage, reading.problems)
  if (each) stage.each = readEach(each, reader, stage, reading)
  stage.with = readWith((sound as CommonStage).with ?? {}, reader, stage, reading)
  if (kindName && (['group', 'files'].includes(kindName) || kindName in own))
    stage.definition = await readDefinition(own, reader, stage, reading)
  const referred = stage.references.flatMap(({ reference }) => (reference.type === 'output' ? [reference.stage] : []))
  if (stage.each && kindName === 'group') [stage.members, stage.needs] = [stage.needs, []]
  stage.needs = unique([...origin.unit.inherited.needs, ...stage.needs, ...referred])
  return stage
}

async function selectKind(
  raw: RawStage,
  location: Location,
  kinds: Kinds,
  { problems }: Reading,
): Promise<string | undefined> {
  const named = kinds.selectors.filter((selector) => raw[selector] !== undefined)
  if (named.length === 1) return named[0]
  if (named.length > 1) {
    problems.add(location, `A stage has one kind, but this one has ${named.join(' and ')}. Split it into stages.`)
    return undefined
  }
  if (kinds.get('group').validate({ ...raw })) return 'group'
  if (kinds.get('files').validate({ ...raw })) return 'files'
  const known = await kinds.allKeys()
  const strangers = Object.keys(raw).filter((key) => !known.includes(key))
  for (const key of strangers) problems.add(inside(location, key), `Unknown key. ${suggestKey(key, known)}`)
  if (strangers.length > 0) return undefined
  if (raw.needs !== undefined) return 'group'
  problems.add(location, `Expected one of the keys ${kinds.selectors.join(', ')}, or \`needs\` for a group.`)
  return undefined
}

/** A copy without the top-level keys that hold a fault. */
export function withoutFaults<Value extends object>(value: Value, faults: string[][]): Partial<Value> {
  const isSound = ([key, item]: [string, unknown]) => item !== undefined && !faults.some((path) => path[0] === key)
  return Object.fromEntries(Object.entries(value).filter(isSound)) as Partial<Value>
}

function readEach(each: string | string[], reader: StageReader, stage: Stage, { problems }: Reading): Stage['each'] {
  const location = inside(stage.location, 'each')
  const list = typeof each === 'string' ? reader.template(each, 'text', location) : undefined
  if (list?.soleReference) return { list }
  // A param holds text, which can only be meant as a glob.
  const isParam = typeof each === 'string' && /^\{\{\s*params\.[^{}]+\}\}$/.test(each) && list?.references.length === 0
  const globs = (isParam ? [literal(list?.fill() ?? '')] : toArray(each)).map((glob) =>
    reader.template(glob, 'globs', location),
  )
  if (globs.length === 0) problems.add(location, 'Expected a ref to a list, or globs, but it is empty.')
  return { globs }
}

export const valueVariable = (name: string): string => `UNISON_${name.toUpperCase().replaceAll('-', '_')}_FILE`

function readWith(
  values: NonNullable<CommonStage['with']>,
  reader: StageReader,
  stage: Stage,
  { problems }: Reading,
): Stage['with'] {
  const variables = new Set<string>()
  return mapValues(values, (value, name) => {
    const location = inside(stage.location, 'with', name)
    if (!/^[A-Za-z_][\w-]*$/.test(name) || ['params', 'item'].includes(name)) {
      problems.add(location, 'Expected a name of letters, digits, "_" and "-", other than "params" and "item".')
    } else if (variables.has(valueVariable(name)))
      problems.add(location, `Another name here also becomes $${valueVariable(name)}.`)
    variables.add(valueVariable(name))
    return typeof value === 'string' ? reader.template(value, 'text', location) : new Template([`${value}`], 'text', '')
  })
}

async function readDefinition(own: RawStage, reader: StageReader, stage: Stage, reading: Reading): Promise<RawStage> {
  const { kind, location, unit } = stage
  const { promptFile, ...fields } = own
  const definition = mapValues(fields, (value, key) => {
    const role = kind.fields[key]
    return role ? reader.field(value, role, inside(location, key)) : value
  })
  if (typeof promptFile === 'string') {
    const where = inside(location, 'promptFile')
    if ('prompt' in own) reading.problems.add(where, 'Give `prompt` or `promptFile`, not both.')
    definition.prompt = reader.field(
      (await readOwnFile(reading, unit.directory, promptFile, where)) ?? promptFile,
      'text',
      where,
    )
  }
  for (const [key, message] of Object.entries((await kind.check?.(definition)) ?? {})) {
    if (message) reading.problems.add(inside(location, key), message)
  }
  return definition
}

/** The stages that `heal` stands for: a develop loop whose gates are the failed command and a review. */
export function healingStages(name: string, raw: RawStage): Record<string, RawStage> {
  const { heal, run } = raw as unknown as RunStage
  if (!heal || !run) return {}
  const {
    agent,
    review = agent,
    rounds = 3,
  } = isRecord(heal) ? heal : { agent: heal, review: undefined, rounds: undefined }
  const prompt = `This command fails: ${literal(commandLine(run))}\nFind the cause and fix it, with the smallest change that is right.`
  return {
    [`${name}/heal-review`]: { review, needs: [name] },
    [`${name}/heal`]: { develop: agent, prompt, rounds, checkFirst: true, until: [`${name}/heal-review`] },
  }
}
