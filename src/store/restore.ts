import {
  chmodSync,
  constants,
  copyFileSync,
  mkdirSync,
  readFileSync,
  readlinkSync,
  rmdirSync,
  symlinkSync,
} from 'node:fs'
import { dirname, join } from 'node:path'
import { ancestorsOf } from '../files/globs.js'
import { blobOf, type Edits, type FileState, isLink, isSafePath, MODES, modeOf } from '../files/listing.js'
import { statPath } from '../files/walk.js'
import { remove } from '../support/disk.js'
import type { Blobs } from './blobs.js'

/** Stores a file or a link, and gives its state. */
export function storeFile(blobs: Blobs, path: string, mode: number, inspect?: (bytes: Buffer) => void): FileState {
  if ((mode & constants.S_IFMT) !== constants.S_IFLNK) {
    return `${mode & 0o100 ? MODES.executable : MODES.file} ${blobs.putFile(path, inspect)}`
  }
  const target = readlinkSync(path, 'buffer')
  inspect?.(target)
  return `${MODES.link} ${blobs.put(target)}`
}

/** Checked before anything is touched, so that a damaged entry is a miss and not half a restore. */
export const canRestore = (blobs: Blobs, edits: Edits): boolean =>
  [...edits].every(([path, state]) => isSafePath(path) && (state === null || blobs.isIntact(blobOf(state))))

/** Makes the edits under `root`, never through a link. Whatever is in the way goes to `discard`. */
export function restoreFiles(
  blobs: Blobs,
  root: string,
  edits: Edits,
  discard = (path: string) => remove(join(root, path)),
): void {
  const readyFolders = new Set<string>()
  const prepare = (folder: string) => {
    const stats = statPath(join(root, folder))
    if (stats && !stats.isDirectory()) discard(folder)
    if (!stats?.isDirectory()) mkdirSync(join(root, folder), { recursive: true })
    readyFolders.add(folder)
  }
  const deleted = [...edits.keys()].filter((path) => edits.get(path) === null)
  for (const path of deleted) if (isReachable(root, path)) discard(path)
  for (const folder of new Set(deleted.map(dirname))) removeEmptyFolders(root, folder)
  for (const [path, state] of edits) {
    if (state === null) continue
    for (const folder of ancestorsOf(path)) if (!readyFolders.has(folder)) prepare(folder)
    if (statPath(join(root, path))) discard(path)
    writeState(blobs, join(root, path), state)
  }
}

const isReachable = (root: string, path: string) =>
  ancestorsOf(path).every((folder) => statPath(join(root, folder))?.isDirectory()) && statPath(join(root, path))

/** Leaves a top folder in place: a command may count on `dist` being there. */
function removeEmptyFolders(root: string, folder: string): void {
  try {
    for (let path = folder; path.includes('/'); path = dirname(path)) rmdirSync(join(root, path))
  } catch {
    // It still holds something.
  }
}

const umask = process.umask()

function writeState(blobs: Blobs, path: string, state: FileState): void {
  const blob = blobs.path(blobOf(state))
  if (isLink(state)) symlinkSync(readFileSync(blob), path)
  else {
    copyFileSync(blob, path, constants.COPYFILE_FICLONE)
    chmodSync(path, (modeOf(state) === MODES.executable ? 0o777 : 0o666) & ~umask)
  }
}
