import { hashBytes } from './blob-id.js'

/** A git file mode and a git blob id, as in `100644 e69de29…`. It is the same on disk as in a tree. */
export type FileState = string

/** Files by their path from the repository's root. */
export type Listing = Map<string, FileState>

/** The new state of each changed file. Null is a deletion. */
export type Edits = Map<string, FileState | null>

export const MODES = { file: '100644', executable: '100755', link: '120000', submodule: '160000', folder: '040000' }

export const modeOf = (state: FileState): string => state.slice(0, 6)
export const blobOf = (state: FileState): string => state.slice(7)
export const isLink = (state: FileState): boolean => state.startsWith(MODES.link)
export const isSubmodule = (state: FileState): boolean => state.startsWith(MODES.submodule)

export function filterListing(listing: Listing, keep: (path: string, state: FileState) => boolean): Listing {
  const kept: Listing = new Map()
  for (const [path, state] of listing) if (keep(path, state)) kept.set(path, state)
  return kept
}

export function editsBetween(before: Listing, after: Listing): Edits {
  const edits: Edits = new Map()
  for (const path of before.keys()) if (!after.has(path)) edits.set(path, null)
  for (const [path, state] of after) if (before.get(path) !== state) edits.set(path, state)
  return edits
}

function serializeListing(listing: Listing): string {
  let text = ''
  for (const path of [...listing.keys()].sort()) text += `${listing.get(path)}\t${path}\0`
  return text
}

export function parseListing(text: string): Listing {
  const listing: Listing = new Map()
  for (const line of text.split('\0')) {
    const tab = line.indexOf('\t')
    if (line) listing.set(line.slice(tab + 1), line.slice(0, tab))
  }
  return listing
}

/** Files as they stand in a key: the id of their listing, which is stored so that `why` can name what changed. */
export interface KeyedFiles {
  id: string
  text: string
}

export function keyedFiles(listing: Listing): KeyedFiles {
  const text = serializeListing(listing)
  return { text, id: hashBytes(Buffer.from(text)) }
}

/** True for a relative path that stays inside the tree and out of git's own folder. */
export const isSafePath = (path: string): boolean =>
  path.split('/').every((segment) => !['', '.', '..', '.git'].includes(segment.toLowerCase()))
