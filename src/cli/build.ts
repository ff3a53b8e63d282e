import { Command, Option } from 'clipanion'
import { openConfig } from '../config/open.js'
import { Replay } from '../engine/replay.js'
import { githubReport, sarifReport } from '../report/annotations.js'
import type { RunSummary } from '../report/events.js'
import { markdownReport } from '../report/markdown.js'
import { plainJson } from '../report/plain.js'
import { type Screen, screenOn } from '../report/screen.js'
import { describeRun } from '../report/summary.js'
import { UserError } from '../support/errors.js'
import { oneOf, ProjectCommand } from './base.js'

const REPORTS = { markdown: markdownReport, sarif: sarifReport, github: githubReport }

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

  /** Where people read. With a document on stdout, that is stderr. */
  get display(): Screen {
    return this.json || this.report ? screenOn(process.stderr) : this.screen
  }

  async execute(): Promise<number> {
    this.#checkFlags()
    const config = await openConfig(this.config, true)
    const isPlain = !(this.force || this.isDryRun || this.affected || this.watch || this.logs || this.profile)
    const replay = isPlain ? new Replay(config, this.again) : undefined
    const replayed = await replay?.attempt().catch(() => undefined)
    if (replayed) return this.conclude(replayed)
    const { Building } = await import('./building.js')
    return new Building(this).start(await this.loadProject(this.givenParams, config), replay)
  }

  /** Prints how a run ended, and gives its exit code. */
  conclude(summary: RunSummary, willApply = false): number {
    const { display } = this
    const format = this.json ? plainJson : REPORTS[this.report as keyof typeof REPORTS]
    display.write(describeRun(willApply ? { ...summary, next: null } : summary, display.colors))
    if (format) process.stdout.write(format(summary))
    return { passed: 0, planned: 0, failed: 1, running: 1, halted: 2, interrupted: 130 }[summary.status]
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
}
