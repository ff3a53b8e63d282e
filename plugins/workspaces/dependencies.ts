// Tells the dependencies that are packages of the workspace from those that are downloaded.
import { posix } from 'node:path'
import { isRecord } from './task.js'
import type { Package, Workspace } from './workspace.js'

const FIELDS = ['dependencies', 'devDependencies', 'optionalDependencies', 'peerDependencies']
const PATH = /^(?:(?:file|link|portal):|(?:workspace:)?(?=\.\.?(?:\/|$)))(.*)/
const ALIAS = /^(@?[^@]+)@(.*)$/

/** Fills in each package's `dependencies` and `linkedPaths`. */
export function linkPackages(workspace: Workspace): void {
  const byFolder = new Map([...workspace.packages.values()].map((member) => [member.folder, member]))
  const link = (member: Package, name: string, specifier: string) => {
    const written = PATH.exec(specifier)?.[1]
    const path = written && pathInWorkspace(member, written)
    const found = written === undefined ? packageNamed(name, specifier, workspace) : path && byFolder.get(path)
    if (found && found !== member && !member.dependencies.includes(found)) member.dependencies.push(found)
    if (!found && path) member.linkedPaths.push(path)
  }
  for (const member of workspace.packages.values()) {
    for (const field of FIELDS) {
      const specifiers = member.manifest[field]
      if (isRecord(specifiers)) for (const name of Object.keys(specifiers)) link(member, name, `${specifiers[name]}`)
    }
  }
}

function pathInWorkspace({ folder }: Package, written: string): string | undefined {
  const path = posix.join(folder, written).replace(/\/$/, '')
  return /^[/~]/.test(written) || /^\.\.(\/|$)/.test(path) ? undefined : path
}

function packageNamed(name: string, specifier: string, { packages, manager }: Workspace): Package | undefined {
  if (specifier.startsWith('workspace:')) {
    return packages.get(ALIAS.exec(specifier.slice('workspace:'.length))?.[1] ?? name)
  }
  // Only Yarn looks for an `npm:` specifier in the workspace.
  const plain = manager.isModernYarn ? specifier.replace(/^npm:(?:(@?[^@]+)@)?/, '') : specifier
  const target = plain === specifier ? name : (ALIAS.exec(specifier.slice('npm:'.length))?.[1] ?? name)
  const found = packages.get(target)
  return found && accepts(plain, found.manifest.version) ? found : undefined
}

/** In doubt it says yes: an edge too many costs a rebuild, and one too few a stale result. */
function accepts(range: string, version: unknown): boolean {
  if (range === '*' || range === version || range === `^${version}` || range.startsWith('catalog:')) return true
  if (/[:/]/.test(range)) return false
  const semver = require('semver') as typeof import('semver')
  if (typeof version !== 'string' || !semver.valid(version) || !semver.validRange(range)) return true
  return semver.satisfies(version, range, { includePrerelease: true })
}
