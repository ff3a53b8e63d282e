import { mkdirSync } from 'node:fs'
import { join } from 'node:path'
import { blobOf, type Edits, type FileState, type Listing } from '../files/listing.js'
import { checkedName } from '../files/walk.js'
import { remember } from '../support/collections.js'
import { remove, temporaryName } from '../support/disk.js'
import { type Git, nulSeparated } from './git.js'

export interface FileChange {
  path: string
  before: FileState | null
  after: FileState | null
}

const IDENTITY = {
  GIT_AUTHOR_NAME: 'Unison',
  GIT_AUTHOR_EMAIL: 'unison@localhost',
  GIT_COMMITTER_NAME: 'Unison',
  GIT_COMMITTER_EMAIL: 'unison@localhost',
}

const LISTINGS_KEPT = 8

/** Reads and writes git objects, away from any checkout and any real index. */
export class Objects {
  readonly git: Git
  readonly #scratch: string
  readonly #listings = new Map<string, Promise<Listing>>()

  constructor(git: Git, scratch: string) {
    this.git = git.with(IDENTITY)
    this.#scratch = scratch
  }

  /** With `isTimeless`, the same content always gives the same commit. */
  commit(tree: string, parents: string[], message: string, isTimeless = false): Promise<string> {
    const date = `@${isTimeless ? 946_684_800 : Math.floor(Date.now() / 1000)} +0000`
    const args = ['commit-tree', '--no-gpg-sign', ...parents.flatMap((parent) => ['-p', parent]), tree]
    return this.git.with({ GIT_AUTHOR_DATE: date, GIT_COMMITTER_DATE: date }).text(args, { input: message })
  }

  async keep(ref: string, commit: string): Promise<void> {
    await this.git.run(['update-ref', ref, commit])
  }

  emptyTree(): Promise<string> {
    return this.git.text(['mktree'])
  }

  /** Every file of a tree. The caller must not change it. */
  list(tree: string): Promise<Listing> {
    const [oldest] = this.#listings.keys()
    if (oldest && !this.#listings.has(tree) && this.#listings.size >= LISTINGS_KEPT) this.#listings.delete(oldest)
    return remember(this.#listings, tree, () => this.entries(tree, ['-r']))
  }

  /** What a tree holds directly. */
  async entries(tree: string, flags: string[] = []): Promise<Listing> {
    const listing: Listing = new Map()
    for (const line of await this.git.fields(['ls-tree', ...flags, '-z', tree])) {
      const tab = line.indexOf('\t')
      listing.set(line.slice(tab + 1), line.slice(0, 7) + line.slice(line.indexOf(' ', 7) + 1, tab))
    }
    return listing
  }

  async changes(from: string, to: string): Promise<FileChange[]> {
    if (from === to) return []
    const fields = await this.git.fields([
      'diff-tree',
      '-r',
      '-z',
      '--no-renames',
      '--ignore-submodules=none',
      from,
      to,
    ])
    const changes: FileChange[] = []
    for (let index = 0; index < fields.length; index += 2) {
      const [oldMode, newMode, oldBlob, newBlob] = (fields[index] ?? '').slice(1).split(' ')
      const state = (mode?: string, blob?: string) => (mode === '000000' ? null : `${mode} ${blob}`)
      const path = checkedName(this.git.directory, fields[index + 1] ?? '')
      changes.push({ path, before: state(oldMode, oldBlob), after: state(newMode, newBlob) })
    }
    return changes
  }

  /** The tree that results from the edits. Their blobs must be in the repository. */
  async edit(tree: string, edits: Edits): Promise<string> {
    if (edits.size === 0) return tree
    const absent = `0 ${'0'.repeat(tree.length)}`
    // Deletions go first, so that a file can take the place of a folder.
    const lines = [...edits].sort(([, a], [, b]) => Number(a !== null) - Number(b !== null))
    return this.withIndex(async (git) => {
      await git.run(['read-tree', tree])
      const input = nulSeparated(lines.map(([path, state]) => `${state ?? absent}\t${path}`))
      await git.run(['update-index', '--replace', '-z', '--index-info'], { input })
      return git.text(['write-tree'])
    })
  }

  async withIndex<Value>(work: (git: Git, index: string) => Promise<Value>): Promise<Value> {
    mkdirSync(this.#scratch, { recursive: true })
    const index = temporaryName(join(this.#scratch, 'index'))
    try {
      return await work(this.git.with({ GIT_INDEX_FILE: index }), index)
    } finally {
      remove(index)
    }
  }

  async read(states: FileState[]): Promise<Buffer[]> {
    if (states.length === 0) return []
    const { stdout } = await this.git.run(['cat-file', '--batch'], { input: `${states.map(blobOf).join('\n')}\n` })
    let offset = 0
    return states.map(() => {
      const start = stdout.indexOf('\n', offset) + 1
      const header = stdout.toString('latin1', offset, start - 1)
      const size = Number(header.split(' ')[2])
      if (Number.isNaN(size)) throw new Error(`git cannot read the blob ${header}`)
      offset = start + size + 1
      return stdout.subarray(start, start + size)
    })
  }

  /** Stores content as `git add` would for a file at `path`, line ends and filters included. */
  write(content: string | Uint8Array, path?: string): Promise<string> {
    return this.git.text(['hash-object', '-w', '--stdin', ...(path ? [`--path=${path}`] : [])], { input: content })
  }

  /** The blob ids of files on disk. */
  async hashFiles(paths: string[], flags: string[] = []): Promise<string[]> {
    if (paths.length === 0) return []
    const quoted = paths.map((path) => `"${path.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"\n`)
    return (await this.git.text(['hash-object', ...flags, '--stdin-paths'], { input: quoted.join('') })).split('\n')
  }
}

export const afterStates = (changes: FileChange[]): Edits => new Map(changes.map(({ path, after }) => [path, after]))
export const beforeStates = (changes: FileChange[]): Edits => new Map(changes.map(({ path, before }) => [path, before]))
