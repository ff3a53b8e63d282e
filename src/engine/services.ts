import type { Readiness } from '../config/types.js'
import { reachable, upstreamOf } from '../graph/stage.js'
import { freePort } from '../process/ports.js'
import { once, remember, unique } from '../support/collections.js'
import type { Launch } from './command-process.js'
import { isCached } from './invocation.js'
import type { Lease } from './lease.js'
import type { StageResult } from './outcome.js'
import { Running } from './running-service.js'
import type { Session } from './session.js'

/** A service that has been declared. It is started only for a command that really runs. */
export interface Service {
  stage: string
  ready: Readiness | undefined
  /** The services that it needs, in the order of starting. */
  needs: Service[]
  launch(lease: Lease | undefined, shared: Record<string, string>): Launch
}

export const servicesOf = (needs: StageResult[]): Service[] =>
  unique(needs.flatMap(({ services }) => services).flatMap((service) => [...service.needs, service]))

/** Starts services for the commands that need them, and stops them afterwards. */
export class Services {
  readonly #session: Session
  readonly #inCheckout = new Map<Service, Running>()
  readonly #finished = new Set<string>()
  readonly #targets: Running[] = []
  readonly #dependants = new Map<string, string[]>()
  #wantedOnTrees = 0

  constructor(session: Session) {
    this.#session = session
  }

  /** In a worktree, a service has the command's own lease, and so its tree and its port. */
  async during(
    services: Service[],
    lease: Lease | undefined,
    work: (shared: Record<string, string>, stop?: AbortSignal) => Promise<void>,
  ): Promise<void> {
    if (services.length === 0) return work({})
    const lost = new AbortController()
    const shared = lease ? {} : await this.#sharedInCheckout()
    const held: Running[] = []
    if (lease) this.#wantedOnTrees++
    try {
      await this.#stopIdle()
      for (const service of services) {
        const running = this.#start(service, lease, shared)
        held.push(running)
        running.ended.catch((error) => lost.abort(error))
        await running.isReady
      }
      await work(shared, lost.signal).finally(() => lost.signal.throwIfAborted())
    } finally {
      for (const running of held.toReversed()) if (--running.users === 0 && lease) await running.stop()
      if (lease) this.#wantedOnTrees--
      await this.#stopIdle()
    }
  }

  /** A service that is a target runs until the user stops the build. */
  async startAsTarget(service: Service): Promise<void> {
    const shared = await this.#sharedInCheckout()
    for (const each of [...service.needs, service]) {
      const running = this.#start(each, undefined, shared)
      this.#targets.push(running)
      await running.isReady
    }
  }

  /** Such a service must get only the variables that are in its key, as a cached command does. */
  servesCachedCommand(service: string): boolean {
    const { stages } = this.#session.project
    return this.#dependantsOf(service).some((name) => isCached(stages.get(name)?.definition ?? {}))
  }

  get hasTargets(): boolean {
    return this.#targets.length > 0
  }

  /** Rejects when the first of the targets ends. */
  whileTargetsRun(): Promise<void> {
    return Promise.race(this.#targets.map(({ ended }) => ended))
  }

  async noteFinished(stage: string): Promise<void> {
    this.#finished.add(stage)
    if (this.#inCheckout.size > 0) await this.#stopIdle()
  }

  async stopAll(): Promise<void> {
    for (const running of [...this.#inCheckout.values()].reverse()) await running.stop()
  }

  readonly #sharedInCheckout = once(async () => ({ UNISON_PORT: `${await freePort()}` }))

  #start(service: Service, lease: Lease | undefined, shared: Record<string, string>): Running {
    const start = () => new Running(this.#session, service, service.launch(lease, shared))
    const running = lease ? start() : remember(this.#inCheckout, service, start)
    running.users++
    return running
  }

  /** A service stays up between two dependants, unless a worktree may be waiting for its port. */
  async #stopIdle(): Promise<void> {
    for (const [service, running] of [...this.#inCheckout].reverse()) {
      const isAwaited =
        this.#wantedOnTrees === 0 && this.#dependantsOf(service.stage).some((name) => !this.#finished.has(name))
      if (running.users > 0 || isAwaited || this.#inCheckout.get(service) !== running) continue
      this.#inCheckout.delete(service)
      await running.stop()
    }
  }

  #dependantsOf(service: string): string[] {
    const { plan, project } = this.#session
    return remember(this.#dependants, service, () => {
      const relays = (name: string) =>
        ['group', 'pipeline'].includes(project.stages.get(name)?.kindName ?? '') ||
        project.stages.get(name)?.definition.service
      const reaches = (needs: string[]) =>
        reachable(project.stages, needs, (stage) => (relays(stage.name) ? upstreamOf(stage) : [])).some(
          ({ name }) => name === service,
        )
      return plan.stages.filter(({ name, needs }) => !relays(name) && reaches(needs)).map(({ name }) => name)
    })
  }
}
