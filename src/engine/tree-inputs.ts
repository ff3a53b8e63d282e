import { join, posix } from 'node:path'
import { ancestorsOf, escapeGlob, type GlobSet, globSet, isInToolFolder } from '../files/globs.js'
import { blobOf, type Edits, filterListing, isLink, isSubmodule, type Listing } from '../files/listing.js'
import { isImplicitInputName } from '../files/manifests.js'
import { addFile, type Scan, statPath, walk } from '../files/walk.js'
import { leavesRepository } from '../graph/template.js'
import { startingWith } from '../support/sorted.js'
import {
  followLinks,
  globsOf,
  type InputSpec,
  keepsOwnOutput,
  linkText,
  outsideFile,
  skipsIgnored,
} from './input-selection.js'
import type { Production } from './outcome.js'
import type { Session } from './session.js'
import type { Tree } from './tree.js'

/** What a worktree of a tree would hold for a command. A checkout with the same content gives the same listings. */
export class TreeInputs {
  readonly #session: Session
  readonly #tree: Tree
  readonly #edits: Edits
  readonly #products: Listing
  /** The ignored files among the inputs that were read. They come from the checkout. */
  readonly extras: Listing = new Map()

  constructor(session: Session, tree: Tree, upstream: Production[]) {
    this.#session = session
    this.#tree = tree
    this.#edits = new Map(upstream.flatMap(({ edits }) => [...edits]))
    this.#products = new Map(upstream.flatMap(({ products }) => [...products]))
  }

