import { readlinkSync, realpathSync } from 'node:fs'
import { join, posix, relative } from 'node:path'
import { ancestorsOf, escapeGlob, type GlobSet, globSet } from '../files/globs.js'
import { applyEdits, blobOf, filterListing, isLink, isSubmodule, type Listing } from '../files/listing.js'
import { isImplicitInputName } from '../files/manifests.js'
import { addFile, type Scan, statPath, walk } from '../files/walk.js'
import { leavesRepository } from '../graph/template.js'
import { unique } from '../support/collections.js'
import { unlessMissing } from '../support/errors.js'
import type { OwnOutputs } from './command-outputs.js'
import type { Production } from './outcome.js'
import type { Session } from './session.js'
import type { Tree } from './tree.js'

/** The inputs of a command on a tree. */
export interface TreeInputs {
  files: Listing
  /** The ignored files among them. They come from the checkout. */
  extras: Listing
}

/** Finds the files that a command reads. A checkout and a tree with the same content give the same listing. */
export class CommandInputs {
  readonly #session: Session
  /** Undefined stands for every file that git does not ignore. */
  readonly #globs: GlobSet | undefined
  readonly #folders: string[]
  readonly #outputs: OwnOutputs

  constructor(session: Session, globs: string[] | undefined, cwd: string, outputs: OwnOutputs) {
    this.#session = session
    this.#globs = globs && globSet(globs)
    this.#folders = unique(['', cwd])
    this.#outputs = outputs
  }

