import { join } from 'node:path'
import { Command, Option } from 'clipanion'
import { readDismissals, writeDismissals } from '../engine/findings.js'
import type { RunRecord } from '../store/runs.js'
import { UserError } from '../support/errors.js'
import { listed } from '../support/words.js'
import { RunCommand } from './archive-command.js'

export class DismissCommand extends RunCommand {
  static override paths = [['dismiss']]
  static override usage = Command.Usage({
    description: 'Record that a finding is wrong or accepted',
    details: 'It goes into unison.dismissals.json, which you can commit. Building again then costs no call.',
    examples: [['Dismiss a finding', '$0 dismiss F1 --reason "The caller checks this"']],
  })

  reason = Option.String('--reason', { description: 'Why the finding does not hold' })
  ids = Option.Rest({ name: 'findings', required: 1 })

  async execute(): Promise<number> {
    const reason = this.reason?.trim()
    if (!reason) throw new UserError('A dismissal needs a reason.', `unison dismiss ${this.ids.join(' ')} --reason "…"`)
    const { archive, record } = await this.select([], hasReviewed)
    const { findings, summary, dismissalsFile } = record
    if (findings.length === 0) throw new UserError(`The run ${summary.run} has no findings.`, 'unison runs')
    const known = listed(
      findings.map(({ id }) => id),
      20,
    )
    const chosen = this.ids.map((id) => {
      const finding = findings.find((each) => each.id === id.toUpperCase())
      if (!finding)
        throw new UserError(`The run ${summary.run} has no finding ${id}, only ${known}.`, `unison runs ${summary.run}`)
      return finding
    })
    const path = join(archive.repository.root, dismissalsFile)
    const added = chosen.map(({ fingerprint, file, message }) => ({ fingerprint, file, message, reason }))
    writeDismissals(path, [
      ...new Map([...readDismissals(path), ...added].map((each) => [each.fingerprint, each])).values(),
    ])
    this.screen.say(
      `Dismissed ${chosen.map(({ id }) => id).join(', ')} in ${dismissalsFile}.`,
      `Next: ${summary.command}`,
    )
    return 0
  }
}

/** A later review that found nothing makes the numbers of an earlier one stale. */
const hasReviewed = ({ findings, summary }: RunRecord) =>
  findings.length > 0 ||
  Object.values(summary.stages).some(({ kind, status }) => kind === 'review' && status === 'passed')
