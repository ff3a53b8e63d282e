import { Command, Option } from 'clipanion'
import { type Applied, Applier, undoLastApply } from '../apply/apply.js'
import type { Project } from '../graph/project.js'
import type { Offer, RunSummary } from '../report/events.js'
import type { Screen } from '../report/screen.js'
import { type Archive, openArchive } from '../store/archive.js'
import type { RunRecord } from '../store/runs.js'
import { isUserError, UserError } from '../support/errors.js'
import { count, listed } from '../support/words.js'
import { RunCommand } from './archive-command.js'

export class ApplyCommand extends RunCommand {
  static override paths = [['apply']]
  static override usage = Command.Usage({
    description: "Merge a passed run's changes into the checkout",
    details: 'The merge is three-way, and all or nothing. On a conflict nothing changes, and the exit code is 2.',
  })

  commit = Option.Boolean('--commit', false, { description: 'Also commit the changes, with your identity and hooks' })
  branch = Option.String('--branch', {
    description: 'Commit the changes to this new branch, and leave the checkout alone',
  })
  undo = Option.Boolean('--undo', false, { description: 'Take the last applied changes back out' })
  id = Option.String({ name: 'run', required: false })

  async execute(): Promise<number> {
    if (this.undo) return this.#undo()
    this.run ??= this.id
    const { archive, record } = await this.select()
    const { summary } = record
    if (!summary.change) return this.#nothingOffered(archive, record)
    if (!(await archive.objects.git.resolve(summary.change.ref)))
      throw new UserError('That change has been pruned.', summary.command)
    const applier = new Applier(archive, record, summary.change)
    const applied = await (this.branch === undefined ? applier.toCheckout(this.commit) : applier.toBranch(this.branch))
    return tell(
      this.screen,
      applied,
      summary,
      this.branch === undefined ? 'the checkout' : `the new branch ${this.branch}`,
    )
  }

  async #undo(): Promise<number> {
    if (this.commit || this.branch || this.id || this.run)
      throw new UserError('--undo takes back the last apply, and goes with no other option.')
    const undone = await undoLastApply(await this.openArchive())
    if (undone.status === 'conflict') {
      this.screen.say(
        `Nothing was changed: you have since edited the same lines of ${listed(undone.files, 20)}.`,
        'Next: git diff',
      )
      return 2
    }
    const commit = undone.commit ? `, and took back the commit ${undone.commit.slice(0, 7)}` : ''
    this.screen.say(`Put back ${count(undone.changes.length, 'file')}${commit}.`, ...undone.cautions)
    return 0
  }

  async #nothingOffered({ runs, repository }: Archive, { summary }: RunRecord): Promise<number> {
    if (summary.status !== 'passed') {
      throw new UserError(
        `The run ${summary.run} has not passed (${summary.status}), so there is nothing to apply.`,
        summary.command,
      )
    }
    const earlier = await runs.latest((record) => record.root === repository.root && record.summary.change !== null)
    this.screen.say(`The run ${summary.run} has no change to apply.`)
    if (earlier)
      this.screen.say(
        `The last run with a change was \`${earlier.summary.command}\`. For that: unison apply ${earlier.summary.run}`,
      )
    return 0
  }
}

export async function applyAfterBuild({ repository }: Project, summary: RunSummary, screen: Screen): Promise<number> {
  const archive = await openArchive(repository.root)
  const record = await archive.runs.find(summary.run, repository.root)
  try {
    return tell(
      screen,
      await new Applier(archive, record, summary.change as Offer).toCheckout(false),
      summary,
      'the checkout',
    )
  } catch (error) {
    // The build's own document has been printed, and must stay the only one.
    if (!isUserError(error)) throw error
    screen.say(error.message, `Next: unison apply ${summary.run}`)
    return 1
  }
}

function tell(screen: Screen, applied: Applied, summary: RunSummary, place: string): number {
  if (applied.status === 'conflict') {
    screen.say(
      `Nothing was changed: the change conflicts with your edits to ${listed(applied.files, 20)}.`,
      'Put it on a branch and merge it yourself, or build again on the checkout as it is now.',
      `Next: unison apply ${summary.run} --branch unison-change`,
    )
    return 2
  }
  const { changes, untested, cautions, commit } = applied
  const files = `${count(changes.length, 'file')} to ${place}: ${listed(changes.map(({ path }) => path))}`
  screen.say(
    changes.length > 0 ? `Applied ${files}.` : 'The change is in the checkout already.',
    ...(commit ? [`Committed as ${commit.slice(0, 7)}.`] : []),
    ...cautions.map((caution) => `note: ${caution}`),
    ...(untested.length > 0
      ? [`This is not the tree that was tested: it differs in ${listed(untested)}.`, `Next: ${summary.command}`]
      : []),
  )
  return 0
}
