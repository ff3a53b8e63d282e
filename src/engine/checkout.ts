import { cpSync, existsSync, lstatSync, readFileSync, renameSync } from 'node:fs'
import { join } from 'node:path'
import { parseEnv } from 'node:util'
import type { GlobSet } from '../files/globs.js'
import type { Hasher } from '../files/hasher.js'
import { blobOf } from '../files/listing.js'
import { Look } from '../files/look.js'
import { implicitInputsIn } from '../files/manifests.js'
import { type Reading, Surveyor } from '../files/surveyor.js'
import { type Scan, statPath } from '../files/walk.js'
import { remember, unique } from '../support/collections.js'
import { namesIn, remove, withParent } from '../support/disk.js'
import { codeOf } from '../support/errors.js'
import { SetSightings } from './file-sets.js'
import { type InputSpec, inputSelection } from './input-selection.js'
import type { Session } from './session.js'
import { differsFromSnapshot } from './tree-inputs.js'

/** A folder that commands run in: the checkout, or a worktree. */
export interface Site {
  root: string
  hasher: Hasher
  /** Sorted. */
  tracked(): Promise<string[]>
  /** Takes a file or a folder out of the way. */
  discard(path: string): void
}

/** The user's checkout, as commands see it. */
export class Checkout implements Site {
  readonly root: string
  readonly #session: Session
  readonly surveyor: Surveyor
  sets = this.#newSets()
  #setsSeeProducts = false
  readonly #implicit = new Map<string, string[]>()
  readonly #drift = new WeakMap<Reading, Promise<boolean>>()
  /** Moves whenever files may have changed. What was looked up before is then looked up again. */
  epoch = 0

  constructor(session: Session) {
    const { project, store } = session
    this.#session = session
    this.root = project.repository.root
    this.surveyor = new Surveyor(project.repository, store.checkoutDirectory, project.declaredOutputs)
  }

  get hasher(): Hasher {
    return this.surveyor.hasher
  }

  async tracked(): Promise<string[]> {
    return (await this.surveyor.visibility.tracked()).paths
  }

  forget(extent: 'everything' | 'products' = 'everything'): void {
    this.epoch++
    const reachesSources = this.surveyor.forget(extent)
    if (reachesSources || this.#setsSeeProducts) this.sets = this.#newSets()
    if (extent === 'everything') this.#implicit.clear()
  }

  /** The files that git does not ignore and that match, less the products of all stages. */
  visible(globs: GlobSet): Promise<Scan> {
    return this.surveyor.visibility.walk(new Look(this.root), globs)
  }

  /** For a file set, which many commands share. */
  hasDrifted(reading: Reading, spec: InputSpec): Promise<boolean> {
    if (!this.#drift.has(reading)) this.#drift.set(reading, differsFromSnapshot(this.#session, spec, reading.listing))
    return this.#drift.get(reading) as Promise<boolean>
  }

  #newSets(): SetSightings {
    return new SetSightings((spec) => {
      const selection = inputSelection(this, spec)
      this.#setsSeeProducts ||= selection.seesProducts
      return this.surveyor.sight(selection)
    })
  }

  /** The manifests, lockfiles and .env files in a folder. */
  implicitInputs(folder: string): string[] {
    return remember(this.#implicit, folder, () => implicitInputsIn(this.root, folder))
  }

  /** Commands load .env files themselves, and may print what is in them. */
  learnSecrets(folder: string): void {
    for (const path of unique(['', folder]).flatMap((each) => this.implicitInputs(each))) {
      const file = join(this.root, path)
      const isEnvFile = /(^|\/)\.env(?!.*\.(example|sample|template)$)[^/]*$/.test(path)
      if (isEnvFile && existsSync(file) && !statPath(file)?.isDirectory()) {
        this.#session.redactor.learn(parseEnv(readFileSync(file, 'utf8')) as Record<string, string>)
      }
    }
  }

  /** Deletes only what the store can bring back. Anything else may be the user's, and is moved aside. */
  discard(path: string): void {
    const { store, runs, id } = this.#session
    const file = join(this.root, path)
    const stats = lstatSync(file)
    const state =
      stats.isFile() || stats.isSymbolicLink() ? this.hasher.listing(new Map([[path, stats]])).get(path) : undefined
    const isEmptyFolder = stats.isDirectory() && namesIn(file).length === 0
    if (isEmptyFolder || (state && store.blobs.has(blobOf(state)))) return remove(file)
    const shelter = runs.path(id, 'displaced')
    move(
      file,
      statPath(join(shelter, path)) ? `${join(shelter, path)}.${this.#session.nextNumber()}` : join(shelter, path),
    )
    store.growth += stats.size
    this.#session.notice(`Files among the declared outputs that no cached build made were moved to ${shelter}`)
  }
}

function move(from: string, to: string): void {
  try {
    withParent(to, () => renameSync(from, to))
  } catch (error) {
    if (codeOf(error) !== 'EXDEV') throw error
    cpSync(from, to, { recursive: true, verbatimSymlinks: true })
    remove(from)
  }
}
