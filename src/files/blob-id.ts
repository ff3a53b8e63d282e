import { createHash, hash } from 'node:crypto'
import { closeSync, fstatSync, openSync, readSync } from 'node:fs'

// Files are named as git names blobs, so that a folder and a git tree with the same content give the same key.
const headerFor = (size: number) => `blob ${size}\0`

export const hashBytes = (bytes: Uint8Array): string =>
  hash('sha1', Buffer.concat([Buffer.from(headerFor(bytes.length)), bytes]))

const chunk = Buffer.allocUnsafe(1 << 20)

/** Hashes a file in constant memory, showing each chunk to `inspect` on the way. */
export function hashFile(path: string, inspect?: (bytes: Buffer) => void): string {
  const descriptor = openSync(path, 'r')
  const readFrom = (start: number) => {
    const end = start + readSync(descriptor, chunk, start, chunk.length - start, null)
    if (end > start) inspect?.(chunk.subarray(start, end))
    return chunk.subarray(0, end)
  }
  try {
    const { size } = fstatSync(descriptor)
    const headerLength = chunk.write(headerFor(size))
    const first = readFrom(headerLength)
    // A hash object lives outside the heap until it is collected, so the many small files do without one.
    if (first.length === headerLength + size) return hash('sha1', first)
    const running = createHash('sha1').update(first)
    for (let bytes = readFrom(0); bytes.length > 0; bytes = readFrom(0)) running.update(bytes)
    return running.digest('hex')
  } finally {
    closeSync(descriptor)
  }
}
