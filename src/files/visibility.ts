import { setImmediate as nextTurn } from 'node:timers/promises'
import type { Git } from '../git/git.js'
import { once } from '../support/collections.js'
import { namesIn } from '../support/disk.js'
import { hasPrefix, includesSorted } from '../support/sorted.js'
import type { DeclaredOutputs } from './declared-outputs.js'
import type { GlobSet } from './globs.js'
import type { Look } from './look.js'
import { isImplicitInputName } from './manifests.js'
import { type Scan, statPath } from './walk.js'

export interface TrackedFiles {
  /** Sorted. */
  paths: string[]
  /** Those that git has been told not to look at, or that are in conflict. */
  unwatched: Set<string>
}

/** Which files of a checkout belong to the project: those that git does not ignore, less the products of stages. */
export class Visibility {
  readonly #git: Git
  readonly #declared: () => DeclaredOutputs
  /** Whether git ignores an untracked path. A folder's ends in a slash. */
  readonly verdicts = new Map<string, boolean>()
  #batch: { paths: Set<string>; done: Promise<void> } | undefined

  constructor(git: Git, declared: () => DeclaredOutputs) {
    this.#git = git
    this.#declared = declared
  }

  readonly tracked = once(async (): Promise<TrackedFiles> => {
    const lines = await this.#git.fields(['ls-files', '-z', '-v'])
    const unwatched = new Set(lines.filter((line) => line[0] !== 'H').map((line) => line.slice(2)))
    return { paths: lines.map((line) => line.slice(2)).sort(), unwatched }
  })

  readonly #productTest = once(async () => this.#declared().productTest((await this.tracked()).paths))

  /** Git is asked only about untracked paths, and an ignored folder is never entered. */
  async walk(look: Look, globs: GlobSet): Promise<Scan> {
    const { paths: tracked } = await this.tracked()
    const isProduct = await this.#productTest()
    for (;;) {
      const unknown: string[] = []
      const admits = (path: string, isFolder: boolean) => {
        if (isFolder ? hasPrefix(tracked, `${path}/`) || includesSorted(tracked, path) : includesSorted(tracked, path))
          return true
        if (isProduct(path) && (!isFolder || this.#declared().coversFolder(path))) return false
        const name = isFolder ? `${path}/` : path
        if (!this.verdicts.has(name)) unknown.push(name)
        return this.verdicts.get(name) === false
      }
      const scan = look.walk(globs, { admits, entersToolFolder: () => true })
      if (unknown.length === 0) {
        for (const { base } of globs.includes) this.#noteEntries(look, base, isProduct)
        return scan
      }
      await this.#ask(unknown)
    }
  }

  /** The names in a folder, less those of products. A manifest or a .env file counts even as a product. */
  async entriesOf(root: string, folder: string): Promise<string> {
    return this.#entries(root, folder, await this.#productTest())
  }

  #entries(root: string, folder: string, isProduct: (path: string) => boolean): string {
    const isPassedOver = (path: string) => isProduct(path) && this.#declared().coversFolder(path)
    return namesIn(`${root}/${folder}`)
      .filter((name) => isImplicitInputName(name) || !isPassedOver(folder ? `${folder}/${name}` : name))
      .join('/')
  }

  /** The names describe what the walk saw only if the folder has not changed since before the walk. */
  #noteEntries(look: Look, folder: string, isProduct: (path: string) => boolean): void {
    const before = look.landmarks.get(folder)
    const entries = before?.isDirectory() ? this.#entries(look.root, folder, isProduct) : undefined
    if (entries !== undefined && statPath(`${look.root}/${folder}`)?.ctimeMs === before?.ctimeMs)
      look.entries.set(folder, entries)
  }

  /** All who ask in one turn of the event loop share one git process. */
  #ask(paths: string[]): Promise<void> {
    this.#batch ??= this.#newBatch()
    for (const path of paths) this.#batch.paths.add(path)
    return this.#batch.done
  }

  #newBatch(): { paths: Set<string>; done: Promise<void> } {
    const paths = new Set<string>()
    const done = nextTurn().then(async () => {
      this.#batch = undefined
      const ignored = await this.#git.ignored([...paths])
      for (const path of paths) this.verdicts.set(path, ignored.has(path))
    })
    return { paths, done }
  }
}
