import { readdirSync } from 'node:fs'
import { posix } from 'node:path'

const WILDCARD = /[*?[{(]/

/** The folders that may hold a package, from the root, in order. An exclusion holds wherever it stands in the list. */
export function foldersMatching(root: string, patterns: string[]): string[] {
  const includes = patterns.filter((pattern) => !pattern.startsWith('!')).map(normalized)
  const excludes = patterns.filter((pattern) => pattern.startsWith('!')).map((pattern) => normalized(pattern.slice(1)))
  const folders = [...new Set(includes.flatMap((pattern) => expand(root, pattern)))].sort()
  if (excludes.length === 0) return folders
  const picomatch = require('picomatch') as typeof import('picomatch')
  const isExcluded = picomatch(excludes.map(manifestIn), { dot: true })
  return folders.filter((folder) => !isExcluded(manifestIn(folder)))
}

const normalized = (pattern: string) => posix.join('.', pattern).replace(/\/$/, '')

export const manifestIn = (folder: string): string => (folder === '.' ? 'package.json' : `${folder}/package.json`)

function expand(root: string, pattern: string): string[] {
  if (!WILDCARD.test(pattern)) return [pattern]
  const parent = pattern.slice(0, -2)
  if (pattern.endsWith('/*') && !WILDCARD.test(parent)) return childrenOf(root, parent)
  const { globSync } = require('tinyglobby') as typeof import('tinyglobby')
  const options = { cwd: root, ignore: ['**/node_modules/**'], expandDirectories: false }
  return globSync(manifestIn(pattern), options).map((file) => posix.dirname(file))
}

function childrenOf(root: string, parent: string): string[] {
  try {
    return readdirSync(`${root}/${parent}`)
      .filter((name) => !name.startsWith('.') && name !== 'node_modules')
      .map((name) => `${parent}/${name}`)
  } catch (error) {
    if (['ENOENT', 'ENOTDIR'].includes((error as NodeJS.ErrnoException).code ?? '')) return []
    throw error
  }
}
