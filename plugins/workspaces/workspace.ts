// Finds the packages of a workspace.
import { posix } from 'node:path'
import { UserError } from 'unison-build/plugin'
import { linkPackages } from './dependencies.js'
import { type Data, readData } from './files.js'
import { foldersMatching, manifestIn } from './folders.js'
import { type Manager, patternsIn, readManager } from './manager.js'
import { isRecord } from './task.js'

/** The name of the root package, in `//#task`. */
export const ROOT = '//'

export interface Package {
  name: string
  /** From the workspace's root, which is `.`. */
  folder: string
  manifest: Data
  /** The packages of the workspace that it uses directly. */
  dependencies: Package[]
  /** What it links to with `file:` or the like, in the workspace but in none of its packages. From the root. */
  linkedPaths: string[]
}

export interface Workspace {
  directory: string
  manager: Manager
  root: Package
  /** By name, the root among them. */
  packages: Map<string, Package>
}

/** Gives undefined if the folder is not the root of a workspace. */
export function readWorkspace(directory: string): Workspace | undefined {
  const manifest = readData(directory, 'package.json') ?? {}
  const manager = readManager(directory, manifest)
  if (!manager.patterns) return undefined
  const root = newPackage(ROOT, '.', manifest)
  const workspace = { directory, manager, root, packages: new Map([[ROOT, root]]) }
  addPackages(workspace, manager.patterns)
  linkPackages(workspace)
  return workspace
}

export function scriptOf({ manifest: { scripts } }: Package, name: string): string | undefined {
  const script = isRecord(scripts) ? scripts[name] : undefined
  return typeof script === 'string' && script.trim() !== '' ? script : undefined
}

const newPackage = (name: string, folder: string, manifest: Data): Package => ({
  name,
  folder,
  manifest,
  dependencies: [],
  linkedPaths: [],
})

function addPackages(workspace: Workspace, patterns: string[]): void {
  const { directory, manager, packages } = workspace
  for (const folder of foldersMatching(directory, patterns)) {
    const manifest = folder === '.' ? undefined : readData(directory, manifestIn(folder))
    if (!manifest) continue
    const name = nameIn(manifest, folder)
    const twin = packages.get(name)
    if (twin?.folder === folder) continue
    if (twin) throw new UserError(`Two packages are named "${name}": ${twin.folder} and ${folder}. Rename one.`)
    packages.set(name, newPackage(name, folder, manifest))
    const nested = manager.isModernYarn ? patternsIn(manifest.workspaces, manifestIn(folder)) : undefined
    const within = (pattern: string) => pattern.replace(/^(!?)(.*)/, (_, sign, rest) => sign + posix.join(folder, rest))
    if (nested) addPackages(workspace, nested.map(within))
  }
}

function nameIn({ name }: Data, folder: string): string {
  if (typeof name === 'string' && /^[^#]+$/.test(name)) return name
  const fault = name ? `has the name ${JSON.stringify(name)}, which no stage can be named after` : 'has no "name"'
  throw new UserError(`${manifestIn(folder)} ${fault}. Name the package, or exclude its folder with "!${folder}".`)
}
