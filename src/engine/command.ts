import { statSync } from 'node:fs'
import { blobOf, type Edits, editsBetween, filterListing, keyedFiles, type Listing } from '../files/listing.js'
import { withLock } from '../store/lock.js'
import { canRestore, restoreFiles } from '../store/restore.js'
import type { Entry } from '../store/results.js'
import { digestData, digestText } from '../support/digest.js'
import { isDiskFull } from '../support/errors.js'
import type { Keyed } from './cache.js'
import type { Site } from './checkout.js'
import { commandKey, inheritedOutputs, withFiles } from './command-key.js'
import { type CommandResult, OwnOutputs, sourcesAmong, suitsSources } from './command-outputs.js'
import { CheckoutPlace, type Place, TreePlace } from './command-places.js'
import { commandFailure, launch } from './command-process.js'
import { Invocation } from './invocation.js'
import type { Job } from './job.js'
import type { CommandRequest } from './kind.js'
import type { Lease } from './lease.js'
import { failed, type Outputs, StageEnded } from './outcome.js'
import { type Service, servicesOf } from './services.js'

const LARGEST_CACHED_LOG = 4_000_000
const NO_EDITS: Edits = new Map()

/** One command of a stage: its cache hit or its run, and its outputs. */
export class Command {
  readonly #job: Job
  readonly #request: CommandRequest
  readonly #invocation: Invocation
  readonly #outputs: OwnOutputs
  readonly #place: Place
  #cause: string | undefined

