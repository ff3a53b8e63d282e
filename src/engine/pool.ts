import { once as firstEvent } from 'node:events'
import { type AddressInfo, createServer } from 'node:net'
import { join, posix } from 'node:path'
import { globSet } from '../files/globs.js'
import { filterListing, keyedFiles } from '../files/listing.js'
import { isManifestName } from '../files/manifests.js'
import { statPath } from '../files/walk.js'
import { NOTHING_KEPT } from '../git/worktree.js'
import { inheritedEnvironment } from '../process/environment.js'
import { peekSlot, type Role, Slot, slotNumbers } from '../store/slot.js'
import { once } from '../support/collections.js'
import { digestData } from '../support/digest.js'
import { isWithin } from '../support/disk.js'
import { messageOf, UserError } from '../support/errors.js'
import { launch } from './command-process.js'
import type { Job } from './job.js'
import { Lease } from './lease.js'
import { StageEnded } from './outcome.js'
import type { Session } from './session.js'
import type { Tree } from './tree.js'

interface Want {
  role: Role
  job: Job
  tree: Tree
  /** A developer whose last round broke the setup must still get in to mend it. */
  forgivesSetup?: boolean
}

/** Lends out worktrees. They outlast runs, so a lease costs only what differs from the last. */
export class Pool {
  readonly #session: Session
  readonly #ports = new Set<number>()

  constructor(session: Session) {
    this.#session = session
  }

