import { closeSync, fstatSync, openSync, statSync, unlinkSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { once } from '../support/collections.js'
import { withParent } from '../support/disk.js'
import { unlessMissing } from '../support/errors.js'

// These are kernel locks: they die with their holder, so none is ever stale.

const loadLocks = once(() => import('fs-native-extensions'))

export type Release = () => void

export async function tryToLock(path: string): Promise<Release | undefined> {
  const { tryLock } = await loadLocks()
  for (;;) {
    const descriptor = withParent(path, () => openSync(path, 'a'))
    const isLocked = tryLock(descriptor)
    // The last holder removes the file. A lock on a removed file excludes nobody, so check that it is still there.
    if (isLocked && statSync(path, { throwIfNoEntry: false })?.ino === fstatSync(descriptor).ino) {
      return () => {
        unlessMissing(() => unlinkSync(path))
        closeSync(descriptor)
      }
    }
    closeSync(descriptor)
    if (!isLocked) return undefined
  }
}

export interface WaitOptions {
  signal?: AbortSignal
  onWait?(): void
}

export async function lock(path: string, options: WaitOptions = {}): Promise<Release> {
  let release = await tryToLock(path)
  if (!release) options.onWait?.()
  for (let pause = 2; !release; pause = Math.min(pause * 2, 50)) {
    await sleep(pause)
    options.signal?.throwIfAborted()
    release = await tryToLock(path)
  }
  return release
}

export async function withLock<Value>(path: string, work: () => Promise<Value>, options?: WaitOptions): Promise<Value> {
  const release = await lock(path, options)
  try {
    return await work()
  } finally {
    release()
  }
}

/** Looks without creating or changing anything. */
export async function isLocked(path: string): Promise<boolean> {
  const descriptor = unlessMissing(() => openSync(path, 'r'))
  if (descriptor === undefined) return false
  const { tryLock } = await loadLocks()
  const isFree = tryLock(descriptor, { shared: true })
  closeSync(descriptor)
  return !isFree
}
