import { filterListing, keyedFiles } from '../files/listing.js'
import type { Entry, Manifest } from '../store/results.js'
import type { Runs } from '../store/runs.js'
import { digestData, digestText } from '../support/digest.js'
import { readRecord, writeRecord } from '../support/disk.js'
import { Semaphore } from '../support/semaphore.js'
import { clip, shellWord } from '../support/words.js'
import { type Keyed, keyed } from './cache.js'
import { type Job, keyedValues } from './job.js'
import type { Decision, Question } from './kind.js'
import { halted } from './outcome.js'
import type { Session } from './session.js'
import type { Tree } from './tree.js'

/** A question as `unison approve` needs it, to answer for exactly the content that was shown. */
export interface AskedQuestion extends Question {
  stage: string
  key: Entry['key']
  manifest: Manifest
}

export const askedQuestions = (runs: Runs, run: string): AskedQuestion[] =>
  readRecord<{ questions: AskedQuestion[] }>(runs.path(run, 'questions.json'))?.questions ?? []

/** Questions to a person. An answer is a cached result like any other, keyed by what it is about. */
export class Questions {
  readonly #session: Session
  readonly #asked: AskedQuestion[] = []
  readonly #terminal = new Semaphore(1)

  constructor(session: Session) {
    this.#session = session
  }

  async ask(job: Job, tree: Tree, question: Question): Promise<Decision> {
    const { cache, options, signal } = this.#session
    const work = await this.#key(job, tree, question)
    if (!options.isDryRun) this.#note(work, question)
    const entry = cache.find<Decision>(work)
    if (entry) {
      cache.use(work, entry)
      return entry.result
    }
    const reason = await cache.miss(work)
    const { askPerson } = options
    const decision =
      askPerson &&
      (await this.#terminal.hold(() => askPerson(job.name, this.#session.redactor.knownValues(question), signal)))
    this.#session.checkout.forget()
    signal.throwIfAborted()
    if (!decision) {
      const message = ['A person must answer:', question.text, question.edit && clip(question.edit, 4000)]
        .filter(Boolean)
        .join('\n')
      throw halted('approval', message, `unison approve ${shellWord(job.name)}`)
    }
    cache.put(work, { result: decision, reason, milliseconds: 0, blobs: [] })
    return decision
  }

  /** With `edit`, the content is that text and the changes upstream. Without it, the content is the whole tree. */
  async #key(job: Job, tree: Tree, { text, edit }: Question): Promise<Keyed> {
    const { trees, objects } = this.#session
    const changed = new Set((await objects.changes(trees.snapshot.id, tree.id)).map(({ path }) => path))
    const files = filterListing(await trees.visibleFiles(tree.id), (path) => edit === undefined || changed.has(path))
    const manifest = {
      type: 'approval' as const,
      stage: job.name,
      question: digestText(text),
      'text to edit': edit === undefined ? undefined : digestText(edit),
      'changed paths': edit === undefined ? undefined : digestData([...changed]),
      needs: Object.fromEntries(job.needs.map((need) => [need.stage, need.fingerprint])),
      ...keyedValues(job),
    }
    return keyed(job, '', manifest, keyedFiles(files))
  }

  #note({ job, key, manifest }: Keyed, question: Question): void {
    const { runs, id, redactor } = this.#session
    this.#asked.push({ ...redactor.knownValues(question), stage: job.name, key, manifest })
    writeRecord(runs.path(id, 'questions.json'), { questions: this.#asked })
  }
}
