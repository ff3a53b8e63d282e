import { Command, Option } from 'clipanion'
import { type AskedQuestion, askedQuestions } from '../engine/questions.js'
import type { RunRecord } from '../store/runs.js'
import { UserError } from '../support/errors.js'
import { readTextFile } from '../support/text-file.js'
import { listed, shellWord } from '../support/words.js'
import { namesUnder, RunCommand } from './archive-command.js'
import { editText } from './terminal-question.js'

export class ApproveCommand extends RunCommand {
  static override paths = [['approve']]
  static override usage = Command.Usage({
    description: 'Answer a stage that waits for a person',
    details: 'The answer holds only for the content that the run showed. Build again to go on.',
  })

  reject = Option.Boolean('--reject', false, { description: 'Say no' })
  edit = Option.Boolean('--edit', false, { description: 'Change the text in your editor first' })
  text = Option.String('--text', { description: 'Approve this text instead' })
  file = Option.String('--file', { description: "Approve this file's text instead" })
  stage = Option.String({ name: 'stage', required: false })

  async execute(): Promise<number> {
    const asks = ({ summary }: RunRecord) => Object.values(summary.stages).some(({ kind }) => kind === 'approve')
    const { archive, record } = await (this.stage === undefined ? this.select([], asks) : this.select([this.stage]))
    const { summary } = record
    const asked = askedQuestions(archive.runs, summary.run)
    const waiting = asked.filter(({ key }) => !archive.store.results.get(key)).map(({ stage }) => stage)
    if (asked.length === 0) throw new UserError(`The run ${summary.run} asked no question.`, 'unison runs')
    if (this.stage === undefined && waiting.length !== 1) {
      const names = asked.map(({ stage }) => stage)
      throw new UserError(
        `Name the stage to answer: ${listed(names, 20)}.`,
        `unison approve ${shellWord(waiting[0] ?? (names[0] as string))}`,
      )
    }
    const names = namesUnder(
      this.stage ?? waiting[0],
      asked.map(({ stage }) => stage),
    )
    for (const question of asked.filter(({ stage }) => names.includes(stage))) {
      const { key, manifest, stage } = question
      const result = { isApproved: !this.reject, text: await this.#textFor(question) }
      archive.store.results.put({
        key,
        manifest,
        stage,
        result,
        reason: 'a person answered',
        createdAt: new Date().toISOString(),
        milliseconds: 0,
        blobs: [],
      })
      this.screen.say(`${this.reject ? 'Rejected' : 'Approved'} ${stage}.`)
    }
    if (!this.reject) this.screen.say(`Next: ${summary.command}`)
    return 0
  }

  async #textFor({ stage, text, edit }: AskedQuestion): Promise<string> {
    const given = this.file === undefined ? this.text : readTextFile(this.file, this.file).trimEnd()
    if (edit === undefined && (given !== undefined || this.edit))
      throw new UserError(`${stage} has no \`edit\` text to change.`)
    const chosen = given ?? edit ?? text
    return this.edit ? editText(chosen) : chosen
  }
}
