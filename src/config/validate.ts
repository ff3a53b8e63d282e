import type { ErrorObject, ValidateFunction } from 'ajv'
import { isRecord, toArray, unique } from '../support/collections.js'
import { suggest } from '../support/suggest.js'
import { inside, type Location, type Problems } from './problems.js'

/** What Turborepo, Make and other tools call our keys. */
const FOREIGN_KEYS: Record<string, string[]> = {
  needs: ['dependsOn', 'depends_on', 'dependencies', 'deps', 'prerequisites', 'requires', 'after'],
  passEnv: ['passThroughEnv'],
  run: ['command', 'cmd', 'cmds', 'script', 'recipe'],
  inputs: ['sources', 'files', 'srcs'],
  outputs: ['generates', 'output', 'targets'],
  stages: ['tasks', 'targets', 'jobs', 'steps', 'pipeline'],
  cwd: ['dir', 'workingDirectory', 'working-directory'],
  env: ['environment'],
}

export function suggestKey(key: string, known: string[]): string {
  const ours = known.find((name) => FOREIGN_KEYS[name]?.includes(key))
  return ours ? `Did you mean "${ours}"?` : suggest(key, known)
}

/** Reports every fault in the value, and returns the paths of the faulty parts. */
export function checkSchema(
  validate: ValidateFunction,
  value: unknown,
  location: Location,
  problems: Problems,
): string[][] {
  if (validate(value)) return []
  return mostTelling(validate.errors ?? []).map((error) => {
    const path = error.instancePath
      .split('/')
      .slice(1)
      .map((key) => key.replaceAll('~1', '/').replaceAll('~0', '~'))
    if (error.keyword === 'additionalProperties') path.push(error.params.additionalProperty)
    problems.add(inside(location, ...path), describe(error) + shorthandHint(error))
    return error.keyword === 'required' ? [...path, error.params.missingProperty] : path
  })
}

/** A failed union reports each of its branches. Keep the nearest that fits the value's type, or else the union alone. */
function mostTelling(errors: ErrorObject[]): ErrorObject[] {
  const dropped = new Set<ErrorObject>()
  for (const union of errors.filter((error) => error.keyword === 'anyOf')) {
    const branches = errors.filter(
      (error) =>
        error.schemaPath.startsWith(`${union.schemaPath}/`) &&
        `${error.instancePath}/`.startsWith(`${union.instancePath}/`),
    )
    const misfits = branches.filter(
      (error) => error.instancePath === union.instancePath && ['type', 'const'].includes(error.keyword),
    )
    const branchOf = ({ schemaPath }: ErrorObject) => schemaPath.slice(union.schemaPath.length).split('/')[1]
    const fitting = branches.filter((error) => !misfits.includes(error))
    const [nearest = []] = unique(fitting.map(branchOf))
      .map((branch) => fitting.filter((error) => branchOf(error) === branch))
      .sort((a, b) => a.length - b.length)
    for (const error of branches) if (!nearest.includes(error)) dropped.add(error)
    if (nearest.length > 0) dropped.add(union)
  }
  return errors.filter((error) => !dropped.has(error))
}

function describe({ keyword, params, parentSchema, data, message }: ErrorObject): string {
  switch (keyword) {
    case 'additionalProperties':
      return `Unknown key. ${suggestKey(params.additionalProperty, Object.keys(parentSchema?.properties ?? {}))}`
    case 'required':
      return `The key "${params.missingProperty}" is missing. Expected ${expectation(parentSchema?.properties?.[params.missingProperty])}.`
    case 'enum':
      return `Got ${shown(data)}. ${suggest(String(data), params.allowedValues)}`
    case 'minLength':
    case 'minItems':
      return 'Expected a value, but it is empty.'
    case 'type':
    case 'anyOf':
      return `Expected ${expectation(parentSchema)}, but got ${shown(data)}.${hint(data, expectation(parentSchema))}`
    default:
      return `Got ${shown(data)}, which ${message}. ${parentSchema?.description ?? ''}`.trim()
  }
}

const TYPE_NAMES: Record<string, string> = {
  string: 'text',
  array: 'a list',
  object: 'a map',
  integer: 'a whole number',
  number: 'a number',
  boolean: 'true or false',
}

function expectation(schema: unknown): string {
  if (!isRecord(schema)) return 'a value'
  if (Array.isArray(schema.anyOf)) return unique(schema.anyOf.map(expectation)).join(' or ')
  if ('const' in schema) return JSON.stringify(schema.const)
  return (
    toArray(schema.type)
      .map((type) => TYPE_NAMES[String(type)])
      .join(' or ') || 'a value'
  )
}

function hint(data: unknown, expected: string): string {
  if (typeof data === 'string' && expected.includes('a list')) return ` Write [${JSON.stringify(data)}].`
  if (typeof data === 'boolean' && expected.includes('text')) return ' Put it in quotes.'
  return typeof data === 'number' && expected.includes('text') ? ' Put it in quotes, with a unit if it has one.' : ''
}

/** In npm's scripts and in Make, a name maps straight to its command. */
const shorthandHint = ({ instancePath, data }: ErrorObject) =>
  /^\/stages\/[^/]+$/.test(instancePath) && typeof data === 'string' ? ` Write { run: ${JSON.stringify(data)} }.` : ''

function shown(data: unknown): string {
  if (data === null || data === undefined) return 'nothing'
  if (typeof data === 'function') return 'a function'
  if (typeof data === 'object') return Array.isArray(data) ? 'a list' : 'a map'
  return (typeof data === 'string' ? JSON.stringify(data) : String(data)).slice(0, 60)
}
