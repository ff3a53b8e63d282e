import { createInterface } from 'node:readline'
import type { BuildOptions } from '../engine/options.js'
import { Watcher } from '../engine/watcher.js'
import type { Project } from '../graph/project.js'
import type { Screen } from '../report/screen.js'
import { isUserError } from '../support/errors.js'
import { listed } from '../support/words.js'

export interface Watched {
  screen: Screen
  targets(project: Project): string[]
  load(): Promise<Project>
  build(
    project: Project,
    options: Pick<BuildOptions, 'holdsAgents' | 'whileServing'>,
    isFirst: boolean,
  ): Promise<unknown>
}

/** Builds, and builds again after each change, until `stop` is aborted. Agents are called again only on request. */
export class WatchLoop {
  readonly #watched: Watched
  readonly #stop: AbortSignal
  readonly #watcher: Watcher
  /** For each file, through how many builds in a row it has changed. */
  #restless = new Map<string, number>()
  #request = new AbortController()

  constructor(watched: Watched, project: Project, stop: AbortSignal) {
    this.#watched = watched
    this.#stop = stop
    this.#watcher = new Watcher(project)
  }

  async run(first: Project): Promise<void> {
    const keys = createInterface({ input: process.stdin, terminal: false }).on('line', () => this.#request.abort())
    try {
      for (let isFirst = true; !this.#stop.aborted; isFirst = false) {
        const isRequested = isFirst || this.#request.signal.aborted
        this.#request = new AbortController()
        await this.#cycle(isFirst ? first : undefined, isRequested)
      }
    } finally {
      keys.close()
      this.#watcher.close()
    }
  }

  async #cycle(first: Project | undefined, isRequested: boolean): Promise<void> {
    const { screen, load, build, targets } = this.#watched
    let waiting: Promise<void> | undefined
    const waitForChange = () => (waiting ??= this.#waitForChange())
    try {
      const project = first ?? (await load())
      await this.#watcher.reset(project, targets(project))
      // The config is loaded again, so that what the build knows of the files is no older than what is watched.
      await build(await load(), { holdsAgents: !isRequested, whileServing: waitForChange }, first !== undefined)
    } catch (error) {
      // A config that is half edited must not end the watch.
      if (first || !isUserError(error)) throw error
      screen.say(error.message)
    }
    await waitForChange()
  }

  async #waitForChange(): Promise<void> {
    if (this.#stop.aborted) return
    const { screen } = this.#watched
    let changed = this.#withoutRestless(await this.#watcher.changes())
    if (changed.length === 0) {
      screen.say('', 'Watching. Press Enter to build with agents, or Ctrl-C to stop.')
      changed = await this.#watcher.nextChanges(AbortSignal.any([this.#stop, this.#request.signal]))
    }
    if (changed.length > 0) screen.say('', `Changed: ${listed(changed)}`)
  }

  /** A file that changes during every build is one that the build writes. It would start builds for ever. */
  #withoutRestless(changedMeanwhile: string[]): string[] {
    this.#restless = new Map(changedMeanwhile.map((path) => [path, (this.#restless.get(path) ?? 0) + 1]))
    const isRestless = (path: string) => (this.#restless.get(path) ?? 0) >= 3
    const written = changedMeanwhile.filter((path) => this.#restless.get(path) === 3)
    if (written.length > 0)
      this.#watched.screen.say(
        `note: every build changes ${listed(written)}. Declare that in \`outputs\`, or have git ignore it.`,
      )
    return changedMeanwhile.filter((path) => !isRestless(path))
  }
}
