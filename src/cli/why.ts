import { Command, Option } from 'clipanion'
import { Run } from '../engine/run.js'
import type { Project } from '../graph/project.js'
import type { StageReport } from '../report/events.js'
import { plainJson } from '../report/plain.js'
import { openArchive } from '../store/archive.js'
import { UserError } from '../support/errors.js'
import { indent, shellWord } from '../support/words.js'
import { isUnder } from './archive-command.js'
import { ProjectCommand } from './base.js'

export class WhyCommand extends ProjectCommand {
  static override paths = [['why']]
  static override usage = Command.Usage({
    description: 'Say why a stage would run, or why it last did',
    details: 'Without -p, it takes the params of the last run that built the stage.',
  })

  json = Option.Boolean('--json', false, { description: 'Print JSON' })
  stage = Option.String({ name: 'stage' })

  async execute(): Promise<number> {
    const project = await this.#projectWithLastParams()
    // An instance is planned through the stage that it comes from.
    const target = project.stages.has(this.stage) ? this.stage : (this.stage.split('[')[0] as string)
    const options = { ...this.buildOptions([target]), isDryRun: true, command: `unison why ${shellWord(this.stage)}` }
    const summary = await (await Run.prepare(project, options, [])).complete()
    if (summary.status !== 'planned')
      throw new UserError(summary.problems[0]?.message ?? summary.status, summary.next ?? undefined)
    const isAsked = (name: string) => isUnder(this.stage, name)
    const all = Object.entries(summary.stages)
    const asked = all.filter(([name]) => isAsked(name))
    if (asked.length === 0)
      throw new UserError(`"${target}" has no instance "${this.stage}" now.`, `unison why ${shellWord(target)}`)
    const upstream = all.filter(([name, { status }]) => !isAsked(name) && status === 'will-run')
    if (this.json) this.screen.write(plainJson({ stages: Object.fromEntries([...asked, ...upstream]) }))
    else this.screen.say(...[...asked, ...upstream].map(([name, report]) => describe(name, report)))
    return 0
  }

  async #projectWithLastParams(): Promise<Project> {
    const project = await this.loadProject()
    if (this.params.length > 0 || Object.keys(project.params).length === 0) return project
    const { runs, repository } = await openArchive(project.repository.root)
    const last = await runs.latest(
      ({ root, config, summary }) =>
        root === repository.root && config === project.file && this.stage in summary.stages,
    )
    const params = Object.entries(last?.params ?? {}).filter(([name]) => Object.hasOwn(project.params, name))
    return params.length > 0 ? this.loadProject(Object.fromEntries(params)) : project
  }
}

function describe(name: string, { status, reason, lastReason, message, cached }: StageReport): string {
  const bullets = (reasons: string) => indent(reasons.split('; ').join('\n'), '  - ')
  const history = lastReason ? ` It last ran because:\n${bullets(lastReason)}` : ''
  if (status === 'hit') return `${name} is up to date.${message && ` (${message})`}${history}`
  if (status === 'will-run') return `${name} will run:\n${bullets(reason)}`
  if (status !== 'depends')
    return `${name} would end as ${status}${cached ? ', from the cache' : ''}: ${message.split('\n')[0]}${history}`
  const [dependence, ...changes] = reason.split('; ')
  return `${name} depends ${dependence}.${changes.length > 0 ? ` It will run in any case:\n${bullets(changes.join('; '))}` : ''}`
}
