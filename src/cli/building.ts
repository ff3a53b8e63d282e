import { join, resolve } from 'node:path'
import type { BuildOptions } from '../engine/options.js'
import type { Replay } from '../engine/replay.js'
import { openFolder, Run } from '../engine/run.js'
import type { Project } from '../graph/project.js'
import type { RunEvent, RunSummary } from '../report/events.js'
import { GRAPH_FORMATS } from '../report/graph.js'
import { Profile } from '../report/profile.js'
import { writeAtomically } from '../support/disk.js'
import { durationOption } from '../support/duration.js'
import { UserError } from '../support/errors.js'
import type { BuildCommand } from './build.js'
import { openView } from './build-view.js'
import type { Watched } from './watch.js'

const INTERRUPTED = 130

/** Carries out `unison build`: once, or after every change. */
export class Building {
  readonly #flags: BuildCommand
  readonly #interrupted = new AbortController()
  #run: Run | undefined

  constructor(flags: BuildCommand) {
    this.#flags = flags
  }

  async start(project: Project, replay: Replay | undefined): Promise<number> {
    if (this.#targetsIn(project).length === 0) return this.#listStages(project)
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) process.on(signal, () => this.#interrupt())
    return this.#flags.watch ? this.#watch(project) : this.#build(project, { replay })
  }

  async #watch(project: Project): Promise<number> {
    const { WatchLoop } = await import('./watch.js')
    const flags = this.#flags
    const watched: Watched = {
      screen: flags.screen,
      targets: (loaded) => this.#targetsIn(loaded),
      load: () => flags.loadProject(),
      // The watch reads the keyboard, so a question waits for `unison approve`.
      build: (loaded, options, isFirst) =>
        this.#build(loaded, { ...options, force: flags.force && isFirst, askPerson: undefined }),
    }
    await new WatchLoop(watched, project, this.#interrupted.signal).run(project)
    return INTERRUPTED
  }

  #targetsIn({ defaults = [] }: Project): string[] {
    return this.#flags.targets.length > 0 ? this.#flags.targets : defaults
  }

  #interrupt(): void {
    this.#interrupted.abort()
    this.#run?.interrupt()
  }

  async #build(project: Project, overrides: Partial<BuildOptions>): Promise<number> {
    const { display, shouldApply, skipFailed } = this.#flags
    const targets = await this.#narrowed(project)
    if (targets.length === 0) display.say('No target is left after --filter and --affected.')
    const summary = await this.#complete(project, { ...this.#options(targets), ...overrides })
    const willApply = shouldApply && summary.change !== null && (summary.status === 'passed' || skipFailed)
    const code = this.#flags.conclude(summary, willApply)
    const applyCode = willApply ? await (await import('./apply.js')).applyAfterBuild(project, summary, display) : 0
    return code || applyCode
  }

  async #narrowed(project: Project): Promise<string[]> {
    const { filters, affected: affectedOnly, base, at } = this.#flags
    if (filters.length === 0 && !affectedOnly) return this.#targetsIn(project)
    const { narrowTargets } = await import('./narrow.js')
    return narrowTargets(project, this.#targetsIn(project), { filters, affectedOnly, base, at })
  }

  #options(targets: string[]): BuildOptions {
    const { jobs, skipFailed, keepGoing, isDryRun, force, logs, wait } = this.#flags
    if (jobs !== undefined && !/^[1-9]\d*$/.test(jobs))
      throw new UserError(`-j expects a whole number from 1, but got "${jobs}".`)
    return {
      ...this.#flags.buildOptions(targets),
      ...{ skipFailed, isDryRun, force, replaysLogs: logs, keepGoing: keepGoing || skipFailed },
      jobs: jobs === undefined ? undefined : Number(jobs),
      wait: wait === undefined ? undefined : durationOption('--wait', wait),
    }
  }

  async #complete(project: Project, options: BuildOptions): Promise<RunSummary> {
    const { display, profile: wanted } = this.#flags
    const view = await openView(display)
    const profile = wanted ? new Profile() : undefined
    const listen = (event: RunEvent) => {
      view.follow(event)
      profile?.follow(event)
    }
    this.#run = await Run.prepare(project, { askPerson: view.askPerson, ...options }, [listen])
    if (this.#interrupted.signal.aborted) this.#run.interrupt()
    const summary = await this.#run.complete().finally(view.close)
    if (profile) {
      const file = typeof wanted === 'string' ? resolve(wanted) : join(openFolder(project), 'profile.json')
      writeAtomically(file, profile.text)
      display.say(`The trace is in ${file}`)
    }
    return summary
  }

  #listStages({ stages }: Project): number {
    const { json, screen } = this.#flags
    const own = [...stages.values()].filter(({ unit, kindName }) => unit.parents.length === 0 && kindName !== 'files')
    screen.write(
      json
        ? GRAPH_FORMATS.json(own)
        : `${GRAPH_FORMATS.text(own)}\nName a stage to build it, or list some under \`default\`.\n`,
    )
    return 0
  }
}
