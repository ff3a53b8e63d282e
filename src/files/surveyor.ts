import { join } from 'node:path'
import type { Repository } from '../git/repository.js'
import { once, remember } from '../support/collections.js'
import { digestText } from '../support/digest.js'
import { readRecord, writeRecord } from '../support/disk.js'
import type { DeclaredOutputs } from './declared-outputs.js'
import { Hasher, type KnownFile } from './hasher.js'
import { keyedFiles, type Listing } from './listing.js'
import { Look } from './look.js'
import { type Sighting, Survey, signatureOf } from './survey.js'
import { Visibility } from './visibility.js'
import type { Scan } from './walk.js'

/** A way of choosing files in the checkout. */
export interface Selection {
  /** Equal for selections that choose alike. */
  key: string
  /** False if it passes over every product, so that restoring one cannot change it. */
  seesProducts: boolean
  scan(look: Look): Promise<Scan>
}

export interface Reading extends Sighting {
  scan: Scan
  listing: Listing
  text: string
}

interface Known {
  sighting?: Promise<Sighting>
  scanned?: Promise<{ look: Look; scan: Scan; signature: string }> | undefined
  reading?: Promise<Reading>
}

// Below both, hashing the files again is quicker than reading a record of them.
const WORTH_RECORDING = { files: 200, bytes: 1_000_000 }

/** Tells what a selection of the checkout holds, as cheaply as is safe: by the survey, by stat data, or by content. */
export class Surveyor {
  readonly hasher: Hasher
  readonly visibility: Visibility
  readonly #root: string
  readonly #directory: string
  readonly #survey: () => Survey
  readonly #known = { all: new Map<string, Known>(), sources: new Map<string, Known>() }
  readonly #recorded = new Map<string, { signature?: string | undefined; scan?: Scan }>()
  /** The survey speaks of the moment when the run started. */
  readonly #isAsAtStart = { all: true, sources: true }
  #isUsed = false
  #hasLinks = false
  /** The latest id of each selection that was looked at. */
  readonly sighted = new Map<string, string>()

  constructor(repository: Repository, directory: string, declared: () => DeclaredOutputs) {
    this.#root = repository.root
    this.#directory = directory
    this.hasher = new Hasher(repository.root)
    this.visibility = new Visibility(repository.git, declared)
    this.#survey = once(() => {
      this.#isUsed = true
      return new Survey(repository, directory, declared().digest, this.visibility)
    })
  }

  /** To be called whenever files may have changed. Returns true if that can reach selections of sources too. */
  forget(extent: 'everything' | 'products'): boolean {
    const reachesSources = extent === 'everything' || this.#hasLinks
    for (const sort of reachesSources ? (['all', 'sources'] as const) : (['all'] as const)) {
      this.#known[sort].clear()
      this.#isAsAtStart[sort] = false
    }
    return reachesSources
  }

  sight(selection: Selection): Promise<Sighting> {
    const known = this.#knownOf(selection)
    known.sighting ??= known.reading ?? this.#sight(selection, known)
    return known.sighting
  }

  read(selection: Selection, known = this.#knownOf(selection)): Promise<Reading> {
    known.reading ??= this.#read(selection, known)
    return known.reading
  }

  async save(): Promise<void> {
    if (this.#isUsed) await this.#survey().save()
    for (const [key, { scan }] of this.#recorded) {
      const files =
        scan &&
        [...scan.keys()].flatMap((path) => (this.hasher.known.has(path) ? [[path, this.hasher.known.get(path)]] : []))
      if (files)
        writeRecord(this.#recordPath(key), {
          files,
          signature: files.length === scan.size ? signatureOf(scan) : undefined,
        })
    }
  }

  #knownOf({ key, seesProducts }: Selection): Known {
    return remember(this.#known[seesProducts ? 'all' : 'sources'], key, () => ({}))
  }

  async #sight(selection: Selection, known: Known): Promise<Sighting> {
    const sighting = (await this.#proven(selection)) ?? (await this.#byStatData(selection, known))
    this.sighted.set(selection.key, sighting.id)
    return sighting
  }

  async #proven({ key, seesProducts }: Selection): Promise<Sighting | undefined> {
    const proven = this.#isAsAtStart[seesProducts ? 'all' : 'sources'] ? await this.#survey().proven(key) : undefined
    if (!proven?.proof?.hasLinks) return proven
    this.#hasLinks = true
    return this.#isAsAtStart.all ? proven : undefined
  }

  async #byStatData(selection: Selection, known: Known): Promise<Sighting> {
    const scanned = await this.#scan(selection, known)
    const id = this.#survey().idFor(selection.key, scanned.signature)
    if (!id) return this.read(selection, known)
    // Most sightings are never read, and a large build cannot afford to keep all their stat data.
    known.scanned = undefined
    await this.#survey().note(selection.key, { ...scanned, id })
    return { id, signature: scanned.signature }
  }

  #scan(selection: Selection, known: Known): NonNullable<Known['scanned']> {
    const look = new Look(this.#root)
    known.scanned ??= selection.scan(look).then((scan) => {
      this.#hasLinks ||= look.hasLinks
      return { look, scan, signature: signatureOf(scan) }
    })
    return known.scanned
  }

  async #read(selection: Selection, known: Known): Promise<Reading> {
    const { look, scan, signature } = await this.#scan(selection, known)
    this.#useRecord(selection.key, scan, signature)
    const listing = this.hasher.listing(scan, look.startedAt)
    const files = keyedFiles(listing)
    await this.#survey().note(selection.key, { id: files.id, signature, look, scan })
    this.sighted.set(selection.key, files.id)
    return { ...files, signature, scan, listing }
  }

  /** A large selection keeps the state of each file, so that one edit costs one hash. */
  #useRecord(key: string, scan: Scan, signature: string): void {
    let bytes = 0
    // A large lockfile is in every selection, and one record of it is enough.
    for (const [path, { size }] of scan) if (!this.hasher.known.has(path)) bytes += size
    if (scan.size < WORTH_RECORDING.files && bytes < WORTH_RECORDING.bytes && !this.#recorded.has(key)) return
    const recorded = remember(this.#recorded, key, () => {
      const record = readRecord<{ signature?: string; files: [string, KnownFile][] }>(this.#recordPath(key))
      for (const [path, file] of record?.files ?? [])
        if (!this.hasher.known.has(path)) this.hasher.known.set(path, file)
      return { signature: record?.signature }
    })
    if (recorded.signature !== signature) recorded.scan = scan
  }

  #recordPath(key: string): string {
    return join(this.#directory, 'files', `${digestText(key).slice(0, 16)}.json`)
  }
}
