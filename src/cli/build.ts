import { join, resolve } from 'node:path'
import { Command, Option } from 'clipanion'
import type { BuildOptions } from '../engine/options.js'
import { openFolder, Run } from '../engine/run.js'
import type { Project } from '../graph/project.js'
import { githubReport, sarifReport } from '../report/annotations.js'
import type { RunEvent, RunSummary } from '../report/events.js'
import { GRAPH_FORMATS } from '../report/graph.js'
import { markdownReport } from '../report/markdown.js'
import { plainJson } from '../report/plain.js'
import { Profile } from '../report/profile.js'
import { type Screen, screenOn } from '../report/screen.js'
import { describeRun } from '../report/summary.js'
import { writeAtomically } from '../support/disk.js'
import { durationOption } from '../support/duration.js'
import { UserError } from '../support/errors.js'
import { oneOf, ProjectCommand } from './base.js'
import { openView } from './build-view.js'
import type { Watched } from './watch.js'

const REPORTS = { markdown: markdownReport, sarif: sarifReport, github: githubReport }

const EXIT_CODES = { passed: 0, planned: 0, failed: 1, running: 1, halted: 2, interrupted: 130 }

export class BuildCommand extends ProjectCommand {
  static override paths = [['build']]
  static override usage = Command.Usage({
    description: 'Build stages, reusing all that is cached',
    details:
      'Words after `--` go to the commands among the targets. Exit 0: passed. 1: failed. 2: halted, with the work kept. 130: interrupted.',
    examples: [
      ['Review this branch', '$0 build review'],
      ['Build a feature', '$0 build ship -p task="Add CSV export"'],
    ],
  })

  jobs = Option.String('-j,--jobs', { description: 'Commands at once. By default, the number of cores' })
  keepGoing = Option.Boolean('-k,--keep-going', false, {
    description: 'After a failure, build all that does not need it',
  })
  skipFailed = Option.Boolean('--skip-failed', false, { description: 'Merge and gate the changes that passed' })
  isDryRun = Option.Boolean('-n,--dry-run', false, { description: 'Say what would run and why, and run nothing' })
  force = Option.Boolean('--force', false, { description: 'Run the targets again, even if they are cached' })
  shouldApply = Option.Boolean('--apply', false, { description: 'Apply the changes if the run passes' })
  wait = Option.String('--wait', { description: 'Sit out a usage limit for up to this long, such as 10h' })
  json = Option.Boolean('--json', false, { description: 'Print one JSON document, and all else to stderr' })
  report = Option.String('--report', { description: 'Print a report: markdown, sarif or github' })
  filters = Option.Array('--filter', [], {
    description: 'Only these packages: a name, a glob, ./folder, name..., ...name or !name',
  })
  affected = Option.Boolean('--affected', false, {
    description: 'Only the targets that the changes on this branch reach',
  })
  watch = Option.Boolean('--watch', false, {
    description: 'Build again after each change; call agents again only on Enter',
  })
  logs = Option.Boolean('--logs', false, { description: 'Also show what cached commands printed' })
  profile = Option.String('--profile', {
    tolerateBoolean: true,
    description: 'Write a Chrome trace to .unison/profile.json, or --profile=FILE',
  })
  targets = Option.Rest({ name: 'targets' })

  readonly #interrupted = new AbortController()
  #run: Run | undefined

