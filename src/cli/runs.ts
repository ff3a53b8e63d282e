import { Command, Option } from 'clipanion'
import { describeUsage, totalUsage } from '../agents/usage.js'
import { callTotals } from '../engine/summary.js'
import type { RunSummary } from '../report/events.js'
import { oneLine, plainJson } from '../report/plain.js'
import { table } from '../report/screen.js'
import { describeRun } from '../report/summary.js'
import type { Archive } from '../store/archive.js'
import { Ledger, localDate } from '../store/ledger.js'
import { UserError } from '../support/errors.js'
import { count, formatDuration } from '../support/words.js'
import { ArchiveCommand } from './archive-command.js'

const DAY = 86_400_000

export class RunsCommand extends ArchiveCommand {
  static override paths = [['runs']]
  static override usage = Command.Usage({ description: 'List past runs and what they spent, or show one' })

  limit = Option.String('--limit', '20', { description: 'How many runs to list' })
  json = Option.Boolean('--json', false, { description: 'Print JSON' })
  id = Option.String({ name: 'run', required: false })

  async execute(): Promise<number> {
    if (!/^[1-9]\d*$/.test(this.limit))
      throw new UserError(`--limit expects a whole number from 1, but got "${this.limit}".`)
    const archive = await this.openArchive()
    const { runs, repository } = archive
    const records = this.id
      ? [await runs.find(this.id, repository.root)]
      : await Promise.all(
          runs
            .ids()
            .slice(0, Number(this.limit))
            .map((id) => runs.read(id)),
        )
    const summaries = records.flatMap((record) => (record ? [withLedgerUsage(archive, record.summary)] : []))
    const [latest] = summaries
    if (this.json) this.screen.write(plainJson(this.id ? latest : summaries))
    else if (!latest) this.screen.say('Nothing has been built here yet.')
    else if (this.id) this.screen.write(describeRun(latest, this.screen.colors))
    else this.screen.say(...table([['RUN', 'STATUS', 'TIME', 'CALLS', 'USAGE', 'TARGETS'], ...summaries.map(rowOf)]))
    const spender = summaries.find(({ calls }) => calls > 0)
    if (spender && !this.json) this.#showUsage(spender)
    return 0
  }

  #showUsage({ run, callsBy }: RunSummary): void {
    const rows = callsBy.map(({ stage, agent, calls, usage }) => [
      `  ${oneLine(stage)}`,
      agent,
      count(calls, 'call'),
      describeUsage(usage),
    ])
    this.screen.say('', `Usage of ${run}, by stage and agent:`, ...table(rows))
  }
}

const rowOf = ({ run, status, milliseconds, calls, usage, targets }: RunSummary) => [
  run,
  status,
  formatDuration(milliseconds),
  `${calls}`,
  calls > 0 ? describeUsage(usage) : '',
  targets.join(' '),
]

/** A run that is still going, or was killed, has written no totals. The ledger has its calls. */
function withLedgerUsage({ store }: Archive, summary: RunSummary): RunSummary {
  if (summary.status !== 'running' && Object.keys(summary.stages).length > 0) return summary
  const dates = [0, DAY].map((offset) => localDate(new Date(Date.parse(summary.startedAt) + offset)))
  const lines = dates.flatMap((date) => new Ledger(store).calls(date)).filter(({ run }) => run === summary.run)
  return {
    ...summary,
    calls: lines.length,
    usage: totalUsage(lines.map(({ usage }) => usage)),
    callsBy: callTotals(lines),
  }
}