  constructor(job: Job, request: CommandRequest) {
    this.#job = job
    this.#request = request
    this.#invocation = new Invocation(job, request)
    this.#outputs = new OwnOutputs(request.outputs ?? {}, request.inputs ?? [])
    const { cwd } = this.#invocation
    const spec = {
      patterns: request.inputs,
      skipsIgnored: Boolean(request.skipIgnored),
      folders: cwd ? ['', cwd] : [''],
      outputs: this.#outputs,
    }
    this.#place = job.tree
      ? new TreePlace(job, job.tree, spec, this.#outputs)
      : new CheckoutPlace(job, spec, this.#outputs)
  }

  async run(): Promise<Outputs> {
    const { session, stage, tally } = this.#job
    if (this.#request.service) return this.#declareService()
    const work = this.#invocation.isCached ? await this.#key() : undefined
    tally.fingerprint = work?.key ?? digestData(this.#invocation.command)
    // Most hits change nothing on disk, and need neither a slot nor a lock.
    const hit = work && (await this.#reuse(work, false))
    if (hit) return hit
    if (session.options.isDryRun) return this.#execute(work)
    const reuseOrRun = async (leaveSlot: () => void) =>
      (work && (await this.#reuse(work, true))) || this.#execute(work, leaveSlot)
    return session.hold(
      'command',
      stage.lock,
      (leaveSlot) => this.#exclusively(work, () => reuseOrRun(leaveSlot)),
      session.priorities.of(stage),
    )
  }

  #key(): Promise<Keyed> {
    return commandKey({
      job: this.#job,
      request: this.#request,
      invocation: this.#invocation,
      outputs: this.#outputs,
      place: this.#place,
    })
  }

  /** Its dependants take its key into theirs, and start it only if they have to run. */
  async #declareService(): Promise<Outputs> {
    const { session, stage, tally, needs, tree } = this.#job
    const start: Service['launch'] = (lease, shared) => this.#invocation.launch(lease, 'a service', shared)
    const service = { stage: stage.name, ready: this.#request.ready, needs: servicesOf(needs), launch: start }
    tally.services = [service]
    tally.fingerprint = (await this.#key()).key
    await this.#place.noteDrift()
    if (!session.plan.named.has(stage.name)) return {}
    if (tree) throw failed('A service can be a target only in the checkout.')
    await this.#miss(undefined)
    await session.services.startAsTarget(service)
    return {}
  }

  #exclusively<Value>(work: Keyed | undefined, run: () => Promise<Value>): Promise<Value> {
    const { session, name, tree } = this.#job
    // Two runs with different keys would still write the same files in the checkout.
    const writing = () =>
      withLock(session.store.lockPath(`${name} in ${session.checkout.root}`), run, { signal: session.signal })
    const inner = tree || this.#outputs.isEmpty ? run : writing
    return work ? session.cache.exclusively(work, inner) : inner()
  }

  async #reuse(work: Keyed, isLocked: boolean): Promise<Outputs | undefined> {
    const { session, tree, tally, name } = this.#job
    const entry = session.cache.find<CommandResult>(work)
    if (!entry) return undefined
    const { result } = entry
    if (!tree && result.boundTo && result.boundTo !== session.checkout.root)
      return this.#decline('its cached outputs name another folder')
    // Another run may have written the outputs while this one waited for the lock.
    if (isLocked && !tree) session.checkout.forget('products')
    const isInPlace = this.#outputs.isEmpty || (await this.#place.outputsId()) === result.id
    const mayRestore = isLocked || tree || session.options.isDryRun
    const edits = isInPlace ? NO_EDITS : mayRestore && (await this.#restore(work, result))
    if (!edits) return undefined
    session.cache.use(work, entry)
    tally.log = result.log && session.store.blobs.path(result.log)
    const replayed = session.options.replaysLogs && result.log && session.store.blobs.read(result.log)
    if (replayed) session.emit({ type: 'output', stage: name, text: session.redactor.text(replayed.toString()) })
    await this.#place.noteDrift()
    return this.#publish(result, edits)
  }

  /** Makes the outputs equal the result, and gives the edits to sources. Undefined if the result cannot be used. */
  async #restore(work: Keyed, result: CommandResult): Promise<Edits | undefined> {
    const { session, tree } = this.#job
    const current = await this.#place.currentOutputs()
    const edits = editsBetween(current, new Map(result.files))
    const isProduct = this.#outputs.productTest(await this.#place.tracked())
    if (!suitsSources(result, sourcesAmong(current, isProduct)))
      return this.#decline('files that it rewrites were edited')
    const ofSources = new Map([...edits].filter(([path]) => !isProduct(path)))
    // On a tree, products are written only when a worktree wants them.
    if (!canRestore(session.store.blobs, tree ? ofSources : edits)) return void session.cache.drop(work)
    if (!session.options.isDryRun) this.#place.restore(edits, ofSources.size > 0)
    return ofSources
  }

  #decline(cause: string): undefined {
    this.#cause = cause
    return undefined
  }

  async #miss(work: Keyed | undefined): Promise<string> {
    const { session, tally } = this.#job
    if (work) return session.cache.miss(work, this.#cause)
    tally.misses++
    tally.reasons.push('it is not cached')
    if (session.options.isDryRun) throw new StageEnded({ status: 'will-run', message: '' })
    return 'it is not cached'
  }

  async #execute(planned: Keyed | undefined, leaveSlot = () => {}): Promise<Outputs> {
    const { session, stage, tally, name, tree } = this.#job
    // A command that is neither cached nor vouching for a snapshot has no need to look at files.
    const files = planned || tree || session.plan.needsSnapshot ? await this.#place.readInputs() : undefined
    const work = planned && files && withFiles(planned, files)
    if (work) tally.fingerprint = work.key
    const reason = await this.#miss(work)
    return this.#place.visit(async (site, lease) => {
      const sourcesBefore = await this.#clean(site)
      let milliseconds = 0
      const run = async () => {
        const startedAt = performance.now()
        await this.#launch(lease, reason)
        milliseconds = performance.now() - startedAt
      }
      const [changedInput] = await this.#place
        .watch(lease, run, leaveSlot)
        .catch((error) => this.#afterFailure(error, site, lease))
      session.priorities.times.note(stage.name, Math.round(milliseconds))
      const result = await this.#collect(site, sourcesBefore)
      if (work && changedInput) {
        session.notice(
          `${name} was not cached: ${changedInput} changed while it ran. If it writes that file, declare it in \`outputs\`.`,
        )
        tally.fingerprint = digestData([work.key, session.id])
      } else if (work) this.#save(work, result, { reason, milliseconds })
      const sources = new Set(result.sources)
      return this.#publish(
        result,
        editsBetween(
          sourcesBefore,
          filterListing(new Map(result.files), (path) => sources.has(path)),
        ),
      )
    })
  }

  /** What a failed run left is known to be the command's, so the next run may delete it without a word. */
  async #afterFailure(error: unknown, site: Site, lease: Lease | undefined): Promise<never> {
    if (!lease && !isDiskFull(error))
      this.#outputs.store(this.#job.session.store.blobs, site.root, await this.#outputs.scan(site))
    throw error
  }

