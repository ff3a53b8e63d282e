import { Objects } from '../git/objects.js'
import { openRepository, type Repository } from '../git/repository.js'
import { Runs } from './runs.js'
import { Store } from './store.js'

/** What a repository has stored, for commands that look at past runs. It needs no config. */
export interface Archive {
  repository: Repository
  store: Store
  runs: Runs
  objects: Objects
}

export async function openArchive(directory: string): Promise<Archive> {
  const repository = await openRepository(directory)
  const store = new Store(repository)
  return { repository, store, runs: new Runs(store), objects: new Objects(repository.git, store.scratchDirectory) }
}