  async execute(): Promise<number> {
    this.#checkFlags()
    const project = await this.loadProject()
    if (this.#targetsIn(project).length === 0) return this.#listStages(project)
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) process.on(signal, () => this.#interrupt())
    if (!this.watch) return this.#build(project, {})
    const { WatchLoop } = await import('./watch.js')
    const watched: Watched = {
      screen: this.screen,
      targets: (loaded) => this.#targetsIn(loaded),
      load: () => this.loadProject(),
      // The watch reads the keyboard, so a question waits for `unison approve`.
      build: (loaded, options, isFirst) =>
        this.#build(loaded, { ...options, force: this.force && isFirst, askPerson: undefined }),
    }
    await new WatchLoop(watched, project, this.#interrupted.signal).run(project)
    return EXIT_CODES.interrupted
  }

  #checkFlags(): void {
    if (this.json && this.report) throw new UserError('--json and --report both want stdout. Give one of them.')
    if (this.report !== undefined) oneOf('--report', this.report, REPORTS)
    const once = {
      '--json': this.json,
      '--report': this.report,
      '--at': this.at,
      '--apply': this.shouldApply,
      '--dry-run': this.isDryRun,
    }
    const [misfit] = Object.entries(once).find(([, isGiven]) => isGiven) ?? []
    if (this.watch && misfit) throw new UserError(`--watch cannot be used with ${misfit}.`)
    // The file is optional, so the parser takes it for a target when it follows after a space.
    const following = this.context.words[this.context.words.indexOf('--profile') + 1]
    if (this.profile === true && following?.endsWith('.json')) {
      this.profile = following
      this.targets = this.targets.filter((name) => name !== following)
    }
  }

  #targetsIn({ defaults = [] }: Project): string[] {
    return this.targets.length > 0 ? this.targets : defaults
  }

  #interrupt(): void {
    this.#interrupted.abort()
    this.#run?.interrupt()
  }

  async #build(project: Project, overrides: Partial<BuildOptions>): Promise<number> {
    const format = this.json ? plainJson : REPORTS[this.report as keyof typeof REPORTS]
    const screen = this.json || this.report ? screenOn(process.stderr) : this.screen
    const targets = await this.#narrowed(project)
    if (targets.length === 0) screen.say('No target is left after --filter and --affected.')
    const summary = await this.#complete(project, { ...this.#options(targets), ...overrides }, screen)
    const willApply = this.shouldApply && summary.change !== null && (summary.status === 'passed' || this.skipFailed)
    screen.write(describeRun(willApply ? { ...summary, next: null } : summary, screen.colors))
    // The document is owed whatever becomes of the apply.
    if (format) process.stdout.write(format(summary))
    const applyCode = willApply ? await (await import('./apply.js')).applyAfterBuild(project, summary, screen) : 0
    return EXIT_CODES[summary.status] || applyCode
  }

  async #narrowed(project: Project): Promise<string[]> {
    const { filters, affected: affectedOnly, base, at } = this
    if (filters.length === 0 && !affectedOnly) return this.#targetsIn(project)
    const { narrowTargets } = await import('./narrow.js')
    return narrowTargets(project, this.#targetsIn(project), { filters, affectedOnly, base, at })
  }

  #options(targets: string[]): BuildOptions {
    const defaults = this.buildOptions(targets)
    if (this.jobs !== undefined && !/^[1-9]\d*$/.test(this.jobs))
      throw new UserError(`-j expects a whole number from 1, but got "${this.jobs}".`)
    return {
      ...defaults,
      ...{ skipFailed: this.skipFailed, isDryRun: this.isDryRun, force: this.force, replaysLogs: this.logs },
      jobs: Number(this.jobs ?? defaults.jobs),
      keepGoing: this.keepGoing || this.skipFailed,
      wait: this.wait === undefined ? undefined : durationOption('--wait', this.wait),
    }
  }

  async #complete(project: Project, options: BuildOptions, screen: Screen): Promise<RunSummary> {
    const view = await openView(screen)
    const profile = this.profile ? new Profile() : undefined
    const listen = (event: RunEvent) => {
      view.follow(event)
      profile?.follow(event)
    }
    this.#run = await Run.prepare(project, { askPerson: view.askPerson, ...options }, [listen])
    if (this.#interrupted.signal.aborted) this.#run.interrupt()
    const summary = await this.#run.complete().finally(view.close)
    if (profile) {
      const file = typeof this.profile === 'string' ? resolve(this.profile) : join(openFolder(project), 'profile.json')
      writeAtomically(file, profile.text)
      screen.say(`The trace is in ${file}`)
    }
    return summary
  }

  #listStages({ stages }: Project): number {
    const own = [...stages.values()].filter(({ unit, kindName }) => unit.parents.length === 0 && kindName !== 'files')
    if (this.json) this.screen.write(GRAPH_FORMATS.json(own))
    else this.screen.write(`${GRAPH_FORMATS.text(own)}\nName a stage to build it, or list some under \`default\`.\n`)
    return 0
  }
}
