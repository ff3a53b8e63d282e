import { hash } from 'node:crypto'
import { join } from 'node:path'
import type { Repository } from '../git/repository.js'
import { once, remember } from '../support/collections.js'
import { readRecord, writeRecord } from '../support/disk.js'
import { isSettled } from './hasher.js'
import type { Look } from './look.js'
import { isUnreported, type Proof, proofOf, stampOf } from './proof.js'
import type { Visibility } from './visibility.js'
import { type Scan, statPath } from './walk.js'

/** What a look at some files found. */
export interface Sighting {
  /** The id of their listing. */
  id: string
  /** A digest of their stat data. */
  signature: string
}

export interface FreshSighting extends Sighting {
  look: Look
  scan: Scan
}

type Remembered = Sighting & { proof?: Proof | undefined }

interface SurveyRecord {
  /** Another release may choose files differently. */
  version: string
  /** The declared outputs, which decide what counts as a product. */
  rules: string
  index: number[]
  verdicts: [path: string, isIgnored: boolean][]
  sightings: [key: string, Remembered][]
}

const MOST_SIGHTINGS = 60_000

export function signatureOf(scan: Scan): string {
  const numbers = new Float64Array(scan.size * 4)
  let offset = 0
  for (const stats of scan.values()) {
    numbers[offset++] = stats.ctimeMs
    numbers[offset++] = stats.mtimeMs
    numbers[offset++] = stats.size
    numbers[offset++] = stats.ino
  }
  return hash('sha1', hash('sha1', numbers) + [...scan.keys()].join('\0'), 'base64url')
}

/**
 * What the last runs saw in this checkout, and whether it still holds. Git compares tracked files with its index, in
 * another process and faster than Node could; if the index is the same and git reports none of a sighting's files, only
 * its folders and its untracked files are left to check. Losing the survey costs time, never a result.
 */
export class Survey {
  readonly #repository: Repository
  readonly #path: string
  readonly #rules: string
  readonly #visibility: Visibility | undefined
  readonly #openedAt = Date.now()
  #hasNewStamps = false
  readonly #index: number[]
  readonly #sightings: Map<string, Remembered>
  readonly #fresh = new Map<string, Remembered>()
  readonly #stamps = new Map<string, number[]>()
  /** Resolves to the tracked files that git does not vouch for, sorted, or to nothing if no proof can be used. */
  readonly #reported: Promise<string[] | undefined>

