import { Command, Option } from 'clipanion'
import type { BuildOptions } from '../engine/options.js'
import { Run } from '../engine/run.js'
import type { Project } from '../graph/project.js'
import { githubReport, sarifReport } from '../report/annotations.js'
import type { RunEvent, RunSummary } from '../report/events.js'
import { GRAPH_FORMATS } from '../report/graph.js'
import type { LiveView } from '../report/live.js'
import { markdownReport } from '../report/markdown.js'
import { plainJson } from '../report/plain.js'
import { Progress } from '../report/progress.js'
import { type Screen, screenOn } from '../report/screen.js'
import { describeRun } from '../report/summary.js'
import { durationOption } from '../support/duration.js'
import { UserError } from '../support/errors.js'
import { oneOf, ProjectCommand } from './base.js'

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
  targets = Option.Rest({ name: 'targets' })

  async execute(): Promise<number> {
    if (this.json && this.report) throw new UserError('--json and --report both want stdout. Give one of them.')
    const format = this.json
      ? plainJson
      : this.report === undefined
        ? undefined
        : REPORTS[oneOf('--report', this.report, REPORTS)]
    const screen = format ? screenOn(process.stderr) : this.screen
    const project = await this.loadProject()
    const targets = this.targets.length > 0 ? this.targets : (project.defaults ?? [])
    if (targets.length === 0) return this.#listStages(project)
    const summary = await this.#build(project, this.#options(targets), screen)
    const willApply = this.shouldApply && summary.change !== null && (summary.status === 'passed' || this.skipFailed)
    screen.write(describeRun(willApply ? { ...summary, next: null } : summary, screen.colors))
    const applyCode = willApply ? await (await import('./apply.js')).applyAfterBuild(project, summary, screen) : 0
    if (format) process.stdout.write(format(summary))
    return EXIT_CODES[summary.status] || applyCode
  }

  #options(targets: string[]): BuildOptions {
    const defaults = this.buildOptions(targets)
    if (this.jobs !== undefined && !/^[1-9]\d*$/.test(this.jobs))
      throw new UserError(`-j expects a whole number from 1, but got "${this.jobs}".`)
    return {
      ...defaults,
      ...{ skipFailed: this.skipFailed, isDryRun: this.isDryRun, force: this.force },
      jobs: Number(this.jobs ?? defaults.jobs),
      keepGoing: this.keepGoing || this.skipFailed,
      wait: this.wait === undefined ? undefined : durationOption('--wait', this.wait),
    }
  }

  async #build(project: Project, options: BuildOptions, screen: Screen): Promise<RunSummary> {
    const live: LiveView | undefined = screen.isLive
      ? new (await import('../report/live.js')).LiveView(screen)
      : undefined
    const progress = new Progress(screen, (text) => (live ? live.print(text) : screen.write(text)))
    const listen = (event: RunEvent) => {
      live?.follow(event)
      progress.show(event)
    }
    const askPerson: BuildOptions['askPerson'] = async (stage, question, signal) => {
      const { askAtTerminal } = await import('./terminal-question.js')
      return (live as LiveView).whilePaused(() => askAtTerminal(screen, stage, question, signal))
    }
    const run = await Run.prepare(
      project,
      { ...options, askPerson: live && process.stdin.isTTY ? askPerson : undefined },
      [listen],
    )
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) process.on(signal, () => run.interrupt())
    return run.complete().finally(() => live?.close())
  }

  #listStages({ stages }: Project): number {
    const own = [...stages.values()].filter(({ unit }) => unit.parents.length === 0)
    if (this.json) this.screen.write(GRAPH_FORMATS.json(own))
    else this.screen.write(`${GRAPH_FORMATS.text(own)}\nName a stage to build it, or list some under \`default\`.\n`)
    return 0
  }
}