  async lend<Value>(want: Want, work: (lease: Lease, slot: Slot) => Promise<Value>): Promise<Value> {
    await this.recoverAll()
    const setupKey = await this.#setupKey(want)
    const slot = await this.#take(want.role, setupKey)
    const port = await this.#freePort()
    try {
      const lease = new Lease(this.#session, slot.worktree, want.tree, {
        UNISON_SLOT: `${slot.number}`,
        UNISON_PORT: `${port}`,
      })
      await this.#prepare(slot, lease, want, setupKey)
      return await work(lease, slot)
    } finally {
      this.#ports.delete(port)
      this.#giveBack(slot)
    }
  }

  /** Saves the work that dead runs left in any worktree. */
  readonly recoverAll = once(async () => {
    const { store, project } = this.#session
    if (isWithin(store.worktreesDirectory, project.repository.root)) {
      throw new UserError(
        `Worktrees must lie outside the repository, but ${store.worktreesDirectory} is inside. Set XDG_CACHE_HOME elsewhere.`,
      )
    }
    for (const number of slotNumbers(store).filter((each) => peekSlot(store, each).run))
      (await this.#takeRecovered(number))?.release()
  })

  async #take(role: Role, setupKey: string | undefined): Promise<Slot> {
    const { store } = this.#session
    const known = slotNumbers(store)
      .map((number) => ({ number, state: peekSlot(store, number) }))
      .filter(({ state }) => state.role === role)
    const setUpFirst = known.toSorted(
      (a, b) => Number(b.state.setup?.key === setupKey) - Number(a.state.setup?.key === setupKey),
    )
    for (let index = 0; ; index++) {
      const number = setUpFirst[index]?.number ?? index - setUpFirst.length
      const slot = await this.#takeRecovered(number)
      if (slot && (slot.state.role ?? role) === role) return slot
      slot?.release()
    }
  }

  /** A worktree whose work cannot be saved is left exactly as it is. */
  async #takeRecovered(number: number): Promise<Slot | undefined> {
    const { store, project, objects, supervisor } = this.#session
    const slot = await Slot.take({ store, objects, repository: project.repository }, number, supervisor.mark())
    try {
      const ref = await slot?.recover()
      if (ref) this.#session.notice(`The unfinished work of an interrupted run was saved to ${ref}`)
      return slot
    } catch (error) {
      this.#session.notice(
        `${slot?.worktree.root} holds work that could not be saved, and is left as it is: ${messageOf(error)}`,
      )
      slot?.release()
      return undefined
    }
  }

  #giveBack(slot: Slot): void {
    try {
      if (slot.state.run && !slot.state.unsaved) slot.update({ run: undefined })
    } catch (error) {
      this.#session.cannotStore(error)
    }
    slot.release()
  }

  async #prepare(slot: Slot, lease: Lease, want: Want, setupKey: string | undefined): Promise<void> {
    const { tree, role, job } = want
    const { worktree } = slot
    if (!worktree.exists || !slot.state.role) {
      await worktree.create(tree.commit)
      slot.state = {}
      this.#session.store.growth = Number.POSITIVE_INFINITY
    }
    slot.update({ role, run: this.#session.id })
    const isSetUp = slot.state.setup
      ? setupKey !== undefined && slot.state.setup.key === setupKey
      : setupKey === undefined
    if (!isSetUp) await this.#tearDown(slot, lease, job)
    await worktree.reset(tree.commit, tree.id, slot.kept)
    // An agent may have deleted what the setup made.
    const isWhole = isSetUp && slot.kept.roots.every((path) => statPath(join(worktree.root, path)))
    await lease.copyIn(job.stage.unit.worktree.copy)
    if (!isWhole && setupKey) await this.#setUp(slot, lease, want, setupKey)
  }

  async #setUp(slot: Slot, lease: Lease, { job, tree, forgivesSetup }: Want, key: string): Promise<void> {
    const { setup = '', teardown, directory, copy } = job.stage.unit.worktree
    slot.update({ setup: { teardown, directory, kept: NOTHING_KEPT } })
    this.#session.store.growth = Number.POSITIVE_INFINITY
    try {
      await this.#run('setup', setup, directory, lease, job)
    } catch (error) {
      if (!(error instanceof StageEnded) || error.outcome.status !== 'failed') throw error
      if (forgivesSetup) return slot.worktree.reset(tree.commit, tree.id, NOTHING_KEPT).then(() => lease.copyIn(copy))
      throw new StageEnded({ ...error.outcome, message: `worktree.setup failed. ${error.outcome.message}` })
    }
    // Copies are made anew for each lease, so they are not among what the setup made.
    for (const path of lease.brought) lease.discard(path)
    slot.update({ setup: { key, teardown, directory, kept: await slot.worktree.untracked() } })
    // The setup may also have rewritten files of the tree, such as a lockfile.
    await slot.worktree.reset(tree.commit, tree.id, slot.kept)
    await lease.copyIn(copy)
  }

  async #tearDown(slot: Slot, lease: Lease, job: Job): Promise<void> {
    const { teardown, directory = '' } = slot.state.setup ?? {}
    if (teardown) {
      await this.#run('teardown', teardown, directory, lease, job).catch((error) => {
        this.#session.signal.throwIfAborted()
        this.#session.notice(`worktree.teardown failed. ${messageOf(error)}`)
      })
    }
    slot.update({ setup: undefined })
  }

  #run(step: string, command: string, cwd: string, lease: Lease, job: Job): Promise<void> {
    const environment = lease.environment(inheritedEnvironment())
    const { timeout } = this.#session.project.settings.limits
    return launch(this.#session, {
      name: job.name,
      reason: `worktree ${step}`,
      command,
      root: lease.root,
      cwd,
      environment,
      timeout,
      isQuiet: true,
    })
  }

  async #setupKey({ job, tree }: Want): Promise<string | undefined> {
    const { setup, directory, inputs } = job.stage.unit.worktree
    if (!setup) return undefined
    const isInput = inputs ? globSet(inputs).matches : (path: string) => isManifestName(posix.basename(path))
    return digestData([
      setup,
      directory,
      keyedFiles(filterListing(await this.#session.objects.list(tree.id), isInput)).id,
    ])
  }

  async #freePort(): Promise<number> {
    const server = createServer().listen(0, '127.0.0.1')
    await firstEvent(server, 'listening')
    const { port } = server.address() as AddressInfo
    await firstEvent(server.close(), 'close')
    if (this.#ports.has(port)) return this.#freePort()
    this.#ports.add(port)
    return port
  }
}
