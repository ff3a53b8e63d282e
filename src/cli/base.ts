import { type BaseContext, Command, Option } from 'clipanion'
import type { OpenConfig } from '../config/open.js'
import type { BuildOptions } from '../engine/options.js'
import type { Project } from '../graph/project.js'
import { screenOn } from '../report/screen.js'
import { UserError } from '../support/errors.js'
import { suggest } from '../support/suggest.js'
import { shellWord } from '../support/words.js'

export interface Context extends BaseContext {
  /** The command line before and after `--`. */
  words: string[]
  extraWords: string[]
}

export abstract class UnisonCommand extends Command<Context> {
  readonly screen = screenOn(process.stdout)
}

/** Splits each `name=value` or `name:value` at its first separator. */
function pairs(flag: string, form: string, values: string[]): Record<string, string> {
  const separator = form.includes('=') ? '=' : ':'
  const entries = values.map((text) => {
    const index = text.indexOf(separator)
    if (index < 1) throw new UserError(`${flag} expects ${form}, but got "${text}".`)
    return [text.slice(0, index), text.slice(index + 1)]
  })
  return Object.fromEntries(entries)
}

export function oneOf<Choice extends string>(flag: string, value: string, choices: Record<Choice, unknown>): Choice {
  if (!Object.hasOwn(choices, value))
    throw new UserError(`${flag} cannot be "${value}". ${suggest(value, Object.keys(choices))}`)
  return value as Choice
}

/** The options that decide what a stage's key is. */
export abstract class ProjectCommand extends UnisonCommand {
  params = Option.Array('-p,--param', [], { description: 'Set a param: name=value' })
  config = Option.String('--config', { description: 'The config file. By default, the nearest one upward' })
  base = Option.String('--base', { description: 'The branch or commit that reviews compare with' })
  at = Option.String('--at', { description: "Build this commit, or this run's snapshot, in worktrees" })
  switches = Option.Array('--switch', [], { description: 'Use another runtime: agent:runtime' })
  models = Option.Array('--model', [], { description: 'Use another model: agent:model' })

  get givenParams(): Record<string, string> {
    return pairs('-p', 'name=value', this.params)
  }

  async loadProject(params = this.givenParams, opened?: OpenConfig): Promise<Project> {
    const { loadProject } = await import('../graph/project.js')
    const split = (values: string[]) => values.flatMap((value) => value.split(','))
    const switches = pairs('--switch', 'agent:runtime', split(this.switches))
    return loadProject(
      {
        config: this.config,
        params,
        switches,
        models: pairs('--model', 'agent:model', split(this.models)),
      },
      opened,
    )
  }

  /** The command that builds the same again. It must go on from what --force made, not throw that away. */
  get again(): string {
    const { words, extraWords } = this.context
    const kept = [
      ...words.filter((word) => word !== '--force'),
      ...(extraWords.length > 0 ? ['--', ...extraWords] : []),
    ]
    return ['unison', ...kept.map(shellWord)].join(' ')
  }

  buildOptions(targets: string[]): BuildOptions {
    return {
      ...{
        targets,
        args: this.context.extraWords,
        params: this.givenParams,
        base: this.base,
        at: this.at,
        command: this.again,
      },
      ...{ keepGoing: false, skipFailed: false, isDryRun: false, force: false },
    }
  }
}
