import { existsSync } from 'node:fs'
import { join } from 'node:path'
import type { Project } from '../graph/project.js'
import type { RunSummary } from '../report/events.js'
import { markdownReport } from '../report/markdown.js'
import { enforceCap } from '../store/cap.js'
import { lock, type Release } from '../store/lock.js'
import { type RunRecord, recordSize } from '../store/runs.js'
import { remove, writeAtomically, writeRecord } from '../support/disk.js'
import { startTimer } from '../support/duration.js'
import { messageOf } from '../support/errors.js'
import { ifPossible } from '../support/optional.js'
import { formatDuration, listed } from '../support/words.js'
import { buildTargets } from './build.js'
import { Builder } from './builder.js'
import { outcomeOfError } from './endings.js'
import type { Listener } from './journal.js'
import type { BuildOptions } from './options.js'
import { makePlan, mostCalls } from './plan.js'
import { Session, storageHalt } from './session.js'
import { summarize, type Verdict } from './summary.js'

const folderPath = ({ repository, unit }: Project) => join(repository.root, unit.directory, '.unison')

/** The folder for files that people open. It ignores itself. */
export function openFolder(project: Project): string {
  const ignoreFile = join(folderPath(project), '.gitignore')
  if (!existsSync(ignoreFile)) writeAtomically(ignoreFile, '*\n')
  return folderPath(project)
}

/** A run from its start to its end: its record, its snapshot, its deadline, and clearing up after it. */
export class Run {
  readonly #session: Session
  readonly #builder: Builder

  /** Checks all that can be checked before anything runs. */
  static async prepare(project: Project, options: BuildOptions, listeners: Listener[]): Promise<Run> {
    const plan = await makePlan(project, options)
    const fromPlugins = options.isDryRun
      ? []
      : project.plugins.all.flatMap(({ name, onEvent }) => (onEvent ? [{ name, onEvent }] : []))
    const guarded = fromPlugins.map(
      ({ name, onEvent }): Listener =>
        (event) => {
          try {
            onEvent(event)
          } catch (error) {
            // A listener only watches, so its fault must not cost the run.
            if (event.type !== 'notice') session.notice(`The plugin ${name} failed on an event: ${messageOf(error)}`)
          }
        },
    )
    const session: Session = new Session(project, options, plan, [...listeners, ...guarded])
    if (plan.needsSnapshot) session.findings.dismissals()
    return new Run(session)
  }

  private constructor(session: Session) {
    this.#session = session
    this.#builder = new Builder(session)
  }

