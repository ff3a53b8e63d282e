import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { basename, dirname, join, resolve } from 'node:path'
import { ancestorsOf } from '../files/globs.js'
import type { Environment } from '../process/environment.js'
import { withLock } from '../store/lock.js'
import { namesIn, remove } from '../support/disk.js'
import { unlessMissing } from '../support/errors.js'
import { captureTree, type Exclusion, untrackedFiles } from './capture.js'
import { Git, touchedFiles } from './git.js'
import type { Objects } from './objects.js'
import type { Repository } from './repository.js'
import { copyIndex } from './snapshot.js'
import { fillSubmodules } from './submodules.js'

/** Untracked paths that outlast a reset. */
export interface Keepsakes {
  /** Files, and folders with a final slash, with all that git ignores in them. */
  roots: string[]
  /** The files among them that git does not ignore. */
  visible: string[]
  /** The roots that git ignored. They stay out of a change even if an agent stops ignoring them. */
  ignored: string[]
}

export const NOTHING_KEPT: Keepsakes = { roots: [], visible: [], ignored: [] }

/** A test for paths that are, or lie below, one of the roots. */
export function underRoots(roots: string[]): (path: string) => boolean {
  const set = new Set(roots)
  return (path) => set.has(path) || ancestorsOf(path).some((folder) => set.has(`${folder}/`))
}

