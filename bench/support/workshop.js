import { mkdirSync, mkdtempSync, realpathSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { Copy } from '../repository/copy.js'
import { remove } from './files.js'
import { endRunningCommands } from './place.js'

/** What all cases share: the options, the folder of generated repositories, and the list of what failed. */
export class Workshop {
  failures = []
  #copies = new Set()
  #closing

  constructor(options) {
    this.options = options
    if (options.keep) mkdirSync(options.keep, { recursive: true })
    this.directory = realpathSync(options.keep ?? mkdtempSync(join(tmpdir(), 'unison-bench-')))
  }

  /** The tool's own copy of a repository. Its daemon, if it has one, lives until `release`. */
  async open(layout, tool) {
    this.progress(`${layout.name}: setting up ${tool.name}`)
    const copy = new Copy(join(this.directory, layout.name), layout, tool, this.options.jobs)
    await copy.open()
    this.#copies.add(copy)
    return copy
  }

  async release() {
    for (const copy of this.#copies) {
      await copy.tool.stop?.(copy).catch((error) => this.fail(`Stopping ${copy.tool.title}`, error))
      this.#copies.delete(copy)
    }
  }

  progress(message) {
    console.error(`[${Math.round(process.uptime())} s] ${message}`)
  }

  fail(what, error) {
    this.progress(`${what} failed: ${error.message}`)
    this.failures.push(`${what}:\n\n\`\`\`\n${error.message.replaceAll(this.directory, '…')}\n\`\`\``)
  }

  close() {
    this.#closing ??= this.#close()
    return this.#closing
  }

  async #close() {
    await endRunningCommands()
    await this.release()
    if (!this.options.keep) remove(this.directory)
  }
}
