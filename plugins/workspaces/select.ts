// Narrows the targets of a build to some packages, for `--filter` and `--affected`.
import { posix } from 'node:path'
import picomatch from 'picomatch'
import { UserError } from 'unison-build/plugin'
import { packageOf, reachableFrom } from './graph.js'

export interface SelectableStage {
  name: string
  /** `run`, `group`, `files`, or another kind. */
  kind: string
  needs: string[]
  /** Its `cwd`, from the repository's root. */
  directory: string
  isAffected: boolean
}

export interface Selection {
  filters: string[]
  affectedOnly: boolean
  /** The folder that `./` filters start from, from the repository's root. */
  directory: string
}

type Stages = ReadonlyMap<string, SelectableStage>

/** What the stages tell of one package. */
interface Member {
  directory?: string
  dependencies: Set<string>
  dependants: Set<string>
}

type Members = Map<string, Member>

/** The stages to build in place of the targets. What they need is built too, whichever package it is in. */
export function selectTargets(stages: Stages, targets: string[], selection: Selection): string[] {
  const { filters, affectedOnly } = selection
  const chosen = choosePackages(membersOf(stages), selection)
  const onlyExcludes = filters.every((filter) => filter.startsWith('!'))
  const passesFilters = (name: string) => {
    const owner = packageOf(name)
    return owner === undefined ? onlyExcludes || targets.includes(name) : chosen.has(owner)
  }
  const opened = reachableFrom(targets, (name) => {
    const stage = stages.get(name)
    return stage?.kind === 'group' ? stage.needs : []
  })
  return [...opened].filter((name) => {
    const stage = stages.get(name)
    if (!stage || stage.kind === 'group' || stage.kind === 'files') return false
    return passesFilters(name) && (stage.isAffected || !affectedOnly)
  })
}

/** A package depends on those whose file sets it needs. A need of another's task only orders the two. */
function membersOf(stages: Stages): Members {
  const members: Members = new Map()
  const member = (name: string) => {
    const found = members.get(name) ?? { dependencies: new Set<string>(), dependants: new Set<string>() }
    members.set(name, found)
    return found
  }
  for (const { name, kind, needs, directory } of stages.values()) {
    const owner = packageOf(name)
    if (owner === undefined) continue
    const own = member(owner)
    if (kind === 'run') own.directory ??= directory
    for (const need of needs) {
      const other = stages.get(need)?.kind === 'files' ? packageOf(need) : undefined
      if (other === undefined || other === owner) continue
      own.dependencies.add(other)
      member(other).dependants.add(owner)
    }
  }
  return members
}

function choosePackages(members: Members, { filters, directory }: Selection): Set<string> {
  const matching = (filter: string) => packagesMatching(filter, members, directory)
  const includes = filters.filter((filter) => !filter.startsWith('!'))
  const chosen = new Set(includes.length > 0 ? includes.flatMap(matching) : members.keys())
  for (const name of filters.filter((filter) => filter.startsWith('!')).flatMap(matching)) chosen.delete(name)
  return chosen
}

const FILTER = /^!?(?<up>\.\.\.\^?)?(?<pattern>.*?)(?<down>\^?\.\.\.)?$/s

function packagesMatching(filter: string, members: Members, directory: string): string[] {
  const { up, pattern = '', down } = FILTER.exec(filter)?.groups ?? {}
  if (/\[.*\]$/.test(pattern)) {
    throw new UserError(`The filter "${filter}" names a commit. Use --affected, with --base to say since when.`)
  }
  const matches = matcherFor(pattern, directory)
  const named = [...members].filter(([name, member]) => matches(name, member)).map(([name]) => name)
  if (named.length === 0) throw noMatch(filter, [...members.keys()])
  const beyond = (edge: 'dependencies' | 'dependants') => {
    const next = (name: string) => members.get(name)?.[edge] ?? []
    return reachableFrom(
      named.flatMap((name) => [...next(name)]),
      next,
    )
  }
  const keepsNamed = !`${up}${down}`.includes('^')
  return [...(keepsNamed ? named : []), ...(up ? beyond('dependants') : []), ...(down ? beyond('dependencies') : [])]
}

function matcherFor(pattern: string, from: string): (name: string, member: Member) => boolean {
  const folder = /^\{([^,]+)\}$/.exec(pattern)?.[1] ?? /^\.\.?(?:\/.*)?$/.exec(pattern)?.[0]
  if (folder === undefined) {
    // In a name, the slash after the scope is a character like any other.
    const flat = (name: string) => name.replaceAll('/', ':')
    const matches = pattern ? picomatch(flat(pattern), { dot: true }) : () => false
    return (name) => matches(flat(name))
  }
  const rooted = (start: string) => posix.join('/', start, folder).replace(/(?<=.)\/$/, '')
  const matches = picomatch(rooted(from.replace(/[*?[\]{}()!+@]/g, '\\$&')), { dot: true })
  return (_name, { directory }) => directory !== undefined && matches(posix.join('/', directory))
}

function noMatch(filter: string, names: string[]): UserError {
  const shown = names.sort().slice(0, 20).join(', ') + (names.length > 20 ? ` and ${names.length - 20} more` : '')
  const known = names.length > 0 ? `The packages are: ${shown}.` : 'Filters choose among the stages of `workspaces()`.'
  return new UserError(`The filter "${filter}" matches no package. ${known}`)
}
