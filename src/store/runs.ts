import { join } from 'node:path'
import type { Finding } from '../engine/findings.js'
import type { RunSummary } from '../report/events.js'
import { slug } from '../support/digest.js'
import { namesIn, readRecord, writeRecord } from '../support/disk.js'
import { UserError } from '../support/errors.js'
import { isLocked } from './lock.js'
import type { Store } from './store.js'

export interface SnapshotRecord {
  commit: string
  tree: string
  /** The commit that it stands on. */
  head: string | undefined
}

export interface RunRecord {
  summary: RunSummary
  /** The checkout that it was started in. */
  root: string
  config: string | undefined
  dismissalsFile: string
  params: Record<string, string>
  snapshot: SnapshotRecord | undefined
  findings: Finding[]
}

/** Ids sort by the time of their start, in UTC. */
export function newRunId(): string {
  const [date, time = ''] = new Date()
    .toISOString()
    .replace(/[-:.Z]/g, '')
    .split('T')
  return `${date}-${time.slice(0, 6)}-${time.slice(6)}${Math.random().toString(16).slice(2, 5).padEnd(3, '0')}`
}

export const runStartTime = (id: string): number =>
  Date.parse(id.replace(/^(\d{4})(\d\d)(\d\d)-(\d\d)(\d\d)(\d\d)-(\d{3}).*/, '$1-$2-$3T$4:$5:$6.$7Z'))

/** About what a run's record and events take on disk. */
export const recordSize = ({ stages }: RunSummary): number => 2000 + 1200 * Object.keys(stages).length

export const runRefs = (id: string): string => `refs/unison/runs/${id}`

/** The record of every run in a repository: a folder each, with its summary, events and logs. */
export class Runs {
  readonly #store: Store

  constructor(store: Store) {
    this.#store = store
  }

  path(id: string, ...names: string[]): string {
    return join(this.#store.runsDirectory, id, ...names)
  }

  logPath(id: string, stage: string, work: number, extension: 'log' | 'prompt.md'): string {
    return this.path(id, 'logs', `${work}-${slug(stage)}.${extension}`)
  }

  /** A run holds this lock for as long as it lives. */
  lifeLock(id: string): string {
    return this.path(id, 'alive')
  }

  isAlive(id: string): Promise<boolean> {
    return isLocked(this.lifeLock(id))
  }

  /** Newest first. */
  ids(): string[] {
    return namesIn(this.#store.runsDirectory)
      .filter((name) => !Number.isNaN(runStartTime(name)))
      .sort()
      .reverse()
  }

  write(record: RunRecord): void {
    writeRecord(this.path(record.summary.run, 'run.json'), record)
  }

  /** A run that died without a word is shown as interrupted. Nothing is written. */
  async read(id: string): Promise<RunRecord | undefined> {
    const stored = () => readRecord<RunRecord>(this.path(id, 'run.json'))
    const first = stored()
    if (first?.summary.status !== 'running' || (await this.isAlive(id))) return first
    // It may have ended in order between the two looks.
    const record = stored() ?? first
    if (record.summary.status === 'running')
      Object.assign(record.summary, { status: 'interrupted', next: record.summary.command })
    return record
  }

  async latest(isWanted: (record: RunRecord) => boolean): Promise<RunRecord | undefined> {
    for (const id of this.ids()) {
      const record = await this.read(id)
      if (record && isWanted(record)) return record
    }
    return undefined
  }

  /** The run with this id, or with an id that starts or ends so. Without an id, the latest of this checkout. */
  async find(id: string | undefined, root: string): Promise<RunRecord> {
    const matching = id ? this.ids().filter((each) => each.startsWith(id) || each.endsWith(id)) : []
    if (matching.length > 1) throw new UserError(`"${id}" could be any of ${matching.length} runs.`, 'unison runs')
    const record = id ? matching[0] && (await this.read(matching[0])) : await this.latest((each) => each.root === root)
    if (record) return record
    throw id
      ? new UserError(`There is no run "${id}".`, 'unison runs')
      : new UserError('Nothing has been built here yet.', 'unison build')
  }
}
