import { join, posix } from 'node:path'
import { inside, type Location, type Problems } from '../config/problems.js'
import type { FieldRole } from '../engine/kind.js'
import { globProblem } from '../files/globs.js'
import { mapStrings, toArray } from '../support/collections.js'
import { DURATION_EXAMPLE, parseDuration } from '../support/duration.js'
import { suggest } from '../support/suggest.js'
import { readTextFile } from '../support/text-file.js'
import type { Stage, Unit } from './stage.js'
import { isReference, leavesRepository, type Part, parseParts, Template, type TemplateRole } from './template.js'

/** What reading any part of a config needs. */
export interface Reading {
  root: string
  problems: Problems
  /** Config, prompt and dismissal files. They count through what they resolve to, not as part of the tree. */
  ownFiles: Set<string>
}

export function readDuration(text: string | undefined, location: Location, problems: Problems): number | undefined {
  const milliseconds = text === undefined ? undefined : parseDuration(text)
  if (text !== undefined && milliseconds === undefined)
    problems.add(location, `Expected ${DURATION_EXAMPLE}, but got "${text}".`)
  return milliseconds
}

export function readAgentName(unit: Unit, name: string, location: Location, problems: Problems): string {
  const found = unit.agents.get(name)
  if (!found)
    problems.add(
      location,
      () => `There is no agent "${name}" under \`agents\`. ${suggest(name, [...unit.agents.keys()])}`,
    )
  return found ?? name
}

/** The full name of a stage, which may be one inside a child pipeline. Whether that one exists is checked later. */
function findStage(unit: Unit, name: string): string | undefined {
  const outer = unit.stages.get(name.split('/')[0] ?? '')
  return unit.stages.get(name) ?? (outer && outer + name.slice(name.indexOf('/')))
}

export function readStageName(unit: Unit, name: string, location: Location, problems: Problems): string[] {
  const found = findStage(unit, name)
  if (!found) problems.add(location, () => `There is no stage "${name}". ${suggest(name, [...unit.stages.keys()])}`)
  return toArray(found)
}

export async function readOwnFile(
  reading: Reading,
  directory: string,
  name: string,
  location: Location,
): Promise<string | undefined> {
  const path = posix.isAbsolute(name) ? posix.relative(reading.root, name) : posix.join(directory, name)
  reading.ownFiles.add(path)
  return reading.problems.attempt(location, () => readTextFile(join(reading.root, path), path))
}

/** Checks a path or a glob as it was written, and as it stands from the repository's root. */
export function pathProblem(written: string, rooted: string, role: TemplateRole): string | undefined {
  if (leavesRepository(rooted)) return `"${written}" is outside the repository.`
  if (role === 'globs') return globProblem(written)
  return written.startsWith('/') ? `Expected a path relative to the config file, but got "${written}".` : undefined
}

/** Turns the strings of one stage into names, paths and templates, and adds the edges that they imply. */
export class StageReader {
  readonly #stage: Stage
  readonly #unit: Unit
  readonly #problems: Problems

  constructor(stage: Stage, problems: Problems, unit = stage.unit) {
    this.#stage = stage
    this.#unit = unit
    this.#problems = problems
  }