  async inCheckout(): Promise<Scan> {
    const { checkout } = this.#session
    const { root } = checkout
    const scan = this.#globs ? walk(root, this.#globs) : new Map(await checkout.visible())
    for (const path of this.#implicitPaths()) addFile(scan, root, path)
    await this.#followLinks(scan, {
      targets: async (found) =>
        [...found].filter(([, stats]) => stats.isSymbolicLink()).map(([path]) => [path, linkText(root, path)]),
      select: async (target) =>
        leavesRepository(target) ? outsideFile(root, target) : walk(root, globSet([escapeGlob(target)])),
    })
    const own = [...scan.keys()].filter((path) => this.#outputs.matches(path))
    const isProduct = own.length > 0 ? this.#outputs.productTest(await checkout.tracked()) : undefined
    // A source that the command rewrites is an input only if `inputs` says so.
    for (const path of own) if (!this.#globs?.matches(path) || isProduct?.(path)) scan.delete(path)
    return scan
  }

  async onTree(tree: Tree, upstream: Production[], copied: string[]): Promise<TreeInputs> {
    const { checkout } = this.#session
    const sources = await sourcesOn(this.#session, tree, upstream)
    const all: Listing = new Map([...sources, ...upstream.flatMap(({ products }) => [...products])])
    const extras: Listing = new Map()
    const select = async (globs: GlobSet) => {
      for (const [path, state] of await this.#ignoredFiles(walk(checkout.root, globs), sources)) extras.set(path, state)
      return filterListing(new Map([...all, ...extras]), reachedBy(globs))
    }
    const files = this.#globs ? await select(this.#globs) : new Map(sources)
    for (const [path, state] of await this.#implicitOn(all, copied)) files.set(path, state)
    await this.#followLinks(files, {
      targets: (found) => this.#linkTargetsOn(found, tree),
      select: async (target) =>
        leavesRepository(target)
          ? checkout.hasher.listing(outsideFile(checkout.root, target))
          : select(globSet([escapeGlob(target)])),
    })
    const isKept = (path: string) => !this.#outputs.matches(path) || (sources.has(path) && this.#globs?.matches(path))
    return { files: filterListing(files, (path) => Boolean(isKept(path))), extras }
  }

  /** True if the checkout's files, as the command found them, were not those of the snapshot. */
  async differFromSnapshot(found: Listing): Promise<boolean> {
    const { objects, trees, project, checkout } = this.#session
    const files = await objects.list(trees.snapshot.id)
    const isInput = this.#globs ? reachedBy(this.#globs) : () => true
    const isMissing = (path: string, state: string) =>
      !found.has(path) && !isSubmodule(state) && !this.#outputs.matches(path) && isInput(path, state)
    // A file that is on disk but was not found lies in a tool's folder, which wildcards pass over.
    for (const [path, state] of files) if (isMissing(path, state) && !statPath(join(checkout.root, path))) return true
    const strangers = [...found.keys()].filter(
      (path) => !files.has(path) && isInsideTree(path, files) && !project.declaredOutputs().matches(path),
    )
    if ((await objects.git.ignored(strangers)).size < strangers.length) return true
    // Line ends and filters make a file differ from its blob. Git can say whether that is all.
    const unlike = [...found].filter(
      ([path, state]) => files.has(path) && blobOf(files.get(path) as string) !== blobOf(state),
    )
    if (unlike.some(([, state]) => isLink(state))) return true
    const blobs = await objects.hashFiles(unlike.map(([path]) => path)).catch(() => [])
    return unlike.some(([path], index) => blobs[index] !== blobOf(files.get(path) as string))
  }

  #implicitPaths(): string[] {
    return this.#folders.flatMap((folder) => this.#session.checkout.implicitInputs(folder))
  }

  /** An ignored .env counts on a tree only if it is copied there, since only then does the command see it. */
  async #implicitOn(all: Listing, copied: string[]): Promise<Listing> {
    const scan: Scan = new Map()
    for (const path of this.#implicitPaths())
      if (globSet(copied).matches(path)) addFile(scan, this.#session.checkout.root, path)
    const isImplicit = (path: string) => {
      const slash = path.lastIndexOf('/')
      return isImplicitInputName(path.slice(slash + 1)) && this.#folders.includes(path.slice(0, Math.max(slash, 0)))
    }
    return new Map([...(await this.#ignoredFiles(scan, all)), ...filterListing(all, isImplicit)])
  }

  /** A product is never taken from the checkout: it would be the product of other code. */
  async #ignoredFiles(scan: Scan, files: Listing): Promise<Listing> {
    const { objects, project, checkout } = this.#session
    const candidates = [...scan.keys()].filter(
      (path) => !files.has(path) && isInsideTree(path, files) && !project.declaredOutputs().matches(path),
    )
    const ignored = await objects.git.ignored(candidates)
    return checkout.hasher.listing(new Map([...scan].filter(([path]) => ignored.has(path))))
  }

  async #linkTargetsOn(found: Listing, tree: Tree): Promise<[string, string][]> {
    const { trees, store, checkout } = this.#session
    const links = [...found].filter(([, state]) => isLink(state))
    const inTree = await trees.tools().read(
      tree,
      links.map(([path]) => path),
    )
    return links.map(([path, state], index) => [
      path,
      inTree[index] ?? store.blobs.read(blobOf(state))?.toString() ?? linkText(checkout.root, path),
    ])
  }

  /** A command reads what a link points to, so that counts as well as the link. */
  async #followLinks<Entry>(found: Map<string, Entry>, source: LinkSource<Entry>): Promise<void> {
    const { root } = this.#session.checkout
    const followed = new Set<string>()
    for (let fresh = found; fresh.size > 0; ) {
      const links = await source.targets(fresh)
      fresh = new Map()
      for (const [path, text] of links) {
        const target = relative(root, posix.resolve(root, posix.dirname(path), text))
        if (followed.has(target) || target === '') continue
        followed.add(target)
        for (const [other, entry] of await source.select(target)) if (!found.has(other)) fresh.set(other, entry)
      }
      for (const [path, entry] of fresh) found.set(path, entry)
    }
  }
}

interface LinkSource<Entry> {
  targets(found: Map<string, Entry>): Promise<[path: string, text: string][]>
  select(target: string): Promise<Map<string, Entry>>
}

/** A tree's files, with what the commands upstream rewrote in them. */
export async function sourcesOn({ objects }: Session, tree: Tree, upstream: Production[]): Promise<Listing> {
  const files = new Map(await objects.list(tree.id))
  for (const { edits } of upstream) applyEdits(files, edits)
  return files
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

/** False for a path outside the repository, in a submodule, or behind a link. */
const isInsideTree = (path: string, files: Listing) =>
  !leavesRepository(path) && !ancestorsOf(path).some((folder) => files.has(folder))

const linkText = (root: string, path: string) => unlessMissing(() => readlinkSync(join(root, path))) ?? ''

/** Outside the repository only a plain file is followed. A folder there could be any size. */
function outsideFile(root: string, path: string): Scan {
  const scan: Scan = new Map()
  const real = unlessMissing(() => realpathSync(join(root, path)))
  if (real) addFile(scan, root, relative(root, real))
  return scan
}
