import { join, posix } from 'node:path'
import { DeclaredOutputs } from '../files/declared-outputs.js'
import { type GlobSet, globSet } from '../files/globs.js'
import { filterListing, keyedFiles, type Listing } from '../files/listing.js'
import { Look } from '../files/look.js'
import type { Selection } from '../files/surveyor.js'
import type { Scan } from '../files/walk.js'
import type { Blobs } from '../store/blobs.js'
import { storeFile } from '../store/restore.js'
import { mapValues, once } from '../support/collections.js'
import type { Site } from './checkout.js'

/** What the cache holds for a command. */
export interface CommandResult {
  /** Every declared output, as the command left it. */
  files: [path: string, state: string][]
  /** The id of their listing. */
  id: string
  /** The paths among them that are sources, and the id of the listing of the sources before the command ran. */
  sources: string[]
  sourcesBefore: string
  /** The folder that the outputs name, if they name the one that they were made in. */
  boundTo?: string | undefined
  log?: string | undefined
}

/** The declared outputs of one command. */
export class OwnOutputs {
  readonly #named: Record<string, GlobSet>
  readonly sets: GlobSet[]
  /** Equal for outputs that are declared alike. */
  readonly key: string
  readonly #declared: () => DeclaredOutputs

  constructor(named: Record<string, string[]>, inputs: string[]) {
    this.#named = mapValues(named, globSet)
    this.sets = Object.values(this.#named)
    this.key = this.sets.map(({ patterns }) => patterns.join('\0')).join('\0\0')
    this.#declared = once(() => new DeclaredOutputs(Object.values(named).map((outputs) => ({ outputs, inputs }))))
  }

  get isEmpty(): boolean {
    return this.sets.length === 0
  }

  matches(path: string): boolean {
    return this.sets.some((set) => set.matches(path))
  }

  /** An untracked link that stands where an output's folder belongs is cleared away like a product. */
  productTest(tracked: string[]): (path: string) => boolean {
    const isProduct = this.#declared().productTest(tracked)
    return (path) => (this.matches(path) ? isProduct(path) : !tracked.includes(path))
  }

  selection(checkout: Site): Selection {
    return { key: `out\n${this.key}`, seesProducts: true, scan: (look) => this.scan(checkout, look) }
  }

  async scan(site: Site, look = new Look(site.root)): Promise<Scan> {
    const scanWith = (entersToolFolder: (path: string) => boolean): Scan =>
      new Map(this.sets.flatMap((set) => [...look.walk(set, { entersToolFolder })]))
    let hasToolFolder = false
    const scan = scanWith(() => {
      hasToolFolder = true
      return false
    })
    // `dist/**` takes in dist/node_modules. A formatter's `packages/**` must not take in theirs.
    return hasToolFolder ? scanWith(this.#declared().productTest(await site.tracked())) : scan
  }

  /** What is wrong with the outputs that a command left, if anything. */
  problem(scan: Scan, areOptional: boolean): string | undefined {
    const paths = [...scan.keys()]
    const link = paths.find((path) => !this.matches(path))
    if (link) return `Its outputs lie behind the link ${link}. Declare the folder that the link points to.`
    if (areOptional) return undefined
    const unmatched = this.sets.flatMap(({ includes }) => includes).find((glob) => !paths.some(glob.matches))
    return unmatched && `It did not produce its declared output ${unmatched.pattern}`
  }

  /** Stores the outputs, and notes whether any of them holds the path of the folder that they were made in. */
  store(blobs: Blobs, root: string, scan: Scan): { files: Listing; namesRoot: string | undefined } {
    const files: Listing = new Map()
    const needle = Buffer.from(root)
    let namesRoot: string | undefined
    for (const [path, { mode }] of scan) {
      let seam = Buffer.alloc(0)
      const inspect = (bytes: Buffer) => {
        if (bytes.includes(needle) || Buffer.concat([seam, bytes.subarray(0, needle.length)]).includes(needle))
          namesRoot ??= path
        seam = Buffer.from(bytes.subarray(-needle.length))
      }
      files.set(path, storeFile(blobs, join(root, path), mode, inspect))
    }
    return { files, namesRoot }
  }

  /** The paths under each name, from the folder of the top config. */
  values(files: Listing, directory: string): Record<string, string[]> {
    const paths = [...files.keys()].sort()
    const local = (path: string) => (directory ? posix.relative(`/${directory}`, `/${path}`) : path)
    return mapValues(this.#named, (set) => paths.filter(set.matches).map(local))
  }
}

export const sourcesAmong = (files: Listing, isProduct: (path: string) => boolean): Listing =>
  filterListing(files, (path) => !isProduct(path))

/**
 * A result may rewrite sources only if they are as the command found them, or as it left them. In any other state
 * they hold somebody's edits, and the command must run.
 */
export function suitsSources(result: CommandResult, sources: Listing): boolean {
  const after = new Map(result.files)
  const isAsLeft =
    [...sources].every(([path, state]) => after.get(path) === state) &&
    result.sources.every((path) => sources.has(path))
  return isAsLeft || keyedFiles(sources).id === result.sourcesBefore
}