  /** The first time, processes are asked to end. The second time, they are killed. */
  interrupt(): void {
    if (this.#session.signal.aborted) this.#session.supervisor.hurry()
    this.#session.abort({ status: 'interrupted', message: 'It was interrupted. Finished work is reused.' })
  }

  async complete(): Promise<RunSummary> {
    const session = this.#session
    const { options, project, runs, id, plan } = session
    const { time } = project.settings.limits
    const release: Release | undefined = options.isDryRun ? undefined : await lock(runs.lifeLock(id))
    const timer = startTimer(time, () =>
      session.abort({
        status: 'halted',
        reason: 'limit',
        message: `limits.time ran out after ${formatDuration(time ?? 0)}.`,
      }),
    )
    try {
      const verdict = await this.#build().catch((error): Verdict => {
        const outcome = outcomeOfError(error)
        return {
          status: outcome.status === 'halted' || outcome.status === 'interrupted' ? outcome.status : 'failed',
          problems: [{ stage: null, outcome }],
          offer: null,
        }
      })
      clearTimeout(timer)
      await this.#clearUp()
      const reached = new Set(this.#builder.results.map(({ stage }) => stage))
      for (const { name, kindName, unit } of plan.stages) {
        const hasInstances = unit.parents.some((parent) => project.stages.get(parent)?.each) || reached.has(name)
        if (!this.#builder.reports.byName.has(name) && !hasInstances) this.#builder.reports.addUnreached(name, kindName)
      }
      return this.#conclude(verdict)
    } finally {
      session.journal.close()
      release?.()
    }
  }

  async #build(): Promise<Verdict> {
    const session = this.#session
    const { id, options, plan, project } = session
    session.emit({ type: 'run-started', run: id, targets: options.targets })
    for (const notice of project.settings.notices) session.notice(notice)
    if (plan.needsSnapshot) await session.trees.takeSnapshot()
    if (plan.needsSnapshot && options.base !== undefined) await session.trees.tools().branchBase()
    if (options.isDryRun) return buildTargets(this.#builder)
    this.#record(summarize(this.#builder, { status: 'running', problems: [], offer: null }))
    if (plan.needsSnapshot) await this.#recover()
    const verdict = await buildTargets(this.#builder)
    if (verdict.status === 'passed' && session.services.hasTargets) await this.#serve()
    return verdict
  }

  /** Services that are targets keep the run going until one ends, or the user has had enough. */
  async #serve(): Promise<void> {
    const { services } = this.#session
    this.#session.notice('Ready. Press Ctrl-C to stop.')
    await Promise.race([services.whileTargetsRun(), this.#session.options.whileServing?.() ?? new Promise(() => {})])
  }

  async #recover(): Promise<void> {
    const { pool, outside, runs } = this.#session
    await pool.recoverAll()
    for (const [run, copy] of outside.pendingCopies()) {
      // The user may have edited those files since, so they are not put back unasked.
      if (!(await runs.isAlive(run)))
        this.#session.notice(`Run ${run} died before it could check snapshots.paths. Its copy of them is in ${copy}`)
    }
  }

  async #clearUp(): Promise<void> {
    const session = this.#session
    await session.services.stopAll()
    await session.supervisor.close()
    remove(session.filesDirectory)
    if (session.options.isDryRun) return
    try {
      session.cache.lastKeys.save()
      session.priorities.times.save()
      await session.checkout.surveyor.save()
      if (session.hasWritten && session.options.at === undefined) await this.#reportDrift()
      const { store, project } = session
      if (!session.signal.aborted)
        await enforceCap(store, project.repository, project.settings.limits.cache, session.id)
    } catch (error) {
      session.notice(`Could not clear up after the run: ${messageOf(error)}`)
    }
  }

  /** A worktree is no sandbox, so the user should know of changes that they may not have made. */
  async #reportDrift(): Promise<void> {
    const { trees, objects } = this.#session
    const changed = (await objects.changes(trees.snapshot.id, await trees.checkoutTree())).map(({ path }) => path)
    if (changed.length > 0)
      this.#session.notice(
        `The checkout changed during the run: ${listed(changed)}. If that was not you, an agent left its worktree.`,
      )
  }

  #conclude(verdict: Verdict): RunSummary {
    const session = this.#session
    let summary = summarize(this.#builder, verdict)
    if (session.options.isDryRun) summary.mostCalls = mostCalls(session.project, session.plan, this.#builder.results)
    try {
      if (!session.options.isDryRun) this.#leaveFiles(summary)
    } catch (error) {
      session.notice(`Could not write the run's record: ${messageOf(error)}`)
      // Without its record the run cannot be applied, so it must not look finished.
      const problems = [{ stage: null, outcome: storageHalt(error) }]
      if (verdict.status === 'passed') summary = summarize(this.#builder, { status: 'halted', problems, offer: null })
    }
    session.emit({ type: 'run-finished', summary })
    return summary
  }

  #leaveFiles(summary: RunSummary): void {
    const { runs, id, project, plan, options } = this.#session
    const record = this.#record(summary)
    ifPossible(() => options.replay?.keep(this.#session, record))
    if (summary.halt) writeRecord(runs.path(id, 'halt.json'), { run: id, ...summary.halt })
    else remove(join(folderPath(project), 'halt.json'))
    if (!plan.needsSnapshot && !summary.halt) return
    const folder = openFolder(project)
    writeAtomically(join(folder, 'report.md'), markdownReport(summary))
    if (summary.halt) writeRecord(join(folder, 'halt.json'), { run: id, ...summary.halt })
  }

  #record(summary: RunSummary): RunRecord {
    const { runs, project, options, trees, findings, redactor, store } = this.#session
    const { repository, file: config, dismissalsFile } = project
    const words = redactor.data({ params: options.params, findings: [...findings.all.values()] })
    const record = { ...words, summary, config, dismissalsFile, root: repository.root, snapshot: trees.record }
    runs.write(record)
    store.growth += recordSize(summary)
    return record
  }
}