  field(value: unknown, role: FieldRole, location: Location): unknown {
    const stage = this.#stage
    // A command given as a list is safe to fill in. A shell line never is.
    if (role === 'command' && typeof value === 'string') return this.#shellLine(value, location)
    return mapStrings(value, (text, path) => {
      const where = inside(location, ...path)
      if (role === 'agent') {
        stage.agents.push(readAgentName(this.#unit, text, where, this.#problems))
        return stage.agents.at(-1)
      }
      if (role === 'gates') {
        stage.gates.push(...readStageName(this.#unit, text, where, this.#problems))
        return text
      }
      const template = this.template(text, role === 'command' ? 'text' : role, where, role === 'command')
      return template.references.length > 0 ? template : template.fill()
    })
  }

  /** With `isLenient`, braces that name nothing of ours are left for the command to read. */
  template(text: string, role: TemplateRole, location: Location, isLenient = false): Template {
    const resolve = (name: string) =>
      isLenient && !this.#isOurs(name) ? [`{{${name}}}`] : this.#partsFor(name, location)
    const template = new Template(text.includes('{{') ? parseParts(text, resolve) : [text], role, this.#unit.directory)
    const problem =
      role !== 'text' &&
      pathProblem(
        text,
        template.fill(() => 'x'),
        role,
      )
    if (problem) this.#problems.add(location, problem)
    for (const reference of template.references) this.#stage.references.push({ reference, location })
    return template
  }

  #shellLine(line: string, location: Location): string {
    const parts = parseParts(line, (name) => {
      if (this.#isOurs(name)) {
        const advice = /^item\b/.test(name)
          ? 'Use "$UNISON_ITEM"'
          : 'Name the value under `with` and read "$UNISON_<NAME>_FILE"'
        this.#problems.add(
          location,
          `{{${name}}} cannot be put into a shell line. ${advice}, or write the command as a list.`,
        )
      }
      return []
    })
    return parts.length > 0 ? line.replaceAll('\\{{', '{{') : line
  }

  #isOurs(name: string): boolean {
    const [first = ''] = name.split('.')
    return (
      ['params', 'item'].includes(first) ||
      Object.hasOwn(this.#stage.with, first) ||
      this.#outputReference(name) !== undefined
    )
  }

  #partsFor(name: string, location: Location): Part[] {
    const [first = '', ...path] = name.split('.')
    if (first === 'item') return [{ type: 'item', owner: this.#stage.each && this.#stage.name, path }]
    if (first === 'params') return this.#param(path, location)
    const local =
      Object.hasOwn(this.#stage.with, first) && this.#unit === this.#stage.unit ? this.#stage.with[first] : undefined
    const reference = this.#outputReference(name)
    // `with: { plan: '{{plan.text}}' }` must not hide the stage `plan`.
    if (local && (path.length === 0 || !reference)) return this.#narrowed(local.parts, path, location)
    if (reference) return [reference]
    const known = ['params', 'item', ...Object.keys(this.#stage.with), ...this.#unit.stages.keys()]
    const advice = () => (this.#unit.params.has(first) ? `Did you mean {{params.${first}}}?` : suggest(first, known))
    this.#problems.add(location, () => `{{${name}}} refers to nothing. ${advice()} Write \\{{ for plain braces.`)
    return []
  }

  #param([name = '', ...path]: string[], location: Location): Part[] {
    const { params } = this.#unit
    if (!params.has(name))
      this.#problems.add(location, `There is no param "${name}" under \`params\`. ${suggest(name, [...params.keys()])}`)
    else if (!params.get(name)) this.#stage.missingParams.push(name)
    return this.#narrowed(params.get(name) ?? [{ type: 'literal', text: `{{params.${name}}}` }], path, location)
  }

  #narrowed(parts: Part[], path: string[], location: Location): Part[] {
    const [only] = parts
    if (path.length === 0)
      return parts.map((part) => (typeof part === 'string' ? { type: 'literal', text: part } : part))
    if (parts.length === 1 && only && isReference(only)) return [{ ...only, path: [...only.path, ...path] }]
    this.#problems.add(location, `This value is text, so it has no field "${path.join('.')}".`)
    return []
  }

  /** A stage's name may hold dots, so the longest name that exists wins. */
  #outputReference(name: string): Part | undefined {
    const words = name.split('.')
    for (let length = words.length; length > 0; length--) {
      const candidate = words.slice(0, length).join('.')
      const stage = length === 1 ? findStage(this.#unit, candidate) : this.#unit.stages.get(candidate)
      if (stage) return { type: 'output', stage, path: words.slice(length) }
    }
    return undefined
  }
}