/** The path from the repository's root, if the given one starts with the folder of some worktree. */
export const withoutWorktree = (path: string): string => path.replace(/^\/.*?\/(\d+)\/unison-\1\//, '')

/**
 * A detached git worktree in a slot of the pool. Unison looks at it through an index of its own, so nothing that an
 * agent does with git (staging, committing, hiding a file) changes what Unison sees.
 */
export class Worktree {
  readonly root: string
  readonly #slot: string
  readonly #repository: Repository
  readonly #objects: Objects
  readonly #mark: Environment

  constructor(slot: string, repository: Repository, objects: Objects, mark: Environment = {}) {
    this.root = join(slot, `unison-${basename(slot)}`)
    this.#slot = slot
    this.#repository = repository
    this.#objects = objects
    this.#mark = mark
  }

  /** Git's own folder for this worktree, if the worktree is registered. */
  get #adminDirectory(): string | undefined {
    const recorded = unlessMissing(() => readFileSync(join(this.#slot, 'gitdir'), 'utf8'))
    const backlink = recorded && unlessMissing(() => readFileSync(join(recorded, 'gitdir'), 'utf8'))
    return recorded && backlink && resolve(recorded, backlink.trim()) === join(this.root, '.git') ? recorded : undefined
  }

  get exists(): boolean {
    return this.#adminDirectory !== undefined && existsSync(this.root)
  }

  get git(): Git {
    const directory = this.#adminDirectory ?? this.#repository.commonDirectory
    return new Git(this.root, {
      ...this.#mark,
      GIT_DIR: directory,
      GIT_WORK_TREE: this.root,
      GIT_INDEX_FILE: this.#index,
    })
  }

  get #index(): string {
    return join(this.#slot, 'index')
  }

  async create(commit: string): Promise<void> {
    await this.destroy()
    mkdirSync(this.#slot, { recursive: true })
    const add = ['worktree', 'add', '--quiet', '--force', '--force', '--detach', '--no-checkout', this.root, commit]
    await this.#whileRegistering(() => this.#repository.git.with(this.#mark).run(add))
    const admin = resolve(
      this.root,
      readFileSync(join(this.root, '.git'), 'utf8')
        .replace(/^gitdir: /, '')
        .trim(),
    )
    // Git hands on the checkout's sparse patterns, and a worktree must be whole.
    for (const inherited of ['info/sparse-checkout', 'config.worktree']) remove(join(admin, inherited))
    writeFileSync(join(this.#slot, 'gitdir'), admin)
  }

  async destroy(): Promise<void> {
    const admin = this.#adminDirectory
    if (admin) await this.#whileRegistering(async () => remove(admin))
    remove(this.#slot)
  }

  /** Makes the files those of the commit. The cost follows the files that differ. */
  async reset(commit: string, tree: string, kept: Keepsakes): Promise<void> {
    const admin = this.#adminDirectory as string
    for (const name of namesIn(admin))
      if (!['gitdir', 'commondir', 'HEAD', 'refs', 'reftable'].includes(name)) remove(join(admin, name))
    remove(`${this.#index}.lock`)
    remove(join(this.root, '.git'))
    writeFileSync(join(this.root, '.git'), `gitdir: ${admin}\n`)
    const { git } = this
    const held = this.#takeHeldTree()
    const [touched, untracked] = await Promise.all([
      held && touchedFiles(git).catch(() => undefined),
      held === tree && this.#untrackedRoots().catch(() => undefined),
      git.run(['update-ref', '--no-deref', 'HEAD', commit]),
    ])
    const isAsWanted = held === tree && touched?.length === 0 && untracked
    if (!isAsWanted) await this.#checkOut(tree, held, touched?.length === 0)
    await this.#clean(kept, isAsWanted || (await this.#untrackedRoots()))
    writeFileSync(this.#heldFile, tree)
    if (existsSync(join(this.root, '.gitmodules')))
      await fillSubmodules(this.#repository.root, this.root, await this.#objects.list(tree))
    copyIndex(this.#index, join(admin, 'index'))
  }

  /** Says which tree the index describes. It is absent while the index is being changed. */
  get #heldFile(): string {
    return join(this.#slot, 'tree')
  }

  #takeHeldTree(): string | undefined {
    const held = unlessMissing(() => readFileSync(this.#heldFile, 'utf8'))
    remove(this.#heldFile)
    return held || undefined
  }

  /** Without an index git writes every file afresh. That also mends an index which a power cut has damaged. */
  async #checkOut(tree: string, held: string | undefined, isClean: boolean): Promise<void> {
    const readTree = (mode: string) => this.git.run(['read-tree', mode, '-u', tree]).then(() => true)
    const canKeepIndex = held && (await this.#hasSameAttributes(held, tree))
    // A merge looks only at the files that differ between the trees, where a reset looks at all.
    const isDone =
      canKeepIndex &&
      ((isClean && (await readTree('-m').catch(() => false))) || (await readTree('--reset').catch(() => false)))
    if (isDone) return
    remove(this.#index)
    await readTree('--reset')
  }

  /** Git rewrites only files whose blob differs, so under new attributes the rest would keep their old line ends. */
  async #hasSameAttributes(held: string, tree: string): Promise<boolean> {
    const query = ['diff-tree', '-r', '--quiet', held, tree, '--', ':(glob)**/.gitattributes']
    return (await this.#objects.git.run(query, { allow: [1, 128] })).code === 0
  }

  async untracked(): Promise<Keepsakes> {
    const [roots, visible] = await Promise.all([this.#untrackedRoots(), untrackedFiles(this.git)])
    return { roots, visible, ignored: [...(await this.git.ignored(roots))] }
  }

  /** The files as they are now, as a git tree. */
  async capture(exclusion: Exclusion): Promise<string> {
    remove(`${this.#index}.lock`)
    const held = this.#takeHeldTree()
    const tree = await captureTree(this.git, exclusion)
    if (held && (held === tree || (await this.#hasSameAttributes(held, tree)))) writeFileSync(this.#heldFile, tree)
    return tree
  }

  #untrackedRoots(): Promise<string[]> {
    return this.git.fields(['ls-files', '-z', '--others', '--directory'])
  }

  async #clean(kept: Keepsakes, untracked: string[]): Promise<void> {
    const isKept = underRoots(kept.roots)
    const strays = untracked.filter((path) => !isKept(path))
    if (kept.roots.length > 0) {
      const keptFiles = new Set(kept.visible)
      strays.push(...(await untrackedFiles(this.git)).filter((path) => !keptFiles.has(path)))
    }
    for (const path of strays) remove(join(this.root, path))
  }

  #whileRegistering<Value>(work: () => Promise<Value>): Promise<Value> {
    return withLock(join(dirname(this.#slot), 'register.lock'), work)
  }
}