  /** The tree's own files that the globs reach, with what the commands upstream rewrote in them. */
  async sources(globs: GlobSet): Promise<Listing> {
    const { objects, trees } = this.#session
    const [files, sorted] = await Promise.all([objects.list(this.#tree.id), trees.sortedPaths(this.#tree.id)])
    const isReached = reachedBy(globs)
    const near = globs.includes.flatMap(({ base }) => [...ancestorsOf(base), ...startingWith(sorted, base)])
    const found: Listing = new Map()
    for (const path of [...near, ...this.#edits.keys()]) {
      const state = this.#edits.has(path) ? this.#edits.get(path) : files.get(path)
      if (state && isReached(path, state)) found.set(path, state)
    }
    return found
  }

  /** `copied` is what `worktree.copy` names. */
  async read(spec: InputSpec, copied: string[]): Promise<Listing> {
    const { checkout } = this.#session
    const globs = globsOf(spec)
    const sources = await this.sources(globs)
    const files = new Map([
      ...(await this.#beyondTree(globs, skipsIgnored(spec))),
      ...sources,
      ...(await this.#implicit(spec.folders, copied)),
    ])
    await followLinks(checkout.root, files, {
      targets: (found) => this.#linkTargets(found),
      select: async (target) => {
        if (leavesRepository(target)) return checkout.hasher.listing(outsideFile(checkout.root, target))
        const behind = globSet([escapeGlob(target)])
        return new Map([...(await this.#beyondTree(behind, false)), ...(await this.sources(behind))])
      },
    })
    return filterListing(files, (path) => !spec.outputs?.matches(path) || keepsOwnOutput(spec, path, sources.has(path)))
  }

  /** The products of the commands upstream, and the checkout's ignored files. */
  async #beyondTree(globs: GlobSet, onlyNamed: boolean): Promise<Listing> {
    const { root } = this.#session.checkout
    const named = globs.includes.map(({ base }) => base).filter(globs.matches)
    const scan: Scan = onlyNamed ? new Map() : walk(root, globs)
    if (onlyNamed) for (const path of named) addFile(scan, root, path)
    const ignored = await this.#ignoredAmong(scan)
    for (const [path, state] of ignored) this.extras.set(path, state)
    return new Map([
      ...ignored,
      ...filterListing(this.#products, (path) => (onlyNamed ? named.includes(path) : globs.matches(path))),
    ])
  }

  /** An ignored .env counts on a tree only if it is copied there, since only then does the command see it. */
  async #implicit(folders: string[], copied: string[]): Promise<Listing> {
    const { checkout } = this.#session
    const scan: Scan = new Map()
    for (const path of folders.flatMap((folder) => checkout.implicitInputs(folder)))
      if (globSet(copied).matches(path)) addFile(scan, checkout.root, path)
    const candidates = new Map([
      ...(await this.#session.trees.implicitFiles(this.#tree.id)),
      ...this.#edits,
      ...this.#products,
    ])
    const isImplicit = (path: string) =>
      isImplicitInputName(posix.basename(path)) && folders.includes(path.slice(0, Math.max(path.lastIndexOf('/'), 0)))
    const inTree = [...candidates].filter(
      (entry): entry is [string, string] => entry[1] !== null && isImplicit(entry[0]),
    )
    return new Map([...(await this.#ignoredAmong(scan)), ...inTree])
  }

  /** A product is never taken from the checkout: it would be the product of other code. */
  async #ignoredAmong(scan: Scan): Promise<Listing> {
    const { objects, checkout } = this.#session
    const ignored = await objects.git.ignored(
      strangersTo(this.#session, await objects.list(this.#tree.id), [...scan.keys()]),
    )
    return checkout.hasher.listing(new Map([...scan].filter(([path]) => ignored.has(path))))
  }

  async #linkTargets(found: Listing): Promise<[string, string][]> {
    const { trees, store, checkout } = this.#session
    const links = [...found].filter(([, state]) => isLink(state))
    const inTree = await trees.tools().read(
      this.#tree,
      links.map(([path]) => path),
    )
    return links.map(([path, state], index) => [
      path,
      inTree[index] ?? store.blobs.read(blobOf(state))?.toString() ?? linkText(checkout.root, path),
    ])
  }
}

/** True if the checkout's files, as a command found them, were not those of the snapshot. */
export async function differsFromSnapshot(session: Session, spec: InputSpec, found: Listing): Promise<boolean> {
  const { objects, trees, checkout } = session
  const files = await objects.list(trees.snapshot.id)
  const expected = await new TreeInputs(session, trees.snapshot, []).sources(globsOf(spec))
  const isExcused = (path: string, state: string) =>
    isSubmodule(state) || spec.outputs?.matches(path) || (isInToolFolder(path) && statPath(join(checkout.root, path)))
  for (const [path, state] of expected) if (!found.has(path) && !isExcused(path, state)) return true
  const strangers = strangersTo(session, files, [...found.keys()])
  if ((await objects.git.ignored(strangers)).size < strangers.length) return true
  // Line ends and filters make a file differ from its blob. Git can say whether that is all.
  const unlike = [...found].filter(
    ([path, state]) => files.has(path) && blobOf(files.get(path) as string) !== blobOf(state),
  )
  if (unlike.some(([, state]) => isLink(state))) return true
  const blobs = await objects.hashFiles(unlike.map(([path]) => path)).catch(() => [])
  return unlike.some(([path], index) => blobs[index] !== blobOf(files.get(path) as string))
}

/** The paths that a tree could hold and does not. Those outside, in a submodule, behind a link or among outputs cannot be. */
function strangersTo({ project }: Session, files: Listing, paths: string[]): string[] {
  const couldBeHeld = (path: string) =>
    !leavesRepository(path) &&
    !ancestorsOf(path).some((folder) => files.has(folder)) &&
    !project.declaredOutputs().matches(path)
  return paths.filter((path) => !files.has(path) && couldBeHeld(path))
}

/** A link or a submodule counts if the pattern's files may be behind it. */
function reachedBy(globs: GlobSet): (path: string, state: string) => boolean {
  const above = new Set(globs.includes.flatMap(({ base }) => [...ancestorsOf(base), base]))
  const mayHold = (path: string) =>
    globs.includes.some((glob) => `${path}/`.startsWith(glob.base && `${glob.base}/`) && glob.mayEnter(path))
  return (path, state) =>
    globs.matches(path) ||
    ((isLink(state) || isSubmodule(state)) && above.has(path)) ||
    (isSubmodule(state) && mayHold(path))
}
