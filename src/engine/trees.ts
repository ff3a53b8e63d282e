import { type GlobSet, globSet } from '../files/globs.js'
import {
  blobOf,
  type Edits,
  filterListing,
  isLink,
  isSafePath,
  isSubmodule,
  type KeyedFiles,
  keyedFiles,
  type Listing,
  MODES,
  modeOf,
} from '../files/listing.js'
import { isImplicitInputName } from '../files/manifests.js'
import type { Exclusion } from '../git/capture.js'
import { outlineOf } from '../git/outline.js'
import { findReviewBase } from '../git/review-base.js'
import { withCheckoutTree } from '../git/snapshot.js'
import type { SnapshotRecord } from '../store/runs.js'
import { once, remember } from '../support/collections.js'
import { UserError } from '../support/errors.js'
import type { Diff, TreeTools } from './kind.js'
import { failed, type Production } from './outcome.js'
import type { Session } from './session.js'
import type { Tree } from './tree.js'

/** The snapshot of a run, and the trees that grow from it. */
export class Trees {
  readonly #session: Session
  #snapshot: Tree | undefined
  #isElsewhere = false
  readonly #keys = new Map<string, Promise<KeyedFiles>>()
  readonly #sorted = new WeakMap<Listing, string[]>()
  readonly #implicit = new WeakMap<Listing, Listing>()
  record: SnapshotRecord | undefined

  constructor(session: Session) {
    this.#session = session
  }

  get snapshot(): Tree {
    if (!this.#snapshot) throw new Error('This run has no snapshot')
    return this.#snapshot
  }

  /** True if commands can run on this tree by running in the checkout. */
  isCheckout(tree: Tree | undefined): boolean {
    return tree === undefined || (this.#session.options.at === undefined && tree.id === this.snapshot.id)
  }

  readonly exclusion: Exclusion = (tracked) => this.#session.project.declaredOutputs().productTest(tracked)

  async takeSnapshot(): Promise<void> {
    const { options, objects } = this.#session
    this.record = options.at === undefined ? await this.#ofCheckout() : await this.#ofName(options.at)
    this.#snapshot = { id: this.record.tree, commit: this.record.commit, changes: [] }
    if (!options.isDryRun) await objects.keep(`refs/unison/snapshots/${this.record.commit}`, this.record.commit)
  }

  /** The checkout as it is now, as a git tree. */
  checkoutTree(): Promise<string> {
    const { project, objects } = this.#session
    return withCheckoutTree({ repository: project.repository, objects, exclusion: this.exclusion }, (tree) => tree)
  }

  async #ofCheckout(): Promise<SnapshotRecord> {
    const { objects } = this.#session
    const [tree, head] = await Promise.all([this.checkoutTree(), objects.git.resolve('HEAD')])
    return { tree, head, commit: await objects.commit(tree, head ? [head] : [], 'Snapshot of the checkout', true) }
  }

  async #ofName(name: string): Promise<SnapshotRecord> {
    const { objects, runs, project } = this.#session
    const commit = await objects.git.resolve(`${name}^{commit}`)
    if (commit) {
      this.#isElsewhere = commit !== (await objects.git.resolve('HEAD'))
      return { commit, head: commit, tree: (await objects.git.resolve(`${commit}^{tree}`)) as string }
    }
    if (!runs.ids().some((id) => id.startsWith(name) || id.endsWith(name))) {
      throw new UserError(`--at: "${name}" is neither a commit nor a run.`, 'unison runs')
    }
    const { snapshot, summary } = await runs.find(name, project.repository.root)
    if (!snapshot) throw new UserError(`--at: the run ${summary.run} had no agent stage, so it took no snapshot.`)
    this.#isElsewhere = snapshot.head !== (await objects.git.resolve('HEAD'))
    return snapshot
  }

  /** What stands for a tree in a key: all of it or what `inputs` names, less the files that configure Unison. */
  async keyOf(tree: string, inputs?: GlobSet): Promise<KeyedFiles> {
    const { objects, project } = this.#session
    if (inputs) return keyedFiles(await this.visibleFiles(tree, inputs))
    return remember(this.#keys, tree, async () => keyedFiles(await outlineOf(objects, tree, [...project.ownFiles])))
  }

  /** What an agent can read in a tree: all of it or what `inputs` names, less the files that configure Unison. */
  async visibleFiles(tree: string, inputs?: GlobSet): Promise<Listing> {
    const { objects, project } = this.#session
    const isNamed = (path: string, state: string) => !inputs || isSubmodule(state) || inputs.matches(path)
    return filterListing(await objects.list(tree), (path, state) => !project.ownFiles.has(path) && isNamed(path, state))
  }

  sortedPaths(tree: string): Promise<string[]> {
    return this.#derived(tree, this.#sorted, (files) => [...files.keys()].sort())
  }

  /** The manifests, lockfiles and .env files in all folders of a tree. */
  implicitFiles(tree: string): Promise<Listing> {
    return this.#derived(tree, this.#implicit, (files) =>
      filterListing(files, (path) => isImplicitInputName(path.slice(path.lastIndexOf('/') + 1))),
    )
  }

