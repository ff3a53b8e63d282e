import { type Edits, editsBetween, filterListing, type Listing } from '../files/listing.js'
import { type Scan, touchedBetween } from '../files/walk.js'
import { restoreFiles } from '../store/restore.js'
import { once, unique } from '../support/collections.js'
import { listed } from '../support/words.js'
import type { Site } from './checkout.js'
import { type CommandInputs, sourcesOn } from './command-inputs.js'
import type { OwnOutputs } from './command-outputs.js'
import type { Job } from './job.js'
import type { Lease } from './lease.js'
import { type Production, StageEnded, upstreamProductions } from './outcome.js'
import type { Tree } from './tree.js'

/** What differs between building a command in the checkout and on a tree. */
export interface Place {
  readInputs(): Promise<Listing>
  currentOutputs(): Promise<Listing>
  tracked(): Promise<string[]>
  restore(edits: Edits): void
  /** Lends a folder to run in. */
  visit<Value>(work: (site: Site, lease: Lease | undefined) => Promise<Value>): Promise<Value>
  /** Runs the command, and gives the inputs that are no longer those of the key. */
  watch(lease: Lease | undefined, run: () => Promise<void>): Promise<string[]>
  noteDrift(): Promise<void>
  hints(): string[]
}

export class CheckoutPlace implements Place {
  readonly #job: Job
  readonly #inputs: CommandInputs
  readonly #outputs: OwnOutputs
  /** A command that is neither cached nor vouching for a snapshot has no need to look at files. */
  readonly #isWatched: boolean
  #scan: Scan = new Map()
  #listing: Listing = new Map()

  constructor(job: Job, inputs: CommandInputs, outputs: OwnOutputs, isCached: boolean) {
    this.#job = job
    this.#inputs = inputs
    this.#outputs = outputs
    this.#isWatched = isCached || job.session.plan.needsSnapshot
  }

  async readInputs(): Promise<Listing> {
    if (this.#isWatched) this.#scan = await this.#inputs.inCheckout()
    if (this.#isWatched) this.#listing = this.#job.session.checkout.hasher.listing(this.#scan)
    return this.#listing
  }

  async currentOutputs(): Promise<Listing> {
    const { checkout } = this.#job.session
    return checkout.hasher.listing(await this.#outputs.scan(checkout))
  }

  tracked(): Promise<string[]> {
    return this.#job.session.checkout.tracked()
  }

  restore(edits: Edits): void {
    const { checkout, store } = this.#job.session
    if (edits.size === 0) return
    restoreFiles(store.blobs, checkout.root, edits, (path) => checkout.discard(path))
    checkout.forget()
  }

  visit<Value>(work: (site: Site, lease: undefined) => Promise<Value>): Promise<Value> {
    return work(this.#job.session.checkout, undefined)
  }

  async watch(_lease: undefined, run: () => Promise<void>): Promise<string[]> {
    // A failure must be known to have drifted too, so that it is not held against the snapshot.
    const failure = await run().then(
      () => undefined,
      (error: unknown) => ({ error }),
    )
    this.#job.session.checkout.forget()
    const changed = this.#isWatched ? await this.#changedInputs() : []
    this.#job.tally.hasDrifted = changed.some((path) => this.#scan.has(path))
    await this.noteDrift()
    if (failure) throw failure.error
    return changed
  }

  async noteDrift(): Promise<void> {
    const { session, tally } = this.#job
    if (session.plan.needsSnapshot) tally.hasDrifted ||= await this.#inputs.differFromSnapshot(this.#listing)
  }

  hints(): string[] {
    return []
  }

  /** Stat data shows an edit that was undone, and content shows one that came within a tick of the file clock. */
  async #changedInputs(): Promise<string[]> {
    const scan = await this.#inputs.inCheckout()
    const edited = editsBetween(this.#listing, this.#job.session.checkout.hasher.listing(scan))
    return unique([...touchedBetween(this.#scan, scan), ...edited.keys()]).filter(
      (path) => !this.#outputs.matches(path),
    )
  }
}

export class TreePlace implements Place {
  readonly #job: Job
  readonly #tree: Tree
  readonly #inputs: CommandInputs
  readonly #outputs: OwnOutputs
  readonly #upstream: Production[]
  #extras: Listing = new Map()
  #staleExtras: string[] = []

  constructor(job: Job, tree: Tree, inputs: CommandInputs, outputs: OwnOutputs) {
    this.#job = job
    this.#tree = tree
    this.#inputs = inputs
    this.#outputs = outputs
    this.#upstream = upstreamProductions(job.needs)
  }

  async readInputs(): Promise<Listing> {
    const { files, extras } = await this.#inputs.onTree(this.#tree, this.#upstream, this.#job.stage.unit.worktree.copy)
    this.#extras = extras
    return files
  }

  async currentOutputs(): Promise<Listing> {
    if (this.#outputs.isEmpty) return new Map()
    return filterListing(await sourcesOn(this.#job.session, this.#tree, this.#upstream), (path) =>
      this.#outputs.matches(path),
    )
  }

  readonly tracked = once(async () => [...(await this.#job.session.objects.list(this.#tree.id)).keys()].sort())

  restore(): void {}

  visit<Value>(work: (site: Site, lease: Lease) => Promise<Value>): Promise<Value> {
    return this.#job.session.pool.lend({ role: 'command', job: this.#job, tree: this.#tree }, async (lease) => {
      this.#staleExtras = lease.bring(this.#extras)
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
    const isBare = (name: string) =>
      session.project.stages.get(name)?.kindName === 'run' && !session.project.stages.get(name)?.definition.outputs
    const bare = needs.map((need) => need.stage).filter(isBare)
    return [
      !stage.unit.worktree.setup &&
        'It ran in a worktree, which has no ignored files. `worktree.setup` installs dependencies there.',
      bare.length > 0 &&
        `Files written by ${listed(bare)} reach its worktree only if they are declared as \`outputs\`.`,
    ].filter((hint) => hint !== false)
  }
}
