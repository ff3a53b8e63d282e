import { createHash } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { linesOf, readIfThere, remove, writeFiles, writeLinks } from '../support/files.js'
import { Place } from '../support/place.js'
import { COMMAND_LOG, checkOutputs } from './build-command.js'
import { sourceText } from './layout.js'
import { manifestFiles, workspaceLinks } from './manifests.js'
import { originOf } from './origin.js'

const digest = (content) => createHash('sha256').update(content).digest('hex')

// A kept repository is reused only if this generator would make the same one.
const LAYOUT_STAMP = digest(readFileSync(new URL('layout.js', import.meta.url)))

/** One tool's copy of a generated repository. */
export class Copy extends Place {
  #layoutDirectory
  #writtenAt = 0

  constructor(layoutDirectory, layout, tool, jobs) {
    const directory = join(layoutDirectory, tool.name)
    super(directory, tool.variables?.({ directory, jobs }))
    this.#layoutDirectory = layoutDirectory
    this.layout = layout
    this.tool = tool
    this.jobs = jobs
  }

  async open() {
    const files = manifestFiles(this.layout, this.tool, this.jobs)
    const stamp = digest(JSON.stringify([LAYOUT_STAMP, files]))
    if (readIfThere(join(this.directory, 'stamp')) !== stamp) {
      remove(this.directory)
      await this.#generate(files)
      writeFiles(this.directory, { stamp })
    }
    // A kept repository may have been made from another checkout of Unison, or left in the middle of a case.
    writeLinks(this.root, this.tool.links ?? {})
    this.restoreLeaf()
  }

  /** A new repository in the same HOME, where compiled code stays cached as it does for a user. */
  async renew() {
    remove(this.root)
    remove(join(this.home, '.cache/unison/worktrees'))
    await this.#generate(manifestFiles(this.layout, this.tool, this.jobs))
    writeLinks(this.root, this.tool.links)
  }

  async #generate(files) {
    const origin = await originOf(this.#layoutDirectory, this.layout, LAYOUT_STAMP)
    this.create()
    await this.git('clone', '--quiet', origin, '.')
    await this.git('remote', 'remove', 'origin')
    await this.commit(files)
    writeFiles(this.root, this.layout.uncommitted)
    writeLinks(this.root, workspaceLinks(this.layout))
    this.#writtenAt = Date.now()
  }

  /** Git reads a file again for as long as it is as new as the index, which is so only just after it was written. */
  async age() {
    await sleep(Math.max(this.#writtenAt + 1100 - Date.now(), 0))
    await this.git('status', '--short')
  }

  /** Builds by any means that leave the cache as a real build would. */
  async prime() {
    await this.run(this.tool.command(this.jobs), this.tool.primingVariables?.(this))
    this.checkOutputs()
  }

  /** Times a build, and checks that it ran exactly as many commands as it had to. */
  async build(commands, command = this.tool.command(this.jobs)) {
    const log = join(this.directory, COMMAND_LOG)
    remove(log)
    const milliseconds = await this.time(command)
    const ran = linesOf(log).length
    if (ran !== commands) throw new Error(`It ran ${ran} commands, where ${commands} were due.`)
    return milliseconds
  }

  checkOutputs() {
    checkOutputs(this.root, this.layout.packages)
  }

  removeOutputs() {
    for (const { directory } of this.layout.packages) remove(join(this.root, directory, 'dist'))
  }

  async removeCache() {
    for (const path of this.tool.caches?.(this.layout) ?? []) remove(join(this.root, path))
    await this.tool.clearCache?.(this)
  }

  get #leafFile() {
    const { directory, sources } = this.layout.leaf
    return `${directory}/${sources[0]}`
  }

  /** The content is new each time, or a cache would have it. */
  editLeaf() {
    writeFiles(this.root, { [this.#leafFile]: sourceText(`${Math.random()}`, this.layout.bytes) })
    this.#writtenAt = Date.now()
  }

  restoreLeaf() {
    const original = sourceText(this.#leafFile, this.layout.bytes)
    if (readIfThere(join(this.root, this.#leafFile)) === original) return
    writeFiles(this.root, { [this.#leafFile]: original })
    this.#writtenAt = Date.now()
  }
}
