import { createReadStream, existsSync, readFileSync } from 'node:fs'
import { Command, Option } from 'clipanion'
import type { RunEvent } from '../report/events.js'
import { plain } from '../report/plain.js'
import type { Archive } from '../store/archive.js'
import type { RunRecord } from '../store/runs.js'
import { unique } from '../support/collections.js'
import { parseJson } from '../support/disk.js'
import { unlessMissing } from '../support/errors.js'
import { namesUnder, RunCommand } from './archive-command.js'

interface LogFile {
  stage: string
  title: string
  path: string
}

export class LogsCommand extends RunCommand {
  static override paths = [['logs']]
  static override usage = Command.Usage({ description: "Print what a run's commands and agents wrote" })

  prompts = Option.Boolean('--prompts', false, { description: 'Print the prompts that agents were sent' })
  words = Option.Rest({ name: 'run or stage' })

  async execute(): Promise<number> {
    const { archive, record, stage } = await this.select(this.words)
    const files = logFiles(archive, record, this.prompts)
    const names = namesUnder(stage, unique([...Object.keys(record.summary.stages), ...files.map((file) => file.stage)]))
    const wanted = files.filter((file) => names.includes(file.stage) && existsSync(file.path))
    if (wanted.length === 0) this.#explainAbsence(record, stage, names)
    for (const { title, path } of wanted) {
      this.screen.say(`── ${title}`)
      await this.#print(path)
    }
    return 0
  }

  #explainAbsence({ summary }: RunRecord, stage: string | undefined, names: string[]): void {
    this.screen.say(
      `The run ${summary.run} has no ${this.prompts ? 'prompt' : 'output'}${stage ? ` of ${stage}` : ''}.`,
    )
    if (names.some((name) => summary.stages[name]?.cached && summary.stages[name].kind !== 'run'))
      this.screen.say('A cached call is logged in the run that made it.', 'Next: unison runs')
  }

  async #print(path: string): Promise<void> {
    const send = (text: string) => new Promise((resolve) => this.screen.stream.write(plain(text), resolve))
    let held = ''
    for await (const chunk of createReadStream(path, 'utf8')) {
      // Whole lines, so that nothing unsafe slips through in two halves.
      const text = held + chunk
      const end = text.lastIndexOf('\n') + 1 || Math.max(text.length - 64, 0)
      held = text.slice(end)
      if (await send(text.slice(0, end))) return
    }
    if (held) await send(`${held}\n`)
  }
}

/** The events name every piece of work, also in a run that died. A cached command has the log of the run that made it. */
function logFiles({ runs }: Archive, { summary }: RunRecord, wantsPrompts: boolean): LogFile[] {
  const lines = (unlessMissing(() => readFileSync(runs.path(summary.run, 'events.jsonl'), 'utf8')) ?? '').split('\n')
  const started = lines.flatMap((line) => {
    const event = parseJson(line) as RunEvent | undefined
    return event?.type === 'work-started' ? [event] : []
  })
  const fresh = started.map(({ stage, work, agent, label, reason }) => ({
    stage,
    title: `${[stage, agent, label].filter(Boolean).join(', ')} (${reason})`,
    path: runs.logPath(summary.run, stage, work, wantsPrompts ? 'prompt.md' : 'log'),
  }))
  const cached = Object.entries(summary.stages).flatMap(([stage, { cached, log }]) =>
    cached && log ? [{ stage, title: `${stage} (cached)`, path: log }] : [],
  )
  return wantsPrompts ? fresh : [...cached, ...fresh]
}