  /** Removes old products, so that the result holds only what this run made. Returns the sources among the outputs. */
  async #clean(site: Site): Promise<Listing> {
    const scan = await this.#outputs.scan(site)
    if (scan.size === 0) return new Map()
    const isProduct = this.#outputs.productTest(await site.tracked())
    const inherited = inheritedOutputs(this.#job, this.#outputs)
    const stale = this.#invocation.isCached
      ? [...scan.keys()].filter((path) => isProduct(path) && !inherited.has(path))
      : []
    restoreFiles(this.#job.session.store.blobs, site.root, new Map(stale.map((path) => [path, null])), (path) =>
      site.discard(path),
    )
    return site.hasher.listing(new Map([...scan].filter(([path]) => !isProduct(path))))
  }

  #launch(lease: Lease | undefined, reason: string): Promise<void> {
    const { session, needs } = this.#job
    return session.services.during(servicesOf(needs), lease, (shared, stop) => {
      const request = this.#invocation.launch(lease, reason, shared)
      return launch(session, {
        ...request,
        stop,
        hints: (tail) => [...(request.hints?.(tail) ?? []), ...this.#place.hints()],
      })
    })
  }

  async #collect(site: Site, sourcesBefore: Listing): Promise<CommandResult> {
    const { session, name } = this.#job
    const scan = await this.#outputs.scan(site)
    const problem = this.#outputs.problem(scan, Boolean(this.#request.optionalOutputs))
    if (problem)
      throw commandFailure({ command: this.#invocation.command, root: site.root, isQuiet: false }, problem, '')
    const { files, namesRoot } = this.#outputs.store(session.store.blobs, site.root, scan)
    if (namesRoot)
      session.notice(
        `${namesRoot} holds the absolute path of the folder it was built in, so ${name} is run again for any other.`,
      )
    const isProduct = files.size > 0 ? this.#outputs.productTest(await site.tracked()) : () => true
    const sources = [...sourcesAmong(files, isProduct).keys()]
    return {
      files: [...files],
      id: keyedFiles(files).id,
      sources,
      sourcesBefore: keyedFiles(sourcesBefore).id,
      boundTo: namesRoot && site.root,
    }
  }

  #save(work: Keyed, result: CommandResult, cost: Pick<Entry, 'reason' | 'milliseconds'>): void {
    const { session, tally } = this.#job
    const log =
      tally.log && statSync(tally.log).size <= LARGEST_CACHED_LOG ? session.store.blobs.putFile(tally.log) : undefined
    const blobs = [...result.files.map(([, state]) => blobOf(state)), ...(log ? [log] : [])]
    session.cache.put(work, { ...cost, result: { ...result, log }, blobs })
  }

  #publish({ files: entries, id, sources, boundTo }: CommandResult, edits: Edits): Outputs {
    if (this.#outputs.isEmpty) return {}
    const { session, stage, tally } = this.#job
    const files = new Map(entries)
    const products = new Map(entries)
    for (const path of sources) products.delete(path)
    const remake = (lease: Lease) => this.#launch(lease, 'its outputs are needed in another worktree')
    const keyedAs =
      boundTo && this.#invocation.isCached
        ? (tally.fingerprint ?? id)
        : sources.length > 0
          ? keyedFiles(products).id
          : id
    tally.productions.push({ stage: stage.name, id: keyedAs, products, edits, boundTo, remake })
    // With nothing to show, it is known by its key, as a command with no outputs is.
    if (files.size > 0)
      tally.fingerprint = this.#request.cutoff === false ? digestText(`${tally.fingerprint} ${id}`) : id
    const values = this.#outputs.values(files, session.project.unit.directory)
    for (const name of Object.keys(values)) tally.types[name] = 'files'
    return values
  }
}
