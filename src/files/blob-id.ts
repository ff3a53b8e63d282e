import { createHash } from 'node:crypto'

// Files are named as git names blobs, so that a folder and a git tree with the same content give the same key.
export const startBlob = (size: number) => createHash('sha1').update(`blob ${size}\0`)

export const hashBytes = (bytes: Uint8Array): string => startBlob(bytes.length).update(bytes).digest('hex')
