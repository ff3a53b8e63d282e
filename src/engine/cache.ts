import type { Usage } from '../agents/usage.js'
import { type KeyedFiles, type Listing, parseListing } from '../files/listing.js'
import { openDifferingFolders } from '../git/outline.js'
import { CheckoutMemory } from '../store/checkout-memory.js'
import { withLock } from '../store/lock.js'
import type { Entry, Manifest } from '../store/results.js'
import { type Digest, digestData } from '../support/digest.js'
import { explain } from './explain.js'
import type { Job } from './job.js'
import { halted, isPending, StageEnded } from './outcome.js'
import type { Session } from './session.js'

/** One piece of a stage's work, as the cache knows it. */
export interface Keyed {
  job: Job
  /** Tells it from the stage's other pieces. */
  label: string
  key: Digest
  manifest: Manifest
  files: KeyedFiles
}

export function keyed(job: Job, label: string, fields: Manifest, files: KeyedFiles): Keyed {
  const manifest = { ...fields, files: files.id }
  return { job, label, manifest, files, key: digestData(manifest) }
}

interface Made {
  result: unknown
  blobs: string[]
  reason: string
  milliseconds: number
  usage?: Usage
}

/** The cache as one run uses it: for commands and agent calls alike, what is forced, what was saved, and why not. */
export class Cache {
  readonly #session: Session
  readonly #madeHere = new Set<string>()
  readonly #dropped = new Set<string>()
  /** The entries of earlier runs that this one used. */
  readonly reused = new Map<string, Pick<Entry, 'milliseconds' | 'usage'>>()
  /** The key that each piece of work had in the last run, to explain why it runs again. */
  readonly lastKeys: CheckoutMemory<string>

  constructor(session: Session) {
    this.#session = session
    this.lastKeys = new CheckoutMemory(session.store.checkoutDirectory, 'keys')
  }

  find<Result>(work: Keyed): Entry<Result> | undefined {
    if (this.#isForced(work)) return undefined
    const found = this.#session.store.results.lookup<Result>(work.key)
    if (found.type === 'damaged') this.drop(work)
    return found.type === 'hit' ? found.entry : undefined
  }

  drop({ job, key }: Keyed): void {
    this.#dropped.add(key)
    if (this.#session.options.isDryRun) return
    this.#session.store.results.drop(key)
    this.#session.notice(`A cached result of ${job.name} was damaged, and was dropped.`)
  }

  /** Counts an entry as a hit. */
  use(work: Keyed, { milliseconds, usage, reason }: Entry): void {
    const { job, key } = work
    job.tally.hits++
    job.tally.pastReasons.push(reason)
    if (!this.#madeHere.has(key)) this.reused.set(key, { milliseconds, usage })
    if (this.#session.options.isDryRun) return
    this.#session.store.results.markUsed(key)
    this.#remember(work)
  }

  /** Counts a miss, and says why it is one. A dry run ends here. */
  async miss(work: Keyed, cause?: string): Promise<string> {
    const { tally } = work.job
    const reason = cause ?? (await this.#reasonFor(work))
    if (this.#session.options.holdsAgents && work.manifest.type === 'call')
      throw halted('held', `It would call an agent: ${reason}.`, 'press Enter')
    tally.misses++
    tally.reasons.push(reason)
    if (this.#session.options.isDryRun) throw new StageEnded({ status: 'will-run', message: '' })
    return reason
  }

  /** A run that wants the same key waits here, and then finds the result. */
  exclusively<Value>({ job, key }: Keyed, work: () => Promise<Value>): Promise<Value> {
    const { store, signal } = this.#session
    const onWait = () =>
      this.#session.emit({ type: 'progress', stage: job.name, message: 'waiting for another build of the same work' })
    return withLock(store.keyLockPath(key), work, { signal, onWait })
  }

  /** A result that cannot be written is still returned by its stage. The run then halts. */
  put(work: Keyed, made: Made): void {
    const { store, redactor } = this.#session
    try {
      const blobs = [...made.blobs, store.blobs.put(work.files.text)]
      const words = redactor.data({ manifest: work.manifest, reason: made.reason, stage: work.job.name })
      store.results.put({ ...made, ...words, blobs, key: work.key, createdAt: new Date().toISOString() })
      this.#madeHere.add(work.key)
      this.#remember(work)
    } catch (error) {
      this.#session.cannotStore(error)
    }
  }

  #isForced({ job, key }: Keyed): boolean {
    const { options, plan } = this.#session
    const isNamed = (name: string) => plan.named.has(name)
    const isTarget = isNamed(job.stage.name) || (job.stage.isAdded && job.stage.unit.parents.some(isNamed))
    return options.force && Boolean(isTarget) && !this.#madeHere.has(key)
  }

  /** The names under which the work's last key is remembered, the closest first. */
  #names({ job, label }: Keyed): string[] {
    const stage = `${job.stage.unit.files[0] ?? ''}\n${job.name}`
    const own = label ? [`${stage}\n${label}`, stage] : [stage]
    return this.#session.trees.isCheckout(job.tree) || !job.isGate ? own : [`${own[0]}\ngate`, ...own]
  }

  #remember(work: Keyed): void {
    const names = this.#names(work)
    work.job.tally.keys.push(work.key)
    // A gate's key on a candidate says nothing of why the stage would run on the checkout.
    for (const name of names[0]?.endsWith('\ngate') ? names.slice(0, 1) : names) this.lastKeys.note(name, work.key)
  }

  async #reasonFor(work: Keyed): Promise<string> {
    const { store, redactor } = this.#session
    if (this.#isForced(work)) return 'forced'
    if (this.#dropped.has(work.key)) return 'its cached result was damaged'
    const lastKey = this.#names(work)
      .map((name) => this.lastKeys.last(name))
      .find(Boolean)
    if (!lastKey) return work.job.isGate && work.job.tree ? 'a new candidate' : 'no earlier result'
    const last = store.results.get(lastKey)
    if (!last) return 'its last result is no longer in the cache'
    // In a dry run, what an unbuilt need will give is not known.
    const known = work.job.needs.some(isPending) ? { ...work.manifest, needs: last.manifest.needs } : work.manifest
    return (
      explain(last.manifest, redactor.data(known), await this.#listings(last, work)).join('; ') || 'its key changed'
    )
  }

  /** The files of the last result and of this work, if they differ and the former are still known. */
  async #listings({ manifest }: Entry, { files }: Keyed): Promise<[Listing, Listing] | undefined> {
    const { store, objects } = this.#session
    const stored = manifest.files === files.id ? undefined : store.blobs.read(String(manifest.files))
    if (!stored) return undefined
    const [before, after] = [parseListing(stored.toString()), parseListing(files.text)]
    await openDifferingFolders(objects, before, after)
    return [before, after]
  }
}