  /** What is worked out from a listing lasts as long as the listing does. */
  async #derived<Value>(
    tree: string,
    known: WeakMap<Listing, Value>,
    derive: (files: Listing) => Value,
  ): Promise<Value> {
    const files = await this.#session.objects.list(tree)
    if (!known.has(files)) known.set(files, derive(files))
    return known.get(files) as Value
  }

  /** A commit on `parent` that holds the git tree `id`. */
  async grow(parent: Tree, id: string, message: string): Promise<Tree> {
    if (id === parent.id) return parent
    return { id, commit: await this.#session.objects.commit(id, [parent.commit], message), changes: parent.changes }
  }

  /** The tree with the sources that commands rewrote on it. */
  async withRegenerated(tree: Tree, productions: Production[]): Promise<Tree> {
    const { objects } = this.#session
    const raw: Edits = new Map(productions.flatMap(({ edits }) => [...edits]))
    if (raw.size === 0) return tree
    const files = await objects.list(tree.id)
    const ignored = await objects.git.ignored([...raw.keys()].filter((path) => !files.has(path)))
    const edits: Edits = new Map()
    for (const [path, state] of raw) {
      if (ignored.has(path)) continue
      edits.set(path, state && (await this.#imported(path, state)))
    }
    return this.grow(tree, await objects.edit(tree.id, edits), 'Files that commands regenerated')
  }

  /** Brings a stored file into git, with the line ends and filters that its path calls for. */
  async #imported(path: string, state: string): Promise<string> {
    const content = this.#session.store.blobs.read(blobOf(state))
    if (!content) throw failed(`The cached copy of ${path} is gone. Build again to make it anew.`)
    return `${modeOf(state)} ${await this.#session.objects.write(content, isLink(state) ? undefined : path)}`
  }

  async diff(from: string, to: string): Promise<Diff> {
    const { objects, project } = this.#session
    const own = [...project.ownFiles].filter(isSafePath).map((path) => `:(top,exclude,literal)${path}`)
    const flags = [
      '-r',
      '--patch',
      '--find-renames',
      '--full-index',
      '--no-ext-diff',
      '--no-textconv',
      '--ignore-submodules=none',
    ]
    const [changes, patch] = await Promise.all([
      objects.changes(from, to),
      objects.git.run(['diff-tree', ...flags, from, to, '--', ...own]),
    ])
    return {
      files: changes.filter(({ path }) => !project.ownFiles.has(path)),
      leftOut: changes.map(({ path }) => path).filter((path) => project.ownFiles.has(path)),
      patches: patch.stdout
        .toString()
        .split(/(?<=\n)(?=diff --git )/)
        .filter(Boolean),
    }
  }

  readonly tools = once((): TreeTools => {
    const { objects, project, options } = this.#session
    return {
      branchBase: once(async () => {
        const query = { head: this.record?.head, asked: options.base, isElsewhere: this.#isElsewhere }
        const { commit, label } = await findReviewBase(objects.git, query)
        return { id: commit ?? (await objects.emptyTree()), label }
      }),
      diff: (from, to) => this.diff(from, to),
      changedPaths: async (from, to) => (await objects.changes(from, to)).map(({ path }) => path),
      read: (tree, paths) => this.#read(tree, paths),
      write: (tree, files) => this.#write(tree, files),
      isOwnFile: (path) => project.ownFiles.has(path),
      matches: (globs, path) => globSet(globs).matches(path),
      agentFolder: project.unit.directory,
    }
  })

  async #read(tree: Tree, paths: string[]): Promise<(string | undefined)[]> {
    if (paths.length === 0) return []
    const { objects } = this.#session
    const files = await objects.list(tree.id)
    const states = paths
      .map((path) => files.get(path))
      .map((state) => (state && !isSubmodule(state) ? state : undefined))
    const contents = await objects.read(states.filter((state) => state !== undefined))
    return states.map((state) => state && contents.shift()?.toString())
  }

  async #write(tree: Tree, contents: Record<string, string>): Promise<Tree> {
    const { objects, project } = this.#session
    const files = await objects.list(tree.id)
    const edits: Edits = new Map()
    for (const [path, content] of Object.entries(contents)) {
      const isFolder = [...files.keys()].some((other) => other.startsWith(`${path}/`))
      if (!isSafePath(path) || isFolder || project.ownFiles.has(path))
        throw failed(`Cannot save to "${path}": it is a folder, or is reserved.`)
      const mode = files.get(path)?.startsWith(MODES.executable) ? MODES.executable : MODES.file
      edits.set(path, `${mode} ${await objects.write(content, path)}`)
    }
    return this.grow(tree, await objects.edit(tree.id, edits), `Write ${Object.keys(contents).join(', ')}`)
  }
}
