import { Command, Option } from 'clipanion'
import { cautionsAbout } from '../apply/cautions.js'
import type { ChangeOutput } from '../engine/tree.js'
import { plain } from '../report/plain.js'
import { screenOn } from '../report/screen.js'
import type { RunRecord } from '../store/runs.js'
import { UserError } from '../support/errors.js'
import { namesUnder, RunCommand } from './archive-command.js'

export class DiffCommand extends RunCommand {
  static override paths = [['diff']]
  static override usage = Command.Usage({
    description: "Show a run's changes",
    details:
      "With a stage, or for a run that did not pass, it shows each stage's own change. Piped, it is a patch for `git apply`.",
  })

  stat = Option.Boolean('--stat', false, { description: 'Only count the changed lines of each file' })
  words = Option.Rest({ name: 'run or stage' })

  async execute(): Promise<number> {
    const { archive, record, stage } = await this.select(this.words)
    const notes = screenOn(process.stderr)
    const changes = changesOf(record, stage)
    if (changes.length === 0) notes.say(`The run ${record.summary.run} changed nothing.`)
    for (const { title, base, commit } of changes) {
      if (!(await archive.objects.git.resolve(`${commit}^{commit}`)))
        throw new UserError('That change has been pruned.', record.summary.command)
      if (title) notes.say(title)
      const form = this.stat ? ['--stat'] : this.screen.stream.isTTY ? ['--patch'] : ['--patch', '--binary']
      this.#print((await archive.objects.git.run(['diff-tree', '-r', '--find-renames', ...form, base, commit])).stdout)
      for (const caution of await cautionsAbout(archive.objects, await archive.objects.changes(base, commit)))
        notes.say(`note: ${caution}`)
    }
    return 0
  }

  /** A patch must reach a file byte for byte. A terminal or a CI log gets it as text. */
  #print(patch: Buffer): void {
    const { stream, colors } = this.screen
    if (!stream.isTTY && !process.env.GITHUB_ACTIONS) return void stream.write(patch)
    const tints: Record<string, (text: string) => string> = {
      '+': colors.green,
      '-': colors.red,
      '@': colors.cyan,
      d: colors.bold,
    }
    stream.write(plain(patch.toString()).replace(/^[-+@d].*/gm, (line) => tints[line[0] as string]?.(line) ?? line))
  }
}

function changesOf(
  { summary, snapshot }: RunRecord,
  stage: string | undefined,
): { title?: string; base: string; commit: string }[] {
  if (stage === undefined && summary.change && snapshot)
    return [{ base: snapshot.commit, commit: summary.change.commit }]
  const changeOf = (name: string) => summary.stages[name]?.outputs.change as ChangeOutput | undefined
  const names = stage !== undefined && changeOf(stage) ? [stage] : namesUnder(stage, Object.keys(summary.stages))
  const found = names.flatMap((name) => {
    const change = changeOf(name)
    const { status, message } = summary.stages[name] ?? {}
    return change?.files?.length && message !== 'already applied'
      ? [{ ...change, title: `The change of ${name} (${status}):` }]
      : []
  })
  return found.filter(({ commit }, index) => found.findIndex((other) => other.commit === commit) === index)
}
