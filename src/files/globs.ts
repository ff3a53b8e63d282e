import { posix } from 'node:path'
import { remember } from '../support/collections.js'
import { isWithin } from '../support/disk.js'

/** One pattern, relative to the repository's root. A pattern that names a folder stands for all it holds. */
export interface Glob {
  pattern: string
  /** The literal path that the pattern starts with. */
  base: string
  /** What follows the base, if that is more than "everything". */
  rest: string
  matches(path: string): boolean
  /** False if nothing in this folder below the base can match. */
  mayEnter(directory: string): boolean
}

export interface GlobSet {
  patterns: string[]
  includes: Glob[]
  matches(path: string): boolean
}

// Tools fill these as they run. A wildcard passes over them; a pattern that spells one out does not.
const TOOL_FOLDERS = ['node_modules', '__pycache__', '.venv', '.tox', '.pytest_cache', '.mypy_cache', '.ruff_cache']

export const isToolFolder = (name: string, glob: Glob): boolean =>
  TOOL_FOLDERS.includes(name) && !glob.rest.includes(name)

export const isInToolFolder = (path: string): boolean => path.split('/').some((name) => TOOL_FOLDERS.includes(name))

export const escapeGlob = (path: string): string => path.replace(/[\\*?[\]{}!]/g, '\\$&')

/** Makes a pattern from a config in `directory` relative to the repository's root. */
export function rootedGlob(directory: string, pattern: string): string {
  const sign = pattern.startsWith('!') ? '!' : ''
  return sign + posix.join(escapeGlob(directory), pattern.slice(sign.length)).replace(/\/$/, '')
}

export function globProblem(pattern: string): string | undefined {
  if (/^!?$/.test(pattern)) return 'Expected a glob, but got nothing.'
  if (/^!?(\/|~\/)/.test(pattern)) return `Expected a path relative to the config file, but got "${pattern}".`
  if (/(?<!\\)[@+*?!]\(.*\)/.test(pattern)) return `"${pattern}" is an extended glob. Use {a,b}, or "!" to exclude.`
  if (/\\[\w.]/.test(pattern)) return `"${pattern}" has a backslash. Separate folders with "/".`
  return undefined
}

const sets = new Map<string, GlobSet>()

export function globSet(patterns: string[]): GlobSet {
  return remember(sets, patterns.join('\0'), () => {
    const includes = patterns.filter((pattern) => !pattern.startsWith('!')).map(parseGlob)
    const excludes = patterns.filter((pattern) => pattern.startsWith('!')).map((pattern) => parseGlob(pattern.slice(1)))
    // Exclusions alone can only mean "everything but these".
    if (includes.length === 0 && excludes.length > 0) includes.push(parseGlob('**'))
    const matches = (path: string) =>
      includes.some((glob) => glob.matches(path)) && !excludes.some((glob) => glob.matches(path))
    return { patterns, includes, matches }
  })
}

function parseGlob(pattern: string): Glob {
  const segments = pattern === '.' ? [] : pattern.split('/')
  const firstMagic = segments.findIndex((segment) => /[*?[{]/.test(segment.replace(/\\./g, '')))
  const literalCount = firstMagic === -1 ? segments.length : firstMagic
  const base = segments.slice(0, literalCount).join('/').replace(/\\(.)/g, '$1')
  const rest = segments
    .slice(literalCount)
    .join('/')
    .replace(/^\*\*(\/\*)?$/, '')
  const below = (path: string) => (base ? path.slice(base.length + 1) : path)
  return {
    pattern,
    base,
    rest,
    matches: (path) => isWithin(path, base) && (rest === '' || matcherFor(rest)(below(path))),
    mayEnter: (directory) => rest === '' || startsLike(below(directory), rest),
  }
}

const matchers = new Map<string, (path: string) => boolean>()

// Many packages share one `rest`, so it is compiled once.
function matcherFor(rest: string): (path: string) => boolean {
  return remember(matchers, rest, () => {
    const literalParentheses = rest.replace(/\\.|[()|+]/g, (found) => (found.length === 1 ? `[${found}]` : found))
    const options = { dot: true, noextglob: true, nonegate: true, flags: 's' }
    // Loaded here, since most patterns name a whole folder and need no matcher.
    const picomatch = require('picomatch') as typeof import('picomatch')
    return picomatch([literalParentheses, `${literalParentheses}/**`], options)
  })
}

function startsLike(directory: string, rest: string): boolean {
  if (/\{[^}]*\//.test(rest)) return true
  const wanted = rest.split('/')
  for (const [index, name] of directory.split('/').entries()) {
    const segment = wanted[index]
    if (segment === undefined || segment.includes('**')) return true
    if (!matcherFor(segment)(name)) return false
  }
  return true
}

/** The folders above a path, outermost first. */
export function ancestorsOf(path: string): string[] {
  const ancestors: string[] = []
  for (let end = path.indexOf('/'); end !== -1; end = path.indexOf('/', end + 1)) ancestors.push(path.slice(0, end))
  return ancestors
}
