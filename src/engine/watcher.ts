import { type FSWatcher, watch } from 'node:fs'
import { join } from 'node:path'
import { escapeGlob, globSet } from '../files/globs.js'
import { Hasher } from '../files/hasher.js'
import { editsBetween, type Listing } from '../files/listing.js'
import { Look } from '../files/look.js'
import { implicitInputsIn } from '../files/manifests.js'
import { Visibility } from '../files/visibility.js'
import type { Scan } from '../files/walk.js'
import type { Project } from '../graph/project.js'
import { dependenciesOf, reachable } from '../graph/stage.js'
import { codeOf, UserError, unlessMissing } from '../support/errors.js'

// Editors save in several steps.
const QUIET = 40

/**
 * Tells when the files that a build stands on have changed. Events from the system only prompt a look; what counts
 * is content, so a build's own products and a save that changes nothing start no build.
 */
export class Watcher {
  readonly #watchers = new Map<string, FSWatcher>()
  readonly #hasher: Hasher
  #project: Project
  #targets: string[] = []
  #seen: Listing = new Map()
  #hasEvent = false
  #wake = () => {}

  constructor(project: Project) {
    this.#project = project
    this.#hasher = new Hasher(project.repository.root)
  }

  /** Takes the files as they are now as the state to compare with. Call it before a build, so no edit during it is lost. */
  async reset(project: Project, targets: string[]): Promise<void> {
    this.#project = project
    this.#targets = targets.filter((name) => project.stages.has(name))
    this.#seen = await this.#look()
  }

  /** The files that differ now. They then count as seen. */
  async changes(): Promise<string[]> {
    const before = this.#seen
    this.#hasEvent = false
    this.#seen = await this.#look()
    return [...editsBetween(before, this.#seen).keys()]
  }

  /** Waits for a change. Gives nothing once the signal is aborted. */
  async nextChanges(signal: AbortSignal): Promise<string[]> {
    signal.addEventListener('abort', () => this.#wake(), { once: true })
    while (!signal.aborted) {
      if (!this.#hasEvent) await new Promise<void>((resolve) => (this.#wake = resolve))
      await new Promise((resolve) => setTimeout(resolve, QUIET))
      const changed = signal.aborted ? [] : await this.changes()
      if (changed.length > 0) return changed
    }
    return []
  }

  close(): void {
    for (const watcher of this.#watchers.values()) watcher.close()
  }

  async #look(): Promise<Listing> {
    const { repository, stages, ownFiles, declaredOutputs } = this.#project
    const look = new Look(repository.root)
    const visibility = new Visibility(repository.git, declaredOutputs)
    const scan: Scan = await visibility.walk(look, globSet(['**']))
    const isProduct = declaredOutputs().productTest((await visibility.tracked()).paths)
    const named = reachable(stages, this.#targets, dependenciesOf).filter(({ definition }) =>
      Array.isArray(definition.inputs),
    )
    const patternsOf = ({ definition: { inputs, skipIgnored } }: (typeof named)[0]) =>
      (inputs as unknown[]).filter(
        (glob): glob is string => typeof glob === 'string' && !(skipIgnored && glob.includes('*')),
      )
    const always = [...ownFiles, ...implicitInputsIn(repository.root, '')].map(escapeGlob)
    // Ignored files count where a stage names them.
    for (const patterns of [...named.map(patternsOf), always]) {
      if (patterns.some((glob) => !glob.startsWith('!')))
        for (const [path, stats] of look.walk(globSet(patterns))) if (!isProduct(path)) scan.set(path, stats)
    }
    this.#follow([...look.landmarks].flatMap(([path, stats]) => (stats?.isDirectory() ? [`${stats.ino} ${path}`] : [])))
    return this.#hasher.listing(scan, look.startedAt)
  }

  /** Each folder is named with its inode, since a watch does not carry over to a folder that was made anew. */
  #follow(folders: string[]): void {
    const wanted = new Set(folders)
    for (const [folder, watcher] of this.#watchers) {
      if (wanted.has(folder)) continue
      watcher.close()
      this.#watchers.delete(folder)
    }
    for (const folder of folders.filter((each) => !this.#watchers.has(each))) {
      const watcher = this.#watch(folder.slice(folder.indexOf(' ') + 1))
      if (watcher) this.#watchers.set(folder, watcher)
      // A file may have been written between the look and the start of the watch.
      this.#hasEvent = true
    }
  }

  #watch(folder: string): FSWatcher | undefined {
    const onEvent = () => {
      this.#hasEvent = true
      this.#wake()
    }
    try {
      return unlessMissing(() => watch(join(this.#project.repository.root, folder), onEvent).on('error', onEvent))
    } catch (error) {
      if (codeOf(error) !== 'ENOSPC' && codeOf(error) !== 'EMFILE') throw error
      throw new UserError('The system has run out of file watches.', 'sudo sysctl fs.inotify.max_user_watches=524288')
    }
  }
}
