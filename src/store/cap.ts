import { appendFileSync, readFileSync } from 'node:fs'
import type { Repository } from '../git/repository.js'
import { sum } from '../support/collections.js'
import { withParent } from '../support/disk.js'
import { unlessMissing } from '../support/errors.js'
import type { Store } from './store.js'

const MOST_SIZE_LINES = 1000

/** Keeps a running total, so that the store is measured only when it may be over the cap. */
export async function enforceCap(store: Store, repository: Repository, cap: number, endingRun: string): Promise<void> {
  const lines = (unlessMissing(() => readFileSync(store.sizeFile, 'utf8')) ?? '').split('\n')
  const isSurelyUnder = sum(lines.map(Number)) + store.growth <= cap && lines.length < MOST_SIZE_LINES
  if (isSurelyUnder) withParent(store.sizeFile, () => appendFileSync(store.sizeFile, `${store.growth}\n`))
  else await (await import('./prune.js')).pruneIfFree(store, repository, { bytes: cap, endingRun })
}
