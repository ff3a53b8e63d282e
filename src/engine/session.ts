import { setMaxListeners } from 'node:events'
import { mkdirSync, writeFileSync } from 'node:fs'
import { availableParallelism } from 'node:os'
import { join } from 'node:path'
import { Budget } from '../agents/budget.js'
import { OutsideGuard } from '../agents/outside-guard.js'
import { Objects } from '../git/objects.js'
import type { Project } from '../graph/project.js'
import { inheritedEnvironment } from '../process/environment.js'
import { Log } from '../process/log.js'
import { Redactor } from '../process/redactor.js'
import { Supervisor } from '../process/supervisor.js'
import type { RunEvent } from '../report/events.js'
import { Ledger } from '../store/ledger.js'
import { withLock } from '../store/lock.js'
import { newRunId, Runs, runRefs } from '../store/runs.js'
import { Store } from '../store/store.js'
import { remember } from '../support/collections.js'
import { slug } from '../support/digest.js'
import { isDiskFull, messageOf } from '../support/errors.js'
import { Semaphore } from '../support/semaphore.js'
import { Cache } from './cache.js'
import { Checkout } from './checkout.js'
import { FindingRegister } from './findings.js'
import { Journal, type Listener } from './journal.js'
import type { BuildOptions } from './options.js'
import { type Outcome, StageEnded } from './outcome.js'
import type { Plan } from './plan.js'
import { Pool } from './pool.js'
import { Priorities } from './priorities.js'
import { Questions } from './questions.js'
import { Receipts } from './receipts.js'
import { Services } from './services.js'
import { Trees } from './trees.js'

interface Lull {
  done: Promise<void>
  end(): void
}

const LONGEST_LULL = 100

/** One run: the services that its stages share, and whether it is still going. */
export class Session {
  readonly id = newRunId()
  readonly project: Project
  readonly options: BuildOptions
  readonly plan: Plan
  readonly store: Store
  readonly runs: Runs
  readonly objects: Objects
  readonly priorities: Priorities
  readonly services = new Services(this)
  readonly redactor = new Redactor()
  readonly supervisor = new Supervisor(this.id)
  readonly journal: Journal
  readonly cache: Cache
  readonly trees = new Trees(this)
  readonly pool = new Pool(this)
  readonly questions = new Questions(this)
  readonly receipts = new Receipts(this)
  readonly checkout: Checkout
  readonly budget: Budget
  readonly outside: OutsideGuard
  readonly findings: FindingRegister
  /** The refs that keep this run's work. */
  readonly refs: string[] = []
  /** Agents whose provider failed for good in this run. Their fallbacks are asked straight away. */
  readonly downAgents = new Set<string>()
  /** True once an agent that can write has been called. */
  hasWritten = false
  /** Why the run as a whole was cut short. */
  ending: Outcome | undefined
  /** Once set, nothing new starts. What is running finishes, since it may already be paid for. */
  isDraining = false

  readonly #abort = new AbortController()
  readonly #slots: Record<'command' | 'agent', Semaphore>
  readonly #locks = new Map<string, Semaphore>()
  readonly #notices = new Set<string>()
  #counter = 0
  #lull: Lull | undefined

