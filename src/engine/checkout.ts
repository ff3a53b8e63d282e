import { cpSync, existsSync, lstatSync, readFileSync, renameSync } from 'node:fs'
import { join, posix } from 'node:path'
import { parseEnv } from 'node:util'
import type { Hasher } from '../files/hasher.js'
import { blobOf } from '../files/listing.js'
import { isImplicitInputName } from '../files/manifests.js'
import { addFile, type Scan, statPath } from '../files/walk.js'
import { Git } from '../git/git.js'
import { once, remember, unique } from '../support/collections.js'
import { namesIn, remove, withParent } from '../support/disk.js'
import { codeOf } from '../support/errors.js'
import type { Session } from './session.js'

/** A folder that commands run in: the checkout, or a worktree. */
export interface Site {
  root: string
  hasher: Hasher
  /** Sorted. */
  tracked(): Promise<string[]>
  /** Takes a file or a folder out of the way. */
  discard(path: string): void
}

/** The user's checkout, as commands see it. */
export class Checkout implements Site {
  readonly root: string
  readonly #session: Session
  #visible: Promise<Scan> | undefined
  readonly #implicit = new Map<string, string[]>()
  /** Moves whenever files may have changed. What was looked up before is then looked up again. */
  epoch = 0

  constructor(session: Session) {
    this.#session = session
    this.root = session.project.repository.root
  }

  get hasher(): Hasher {
    return this.#session.memory.hasher
  }

  readonly tracked = once(async () => (await this.#session.project.repository.git.fields(['ls-files', '-z'])).sort())

  forget(): void {
    this.epoch++
    this.#visible = undefined
    this.#implicit.clear()
  }

  /** Every file that git does not ignore, less the products of all stages. The caller must not change it. */
  visible(): Promise<Scan> {
    this.#visible ??= this.#scanVisible()
    return this.#visible
  }

  /** The manifests, lockfiles and .env files in a folder. */
  implicitInputs(folder: string): string[] {
    return remember(this.#implicit, folder, () =>
      namesIn(join(this.root, folder))
        .filter(isImplicitInputName)
        .map((name) => posix.join(folder, name)),
    )
  }

  /** Commands load .env files themselves, and may print what is in them. */
  learnSecrets(folder: string): void {
    for (const path of unique(['', folder]).flatMap((each) => this.implicitInputs(each))) {
      const file = join(this.root, path)
      const isEnvFile = /(^|\/)\.env(?!.*\.(example|sample|template)$)[^/]*$/.test(path)
      if (isEnvFile && existsSync(file) && !statPath(file)?.isDirectory()) {
        this.#session.redactor.learn(parseEnv(readFileSync(file, 'utf8')) as Record<string, string>)
      }
    }
  }

  /** Deletes only what the store can bring back. Anything else may be the user's, and is moved aside. */
  discard(path: string): void {
    const { store, runs, id } = this.#session
    const file = join(this.root, path)
    const stats = lstatSync(file)
    const state =
      stats.isFile() || stats.isSymbolicLink() ? this.hasher.listing(new Map([[path, stats]])).get(path) : undefined
    const isEmptyFolder = stats.isDirectory() && namesIn(file).length === 0
    if (isEmptyFolder || (state && store.blobs.has(blobOf(state)))) return remove(file)
    const shelter = runs.path(id, 'displaced')
    move(
      file,
      statPath(join(shelter, path)) ? `${join(shelter, path)}.${this.#session.nextNumber()}` : join(shelter, path),
    )
    store.growth += stats.size
    this.#session.notice(`Files among the declared outputs that no cached build made were moved to ${shelter}`)
  }

  async #scanVisible(): Promise<Scan> {
    const [scan, tracked] = await Promise.all([scanRepository(this.root, '', new Map()), this.tracked()])
    const isProduct = this.#session.trees.exclusion(tracked)
    for (const path of scan.keys()) if (isProduct(path)) scan.delete(path)
    return scan
  }
}

/** Adds the files that git does not ignore in a repository, and in the submodules and repositories inside it. */
async function scanRepository(root: string, prefix: string, scan: Scan): Promise<Scan> {
  for (const name of await new Git(join(root, prefix)).fields([
    'ls-files',
    '-z',
    '--cached',
    '--others',
    '--exclude-standard',
  ])) {
    const path = prefix + name.replace(/\/$/, '')
    addFile(scan, root, path)
    if (!scan.has(path) && existsSync(join(root, path, '.git'))) await scanRepository(root, `${path}/`, scan)
  }
  return scan
}

function move(from: string, to: string): void {
  try {
    withParent(to, () => renameSync(from, to))
  } catch (error) {
    if (codeOf(error) !== 'EXDEV') throw error
    cpSync(from, to, { recursive: true, verbatimSymlinks: true })
    remove(from)
  }
}
