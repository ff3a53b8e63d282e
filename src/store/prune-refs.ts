import { remove } from '../support/disk.js'
import type { Archive } from './archive.js'
import { runStartTime } from './runs.js'

/** Deletes the refs and records of ended runs that started before a time. Nothing else ever deletes a ref. */
export async function pruneRefs({ repository, runs }: Archive, before: number): Promise<number> {
  const refs = (await repository.git.text(['for-each-ref', '--format=%(refname)', 'refs/unison/']))
    .split('\n')
    .filter(Boolean)
  const keptRuns = new Set<string>()
  const keptSnapshots = new Set<string>()
  let hasLiveRun = false
  for (const id of runs.ids()) {
    const isAlive = await runs.isAlive(id)
    hasLiveRun ||= isAlive
    if (!isAlive && runStartTime(id) < before) remove(runs.path(id))
    else {
      keptRuns.add(id)
      keptSnapshots.add((await runs.read(id))?.snapshot?.commit ?? '')
    }
  }
  const isDoomed = (ref: string) => {
    const [, , sort, name = ''] = ref.split('/')
    // A live run may not have recorded its snapshot yet.
    if (sort === 'snapshots') return !hasLiveRun && !keptSnapshots.has(name)
    return sort === 'runs' && !keptRuns.has(name) && runStartTime(name) < before
  }
  const doomed = refs.filter(isDoomed)
  await repository.git.run(['update-ref', '--stdin'], { input: doomed.map((ref) => `delete ${ref}\n`).join('') })
  return doomed.length
}