  constructor(project: Project, options: BuildOptions, plan: Plan, listeners: Listener[]) {
    const { repository, settings } = project
    this.project = project
    this.options = options
    this.plan = plan
    this.store = new Store(repository)
    this.runs = new Runs(this.store)
    this.objects = new Objects(repository.git, this.store.scratchDirectory)
    this.cache = new Cache(this)
    this.priorities = new Priorities(plan, this.store)
    this.checkout = new Checkout(this)
    this.budget = new Budget(new Ledger(this.store), settings.limits, this.id)
    this.outside = new OutsideGuard(settings.outsidePaths, join(this.store.worktreesDirectory, 'outside'), this.id)
    this.findings = new FindingRegister(join(repository.root, project.dismissalsFile))
    this.#slots = {
      command: new Semaphore(options.jobs ?? availableParallelism()),
      agent: new Semaphore(settings.limits.agents),
    }
    const directory = options.isDryRun ? undefined : this.runs.path(this.id)
    this.journal = new Journal({
      redactor: this.redactor,
      listeners,
      directory,
      onError: (error) => this.cannotStore(error),
    })
    this.redactor.learn(inheritedEnvironment())
    setMaxListeners(0, this.signal)
  }

  /** Aborted when running work must stop. */
  get signal(): AbortSignal {
    return this.#abort.signal
  }

  /** Files that processes of this run are given. They are gone when it ends. */
  get filesDirectory(): string {
    return join(this.store.worktreesDirectory, 'files', this.id)
  }

  emit(event: RunEvent): void {
    this.journal.emit(event)
  }

  /** Tells the user something, once. */
  notice(message: string): void {
    if (!this.#notices.has(message)) this.emit({ type: 'notice', message })
    this.#notices.add(message)
  }

  nextNumber(): number {
    return ++this.#counter
  }

  /** Stops everything that is running. */
  abort(ending: Outcome): void {
    if (this.signal.aborted) return
    this.ending = ending
    this.#abort.abort(new StageEnded(ending))
  }

  /** Work that could not be written down is still shown, but no more is started. */
  cannotStore(error: unknown): void {
    this.ending ??= storageHalt(error)
  }

  throwIfStopping(): void {
    this.signal.throwIfAborted()
    if (this.isDraining || this.ending) throw new StageEnded({ status: 'skipped', message: 'the run stopped first' })
  }

  /** Holds a slot, and the stage's lock, for one command or call. Nothing that waits for another stage holds either. */
  hold<Value>(
    sort: 'command' | 'agent',
    lock: string | undefined,
    work: (leaveSlot: () => void) => Promise<Value>,
    priority = 0,
  ): Promise<Value> {
    const inSlot = () =>
      this.#slots[sort].hold((leave) => {
        this.throwIfStopping()
        return work(leave)
      }, priority)
    if (lock === undefined) return inSlot()
    // The queue keeps this run's stages in order, and the file keeps other runs out.
    const queue = remember(this.#locks, lock, () => new Semaphore(1))
    return queue.hold(() => withLock(this.store.lockPath(`named ${lock}`), inSlot, { signal: this.signal }))
  }

  /**
   * Resolves when no command is waiting for a slot, or soon in any case. Quick commands that end one after another
   * wait here, with their slots given up, and then share one look at the file sets that they have in common.
   */
  lull(): Promise<void> {
    const { done, end } = this.#lull ?? this.#newLull()
    if (!this.#slots.command.hasQueue) end()
    return done
  }

  #newLull(): Lull {
    let end = () => {}
    const done = new Promise<void>((resolve) => {
      const timer = setTimeout(() => end(), LONGEST_LULL)
      end = () => {
        clearTimeout(timer)
        this.#lull = undefined
        resolve()
      }
    })
    this.#lull = { done, end }
    return this.#lull
  }

  openLog(stage: string, work: number, onText?: (text: string) => void): Log {
    const path = this.runs.logPath(this.id, stage, work, 'log')
    return new Log({ path, redactor: this.redactor, onText, onError: (error) => this.cannotStore(error) })
  }

  writeFile(name: string, content: string): string {
    mkdirSync(this.filesDirectory, { recursive: true, mode: 0o700 })
    const path = join(this.filesDirectory, `${this.nextNumber()}-${name}`)
    writeFileSync(path, content)
    return path
  }

  refFor(stage: string, what: string): string {
    return `${runRefs(this.id)}/${slug(stage)}/${what}`
  }

  async keep(ref: string, commit: string): Promise<void> {
    if (this.options.isDryRun) return
    await this.objects.keep(ref, commit)
    this.refs.push(ref)
  }
}

export function storageHalt(error: unknown): Outcome {
  const problem = isDiskFull(error) ? 'The disk is full. Free some space' : 'Unison cannot write its records. Mend that'
  return {
    status: 'halted',
    reason: 'storage',
    message: `${problem}, then build again: finished work is reused.\n${messageOf(error)}`,
  }
}
