import { cpSync, existsSync, readlinkSync } from 'node:fs'
import { isAbsolute, join, posix } from 'node:path'
import { globSet } from '../files/globs.js'
import { Hasher } from '../files/hasher.js'
import { type Edits, editsBetween, type Listing } from '../files/listing.js'
import { addFile, type Scan, statPath, walk } from '../files/walk.js'
import { touchedFiles } from '../git/git.js'
import type { Worktree } from '../git/worktree.js'
import { leavesRepository } from '../graph/template.js'
import { type Environment, rebaseEnvironment } from '../process/environment.js'
import { canRestore, restoreFiles } from '../store/restore.js'
import { once } from '../support/collections.js'
import { remove } from '../support/disk.js'
import { UserError } from '../support/errors.js'
import type { Site } from './checkout.js'
import type { Production } from './outcome.js'
import type { Session } from './session.js'
import type { Tree } from './tree.js'

/** A worktree that holds a tree, for the length of one command or call. */
export class Lease implements Site {
  readonly root: string
  readonly hasher: Hasher
  /** Files that Unison put in. They are never part of a change. */
  readonly brought = new Set<string>()
  readonly #session: Session
  readonly #worktree: Worktree
  readonly #tree: Tree
  readonly #variables: Environment

  constructor(session: Session, worktree: Worktree, tree: Tree, variables: Environment) {
    this.root = worktree.root
    this.hasher = new Hasher(worktree.root)
    this.#session = session
    this.#worktree = worktree
    this.#tree = tree
    this.#variables = variables
  }

  readonly tracked = once(async () => [...(await this.#session.objects.list(this.#tree.id)).keys()].sort())

  discard(path: string): void {
    remove(join(this.root, path))
  }

  environment(base: Environment): Environment {
    return { ...rebaseEnvironment(base, this.#session.checkout.root, this.root), ...this.#variables }
  }

  /** Copies what `worktree.copy` names from the checkout. Files of the tree itself are left as the tree has them. */
  async copyIn(patterns: string[]): Promise<void> {
    if (patterns.length === 0) return
    const { checkout, objects } = this.#session
    const globs = globSet(patterns)
    const found = walk(checkout.root, globs, { entersToolFolder: (path) => globs.matches(path) })
    const virtualenv = [...found.keys()].find((path) => posix.basename(path) === 'pyvenv.cfg')
    if (virtualenv) {
      throw new UserError(
        `worktree.copy names the virtualenv ${posix.dirname(virtualenv)}. A copy would still run the checkout's code: make one in \`worktree.setup\`.`,
      )
    }
    const [files, original] = await Promise.all([
      objects.list(this.#tree.id),
      objects.list(this.#session.trees.snapshot.id),
    ])
    const bases = new Set(globs.includes.map(({ base }) => base))
    for (const [path, stats] of found) {
      if (files.has(path) || original.has(path)) continue
      // A link back to the checkout would let work here reach it.
      const keepsLink = stats.isSymbolicLink() && !bases.has(path) && staysInside(checkout.root, path)
      this.#copy(path, keepsLink)
    }
  }

  /** Copies ignored inputs from the checkout, and gives those that are no longer as they were keyed. */
  bring(files: Listing): string[] {
    const scan: Scan = new Map()
    for (const path of files.keys()) {
      this.#copy(path, true)
      addFile(scan, this.root, path)
    }
    return [...editsBetween(files, this.hasher.listing(scan)).keys()]
  }

  /** Puts in place what the commands upstream made. An agent's tree already holds their edits to sources. */
  async place(productions: Production[], extent: 'products only' | 'with edits'): Promise<void> {
    const { blobs } = this.#session.store
    for (const { products, edits, boundTo, remake } of productions) {
      const wanted: Edits = new Map([...products, ...(extent === 'with edits' ? edits : [])])
      if ((boundTo ?? this.root) === this.root && canRestore(blobs, wanted)) restoreFiles(blobs, this.root, wanted)
      else await remake(this)
      for (const path of products.keys()) this.brought.add(path)
    }
  }

  /** The files of the tree whose content has changed. */
  async editedFiles(): Promise<string[]> {
    const { git } = this.#worktree
    if ((await touchedFiles(git)).length === 0) return []
    await git.run(['update-index', '-q', '--refresh'], { allow: [1] })
    return touchedFiles(git)
  }

  #copy(path: string, keepsLink: boolean): void {
    const source = join(this.#session.checkout.root, path)
    if (keepsLink ? !statPath(source) : !existsSync(source)) return
    this.discard(path)
    cpSync(source, join(this.root, path), { recursive: true, dereference: !keepsLink, verbatimSymlinks: keepsLink })
    this.brought.add(path)
  }
}

function staysInside(root: string, link: string): boolean {
  const target = readlinkSync(join(root, link))
  return !isAbsolute(target) && !leavesRepository(posix.join(posix.dirname(link), target))
}
