import { basename } from 'node:path'
import { type Edits, editsBetween, filterListing, type KeyedFiles, keyedFiles, type Listing } from '../files/listing.js'
import { isImplicitInputName } from '../files/manifests.js'
import type { Sighting } from '../files/survey.js'
import type { Reading } from '../files/surveyor.js'
import { touchedBetween } from '../files/walk.js'
import { restoreFiles } from '../store/restore.js'
import { once, unique } from '../support/collections.js'
import { listed } from '../support/words.js'
import type { Site } from './checkout.js'
import type { OwnOutputs } from './command-outputs.js'
import { closureOf, SetSightings, specOf } from './file-sets.js'
import { type InputSpec, inputSelection } from './input-selection.js'
import type { Job } from './job.js'
import type { Lease } from './lease.js'
import { type Production, StageEnded, upstreamProductions } from './outcome.js'
import type { Tree } from './tree.js'
import { differsFromSnapshot, TreeInputs } from './tree-inputs.js'

/** What differs between building a command in the checkout and on a tree. */
export interface Place {
  /** The id of the inputs, which is often known without reading them. */
  inputsId(): Promise<string>
  /** The inputs as they are now. A run is held against these. */
  readInputs(): Promise<KeyedFiles>
  /** The id of each file set that the stage needs. */
  setIds(): Promise<string[]>
  /** The id of the outputs, if that is quicker to tell than their listing. */
  outputsId(): Promise<string | undefined>
  currentOutputs(): Promise<Listing>
  tracked(): Promise<string[]>
  restore(edits: Edits, touchesSources: boolean): void
  /** Lends a folder to run in. */
  visit<Value>(work: (site: Site, lease: Lease | undefined) => Promise<Value>): Promise<Value>
  /** Runs the command, and names the inputs that are no longer those of the key. */
  watch(lease: Lease | undefined, run: () => Promise<void>, leaveSlot: () => void): Promise<string[]>
  noteDrift(): Promise<void>
  hints(): string[]
}

export class CheckoutPlace implements Place {
  readonly #job: Job
  readonly #spec: InputSpec
  readonly #outputs: OwnOutputs
  #reading: Reading | undefined
  #sets: Sighting[] = []

  constructor(job: Job, spec: InputSpec, outputs: OwnOutputs) {
    this.#job = job
    this.#spec = spec
    this.#outputs = outputs
  }