  constructor(repository: Repository, directory: string, rules: string, visibility?: Visibility) {
    this.#repository = repository
    this.#path = join(directory, 'survey.json')
    this.#rules = rules
    this.#visibility = visibility
    this.#index = stampOf(statPath(join(repository.gitDirectory, 'index')))
    const stored = readRecord<SurveyRecord>(this.#path)
    const record = stored?.version === UNISON_VERSION ? stored : undefined
    this.#sightings = new Map(record?.sightings)
    this.#reported = this.#verify(record)
    // It may fail while nothing is waiting for it yet.
    this.#reported.catch(() => {})
  }

  /** The sighting, if its files were unchanged when this run started. */
  async proven(key: string): Promise<Remembered | undefined> {
    const sighting = this.#sightings.get(key)
    if (!sighting?.proof) return undefined
    // Node checks its share while git is still at work.
    const moved = this.#movedIn(sighting.proof)
    if (!isUnreported(sighting.proof, await this.#reported)) return undefined
    for (const index of moved) if (!(await this.#onlyProductsMoved(sighting.proof, index))) return undefined
    return sighting
  }

  /** True if each selection still has the given id. */
  async provesAll(ids: [key: string, id: string][]): Promise<boolean> {
    const proofs = ids.map(([key, id]) =>
      this.#sightings.get(key)?.id === id ? this.#sightings.get(key)?.proof : undefined,
    )
    if (!proofs.every((proof) => proof && this.#movedIn(proof).length === 0)) return false
    const reported = await this.#reported
    return proofs.every((proof) => isUnreported(proof as Proof, reported))
  }

  /** The id that the same stat data had before. */
  idFor(key: string, signature: string): string | undefined {
    const known = [this.#fresh.get(key), this.#sightings.get(key)]
    return known.find((sighting) => sighting?.signature === signature)?.id
  }

  /** Stat data is evidence only once a later write would have to change it. */
  async note(key: string, sighting: FreshSighting): Promise<void> {
    const { id, signature, scan, look } = sighting
    for (const { ctimeMs } of scan.values()) if (!isSettled(ctimeMs, look.startedAt)) return
    const isNoted = this.#fresh.get(key)?.signature === signature && this.#fresh.get(key)?.proof
    if (isNoted || !this.#visibility) return
    // The proof is made now, since the stat data that it is made from is far larger.
    const [reported, tracked] = await Promise.all([this.#sortedReport(), this.#visibility.tracked()])
    this.#fresh.set(key, { id, signature, proof: proofOf(look, scan, reported, tracked) })
  }

  async save(): Promise<void> {
    if (!this.#visibility || (this.#fresh.size === 0 && !this.#hasNewStamps)) return
    const isCurrent = await this.#reported
    const sightings = new Map(
      [...this.#sightings].map(([key, old]) => [key, isCurrent ? old : { ...old, proof: undefined }]),
    )
    for (const [key, fresh] of this.#fresh) {
      sightings.delete(key)
      sightings.set(key, fresh)
    }
    const verdicts = [...this.#visibility.verdicts]
    const record = {
      version: UNISON_VERSION,
      rules: this.#rules,
      index: this.#index,
      verdicts,
      sightings: [...sightings].slice(-MOST_SIGHTINGS),
    }
    writeRecord(this.#path, record satisfies SurveyRecord)
  }

  readonly #sortedReport = once(async () => (await this.#repository.touchedAtStart()).toSorted())

  /** Ignore rules come from many files, so git is simply asked again about every path that it ruled on. */
  async #verify(record: SurveyRecord | undefined): Promise<string[] | undefined> {
    if (record?.rules !== this.#rules || `${record.index}` !== `${this.#index}`) return undefined
    const paths = record.verdicts.map(([path]) => path)
    // Git refuses the question if a folder has become a link.
    const [reported, ignored] = await Promise.all([
      this.#sortedReport(),
      this.#repository.git.ignored(paths).catch(() => undefined),
    ])
    if (!ignored || record.verdicts.some(([path, wasIgnored]) => ignored.has(path) !== wasIgnored)) return undefined
    const verdicts = this.#visibility?.verdicts
    for (const [path, isIgnored] of record.verdicts) if (!verdicts?.has(path)) verdicts?.set(path, isIgnored)
    return reported
  }

  /** The places in `watched` whose stat data has changed. */
  #movedIn({ watched, stamps }: Proof): number[] {
    const moved: number[] = []
    for (let index = 0; index < watched.length; index++) {
      const [stamp, at] = [this.#stampAtStart(watched[index] as string), index * 4]
      if (
        stamp[0] !== stamps[at] ||
        stamp[1] !== stamps[at + 1] ||
        stamp[2] !== stamps[at + 2] ||
        stamp[3] !== stamps[at + 3]
      )
        moved.push(index)
    }
    return moved
  }

  #stampAtStart(path: string): number[] {
    return remember(this.#stamps, path, () => stampOf(statPath(`${this.#repository.root}/${path}`)))
  }

  /** Making or deleting `dist` changes the package's folder, but none of the package's files. */
  async #onlyProductsMoved({ watched, stamps, entries }: Proof, index: number): Promise<boolean> {
    const folder = watched[index] as string
    const stamp = this.#stampAtStart(folder)
    const isSameFolder = Object.hasOwn(entries, folder) && stamp[3] === stamps[index * 4 + 3]
    if (!isSameFolder || entries[folder] !== (await this.#visibility?.entriesOf(this.#repository.root, folder)))
      return false
    if (isSettled(stamp[0] as number, this.#openedAt)) {
      stamps.splice(index * 4, 4, ...stamp)
      this.#hasNewStamps = true
    }
    return true
  }
}
