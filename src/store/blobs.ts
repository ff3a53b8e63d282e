import { constants, copyFileSync, existsSync, readFileSync, renameSync } from 'node:fs'
import { join } from 'node:path'
import { hashBytes, hashFile } from '../files/blob-id.js'
import { remove, temporaryName, withParent, writeAtomically } from '../support/disk.js'
import { unlessMissing } from '../support/errors.js'

/** Content by its git blob id. Writes are atomic, and reads are verified. */
export class Blobs {
  readonly directory: string
  readonly #onGrowth: (bytes: number) => void

  constructor(directory: string, onGrowth: (bytes: number) => void) {
    this.directory = directory
    this.#onGrowth = onGrowth
  }

  path(id: string): string {
    return `${this.directory}/${id.slice(0, 2)}/${id.slice(2)}`
  }

  has(id: string): boolean {
    return existsSync(this.path(id))
  }

  /** Always writes, which also mends a damaged copy. */
  put(content: string | Uint8Array): string {
    const bytes = typeof content === 'string' ? Buffer.from(content) : content
    const id = hashBytes(bytes)
    writeAtomically(this.path(id), bytes)
    this.#onGrowth(bytes.length)
    return id
  }

  /** Hashes the copy, not the original, so that the id is right even if the original is being written. */
  putFile(source: string, inspect?: (bytes: Buffer) => void): string {
    const copy = temporaryName(join(this.directory, 'incoming', 'blob'))
    try {
      withParent(copy, () => copyFileSync(source, copy, constants.COPYFILE_FICLONE))
      const id = hashFile(copy, (bytes) => {
        this.#onGrowth(bytes.length)
        inspect?.(bytes)
      })
      withParent(this.path(id), () => renameSync(copy, this.path(id)))
      return id
    } catch (error) {
      remove(copy)
      throw error
    }
  }

  /** False if the blob is missing or damaged. */
  isIntact(id: string): boolean {
    return unlessMissing(() => hashFile(this.path(id))) === id
  }

  read(id: string): Buffer | undefined {
    const bytes = unlessMissing(() => readFileSync(this.path(id)))
    return bytes && hashBytes(bytes) === id ? bytes : undefined
  }
}