  async inputsId(): Promise<string> {
    const { checkout } = this.#job.session
    return (await checkout.surveyor.sight(inputSelection(checkout, this.#spec))).id
  }

  async readInputs(): Promise<KeyedFiles> {
    this.#reading = await this.#read(this.#spec)
    return this.#reading
  }

  async setIds(): Promise<string[]> {
    this.#sets = await this.#sightSets()
    return this.#sets.map(({ id }) => id)
  }

  async outputsId(): Promise<string> {
    const { checkout } = this.#job.session
    return (await checkout.surveyor.sight(this.#outputs.selection(checkout))).id
  }

  async currentOutputs(): Promise<Listing> {
    const { checkout } = this.#job.session
    return (await checkout.surveyor.read(this.#outputs.selection(checkout))).listing
  }

  tracked(): Promise<string[]> {
    return this.#job.session.checkout.tracked()
  }

  restore(edits: Edits, touchesSources: boolean): void {
    const { checkout, store } = this.#job.session
    if (edits.size === 0) return
    restoreFiles(store.blobs, checkout.root, edits, (path) => checkout.discard(path))
    const isImplicit = (path: string) => isImplicitInputName(basename(path))
    checkout.forget(touchesSources || [...edits.keys()].some(isImplicit) ? 'everything' : 'products')
  }

  visit<Value>(work: (site: Site, lease: undefined) => Promise<Value>): Promise<Value> {
    return work(this.#job.session.checkout, undefined)
  }

  async watch(_lease: undefined, run: () => Promise<void>, leaveSlot: () => void): Promise<string[]> {
    // A failure must be known to have drifted too, so that it is not held against the snapshot.
    const failure = await run().then(
      () => undefined,
      (error: unknown) => ({ error }),
    )
    this.#job.session.checkout.forget()
    if (!failure && this.#sets.length > 0) {
      leaveSlot()
      await this.#job.session.lull()
    }
    const before = this.#reading
    const [files, sets] = before ? await Promise.all([this.#changedFiles(before), this.#changedSets()]) : [[], []]
    this.#job.tally.hasDrifted = sets.length > 0 || files.some((path) => before?.scan.has(path))
    await this.noteDrift()
    this.#reading = undefined
    if (failure) throw failure.error
    return [...files, ...sets]
  }

  async noteDrift(): Promise<void> {
    const { session, tally, stage } = this.#job
    if (!session.plan.needsSnapshot) return
    tally.hasDrifted ||= await differsFromSnapshot(
      session,
      this.#spec,
      (this.#reading ?? (await this.#read(this.#spec))).listing,
    )
    for (const spec of closureOf(stage.fileSets).map(specOf))
      tally.hasDrifted ||= await session.checkout.hasDrifted(await this.#read(spec), spec)
  }

  hints(): string[] {
    return []
  }

  #read(spec: InputSpec): Promise<Reading> {
    const { checkout } = this.#job.session
    return checkout.surveyor.read(inputSelection(checkout, spec))
  }

  #sightSets(): Promise<Sighting[]> {
    return Promise.all(this.#job.stage.fileSets.map((set) => this.#job.session.checkout.sets.of(set)))
  }

  /** Stat data shows an edit that was undone, and content shows one that came within a tick of the file clock. */
  async #changedFiles(before: Reading): Promise<string[]> {
    const { checkout } = this.#job.session
    if (isSame(before, await checkout.surveyor.sight(inputSelection(checkout, this.#spec)))) return []
    const after = await this.#read(this.#spec)
    const changed = unique([
      ...touchedBetween(before.scan, after.scan),
      ...editsBetween(before.listing, after.listing).keys(),
    ])
    return changed.filter((path) => !this.#outputs.matches(path))
  }

  async #changedSets(): Promise<string[]> {
    if (this.#sets.length === 0) return []
    const now = await this.#sightSets()
    return this.#job.stage.fileSets
      .filter((_set, index) => !isSame(this.#sets[index], now[index]))
      .map(({ name }) => `a file of ${name}`)
  }
}

const isSame = (a: Sighting | undefined, b: Sighting | undefined) => a?.id === b?.id && a?.signature === b?.signature

export class TreePlace implements Place {
  readonly #job: Job
  readonly #tree: Tree
  readonly #spec: InputSpec
  readonly #outputs: OwnOutputs
  readonly #upstream: Production[]
  readonly #inputs: TreeInputs
  #staleExtras: string[] = []

  constructor(job: Job, tree: Tree, spec: InputSpec, outputs: OwnOutputs) {
    this.#job = job
    this.#tree = tree
    this.#spec = spec
    this.#outputs = outputs
    this.#upstream = upstreamProductions(job.needs)
    this.#inputs = new TreeInputs(job.session, tree, this.#upstream)
  }

  readonly readInputs = once(() => this.#read(this.#spec))

  async inputsId(): Promise<string> {
    return (await this.readInputs()).id
  }

  async setIds(): Promise<string[]> {
    const sets = new SetSightings(async (spec) => ({ id: (await this.#read(spec)).id, signature: '' }))
    return Promise.all(this.#job.stage.fileSets.map(async (set) => (await sets.of(set)).id))
  }

  async outputsId(): Promise<undefined> {}

  async currentOutputs(): Promise<Listing> {
    const found = await Promise.all(this.#outputs.sets.map((globs) => this.#inputs.sources(globs)))
    return filterListing(new Map(found.flatMap((listing) => [...listing])), (path) => this.#outputs.matches(path))
  }

  tracked(): Promise<string[]> {
    return this.#job.session.trees.sortedPaths(this.#tree.id)
  }

  restore(): void {}

  visit<Value>(work: (site: Site, lease: Lease) => Promise<Value>): Promise<Value> {
    return this.#job.session.pool.lend({ role: 'command', job: this.#job, tree: this.#tree }, async (lease) => {
      this.#staleExtras = lease.bring(this.#inputs.extras)
      await lease.place(this.#upstream, 'with edits')
      return work(lease, lease)
    })
  }

  async watch(lease: Lease, run: () => Promise<void>): Promise<string[]> {
    await run()
    const isExpected = (path: string) =>
      this.#outputs.matches(path) || this.#upstream.some(({ edits }) => edits.has(path))
    const edited = (await lease.editedFiles()).filter((path) => !isExpected(path))
    if (edited.length === 0) return this.#staleExtras
    const message = `The command edited ${listed(edited)}, so it did not check the tree as it stands. Declare what it regenerates in \`outputs\`.`
    throw new StageEnded({ status: 'failed', message, feedback: message })
  }

  async noteDrift(): Promise<void> {}

  hints(): string[] {
    const { session, stage, needs } = this.#job
    const isBare = (name: string) => {
      const need = session.project.stages.get(name)
      return need?.kindName === 'run' && !need.definition.outputs && !need.definition.service
    }
    const bare = needs.map((need) => need.stage).filter(isBare)
    return [
      !stage.unit.worktree.setup &&
        'It ran in a worktree, which has no ignored files. `worktree.setup` installs dependencies there.',
      bare.length > 0 &&
        `Files written by ${listed(bare)} reach its worktree only if they are declared as \`outputs\`.`,
    ].filter((hint) => hint !== false)
  }

  async #read(spec: InputSpec): Promise<KeyedFiles> {
    return keyedFiles(await this.#inputs.read(spec, this.#job.stage.unit.worktree.copy))
  }
}
