import { join } from 'node:path'
import type { OpenConfig } from '../config/open.js'
import { implicitInputsIn } from '../files/manifests.js'
import { Survey } from '../files/survey.js'
import { statPath } from '../files/walk.js'
import { Git } from '../git/git.js'
import type { Repository } from '../git/repository.js'
import { inheritedEnvironment, pickVariables } from '../process/environment.js'
import { Redactor } from '../process/redactor.js'
import type { RunSummary } from '../report/events.js'
import { enforceCap } from '../store/cap.js'
import { newRunId, type RunRecord, Runs, recordSize, runStartTime } from '../store/runs.js'
import { Store } from '../store/store.js'
import { mapValues } from '../support/collections.js'
import { digestText } from '../support/digest.js'
import { readRecord, userCacheDirectory, writeRecord } from '../support/disk.js'
import { Journal } from './journal.js'
import type { Session } from './session.js'

// A replay does not mark results as used, so now and then a whole run must, or they would be evicted first.
const LONGEST_STREAK = 3_600_000

/** A run in which every command was a hit with its outputs in place, and all that made it so. */
interface QuietRun {
  config: string
  repository: Pick<Repository, 'root' | 'gitDirectory' | 'commonDirectory'>
  /** The patterns of the variables in any key. */
  variables: string[]
  circumstances: string
  rules: string
  sightings: [key: string, id: string][]
  results: [key: string, stamp: string][]
  cap: number
  record: RunRecord
}

/**
 * Answers a build that has nothing to do without checking the config or working out a key. A key is a function of the
 * config, the command line, some variables and some files, so if all of those are as in the last such build, so is
 * every key. On any doubt it gives nothing, and the engine runs.
 */
export class Replay {
  readonly #config: OpenConfig
  readonly #path: string
  readonly #digest: string

  constructor(config: OpenConfig, command: string) {
    this.#config = config
    // It is not in the store, since finding the store takes a git process.
    this.#path = join(
      userCacheDirectory(),
      'replays',
      `${digestText(`${config.file}\0${process.cwd()}\0${command}`).slice(0, 24)}.json`,
    )
    this.#digest = digestText(
      `${UNISON_VERSION} ${process.arch} ${process.env.UNISON_CACHE_DIR} ${JSON.stringify(config.source.data)}`,
    )
  }

  async attempt(): Promise<RunSummary | undefined> {
    const id = newRunId()
    const last = readRecord<QuietRun>(this.#path)
    if (last?.config !== this.#digest || Math.abs(Date.now() - runStartTime(last.record.summary.run)) > LONGEST_STREAK)
      return undefined
    const repository = {
      ...last.repository,
      git: new Git(last.repository.root),
      touchedAtStart: this.#config.touchedAtStart,
    }
    const store = new Store(repository)
    if (circumstancesOf(repository.root, last.variables) !== last.circumstances) return undefined
    const survey = new Survey(repository, store.checkoutDirectory, last.rules)
    if (last.results.some(([key, stamp]) => stampOfResult(store, key) !== stamp)) return undefined
    if (!(await survey.provesAll(last.sightings))) return undefined
    const summary = {
      ...last.record.summary,
      run: id,
      startedAt: new Date(runStartTime(id)).toISOString(),
      milliseconds: Date.now() - runStartTime(id),
    }
    this.#record(store, { ...last.record, summary })
    await enforceCap(store, repository, last.cap, id)
    return summary
  }

  /** Keeps a run for replay, if nothing but what is kept with it went into its keys. */
  keep(session: Session, record: RunRecord): void {
    const { project, plan, checkout, store } = session
    const reports = Object.values(record.summary.stages)
    const isQuiet = checkout.epoch === 0 && reports.every(({ status, cached }) => status === 'passed' && cached)
    const isSelfContained =
      project.plugins.all.length === 0 && [...project.stages.values()].every(({ kindName }) => kindName !== 'pipeline')
    const isPlain = plan.stages.every(({ each, definition }) => !each && !definition.tools)
    if (record.summary.status !== 'passed' || !isQuiet || !isSelfContained || !isPlain || plan.needsSnapshot) return
    const { root, gitDirectory, commonDirectory } = project.repository
    const variables = [...new Set(plan.stages.flatMap(({ definition: { env } }) => (Array.isArray(env) ? env : [])))]
    // A replay spends no time on a stage, and must not report this run's.
    const stages = mapValues(record.summary.stages, (report) => ({ ...report, milliseconds: 0 }))
    writeRecord(this.#path, {
      record: { ...record, summary: { ...record.summary, stages } },
      ...{ variables, config: this.#digest, repository: { root, gitDirectory, commonDirectory } },
      circumstances: circumstancesOf(root, variables, checkout.implicitInputs('')),
      rules: project.declaredOutputs().digest,
      sightings: [...checkout.surveyor.sighted],
      results: reports.flatMap(({ keys }) => keys).map((key) => [key, stampOfResult(store, key)]),
      cap: project.settings.limits.cache,
    } satisfies QuietRun)
  }

  #record(store: Store, record: RunRecord): void {
    const { summary } = record
    const runs = new Runs(store)
    const redactor = new Redactor()
    redactor.learn(inheritedEnvironment())
    runs.write(record)
    const journal = new Journal({ redactor, listeners: [], directory: runs.path(summary.run), onError() {} })
    journal.emit({ type: 'run-started', run: summary.run, targets: summary.targets })
    for (const [stage, report] of Object.entries(summary.stages))
      journal.emit({ type: 'stage-finished', stage, report, isGate: false })
    journal.emit({ type: 'run-finished', summary })
    journal.close()
    store.growth += recordSize(summary)
  }
}

const circumstancesOf = (root: string, variables: string[], inRoot = implicitInputsIn(root, '')): string =>
  digestText(JSON.stringify([pickVariables(variables), inRoot]))

/** Its times are left out, since every run that uses a result moves them. */
function stampOfResult(store: Store, key: string): string {
  const stats = statPath(store.results.path(key))
  return `${stats?.ino} ${stats?.birthtimeMs} ${stats?.size}`
}
