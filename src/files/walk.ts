import { accessSync, constants, lstatSync, readdirSync, type Stats } from 'node:fs'
import { namesIn } from '../support/disk.js'
import { UserError, unlessMissing } from '../support/errors.js'
import { ancestorsOf, type Glob, type GlobSet, isToolFolder } from './globs.js'

/** Files and links on disk, by their path from the root. */
export type Scan = Map<string, Stats>

export interface WalkOptions {
  /** Whether to enter a folder such as node_modules, where only a wildcard leads there. By default, no. */
  entersToolFolder?(path: string): boolean
  /** Whether a file or a folder that a wildcard found counts. By default, yes. */
  admits?(path: string, isFolder: boolean): boolean
  /** Called just before a folder is listed. */
  onFolder?(path: string): void
  /** Pass over folders that this user may not read. */
  isForgiving?: boolean
}

export const statPath = (path: string): Stats | undefined =>
  unlessMissing(() => lstatSync(path, { throwIfNoEntry: false }))

/**
 * Finds what the globs match. Links are listed, never followed; a link that stands where a pattern expects a
 * folder is listed too, since the pattern's files are behind it.
 */
export function walk(root: string, globs: GlobSet, options: WalkOptions = {}): Scan {
  const found: Scan = new Map()
  const { admits = () => true } = options

  function visitFolder(folder: string, glob: Glob): void {
    if (options.isForgiving && !canRead(`${root}/${folder}`)) return
    options.onFolder?.(folder)
    for (const entry of unlessMissing(() => readdirSync(`${root}/${folder}`, { withFileTypes: true })) ?? []) {
      const path = folder ? `${folder}/${entry.name}` : entry.name
      if (entry.name === '.git' || entry.name === '.unison') continue
      if (isToolFolder(entry.name, glob) && !options.entersToolFolder?.(path)) continue
      if (entry.isDirectory()) {
        if (glob.mayEnter(path) && admits(path, true)) visitFolder(checkedName(root, path), glob)
      } else if (globs.matches(path) && admits(path, false)) addFile(found, root, path)
    }
  }

  for (const glob of globs.includes) {
    const stats = statPath(`${root}/${glob.base}`)
    const link = [...ancestorsOf(glob.base), glob.base].find(
      (path) => path && statPath(`${root}/${path}`)?.isSymbolicLink(),
    )
    if (link) addFile(found, root, link)
    else if (stats?.isDirectory()) visitFolder(glob.base, glob)
    else if (stats && globs.matches(glob.base)) addFile(found, root, glob.base)
  }
  return found
}

function canRead(folder: string): boolean {
  try {
    accessSync(folder, constants.R_OK | constants.X_OK)
    return true
  } catch {
    return false
  }
}

export function addFile(scan: Scan, root: string, path: string): void {
  const stats = statPath(`${root}/${checkedName(root, path)}`)
  if (stats?.isFile() || stats?.isSymbolicLink()) scan.set(path, stats)
}

/** Refuses a name whose bytes were lost in decoding, so that the file is not silently left out. */
export function checkedName(root: string, path: string): string {
  if (path.includes('\uFFFD') && !statPath(`${root}/${path}`)) {
    throw new UserError(`The name of ${path} is not valid UTF-8. Rename the file, or have git ignore it.`)
  }
  return path
}

/** The paths that were added, removed or written between two scans, even if their content came back. */
export function touchedBetween(before: Scan, after: Scan): string[] {
  const touched = [...after.keys()].filter((path) => !before.has(path))
  for (const [path, old] of before) {
    const now = after.get(path)
    const isSame =
      now?.mtimeMs === old.mtimeMs && now.ctimeMs === old.ctimeMs && now.size === old.size && now.ino === old.ino
    if (!isSame) touched.push(path)
  }
  return touched
}

/** The bytes in a file, or in all that a folder holds. */
export function sizeOf(path: string): number {
  const stats = statPath(path)
  return stats?.isDirectory()
    ? namesIn(path).reduce((total, name) => total + sizeOf(`${path}/${name}`), 0)
    : (stats?.size ?? 0)
}
