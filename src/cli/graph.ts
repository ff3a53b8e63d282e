import { Command, Option } from 'clipanion'
import { targetNamed } from '../engine/plan.js'
import { loadProject } from '../graph/project.js'
import { dependenciesOf, reachable } from '../graph/stage.js'
import { GRAPH_FORMATS } from '../report/graph.js'
import { oneOf, UnisonCommand } from './base.js'

export class GraphCommand extends UnisonCommand {
  static override paths = [['graph']]
  static override usage = Command.Usage({ description: 'Show the stages and what each needs' })

  config = Option.String('--config', { description: 'The config file. By default, the nearest one upward' })
  format = Option.String('--format', 'text', { description: 'text, mermaid, dot or json' })
  json = Option.Boolean('--json', false, { description: 'The same as --format json' })
  targets = Option.Rest({ name: 'targets' })

  async execute(): Promise<number> {
    const render = GRAPH_FORMATS[this.json ? 'json' : oneOf('--format', this.format, GRAPH_FORMATS)]
    const { stages } = await loadProject({ config: this.config })
    const wanted = new Set(
      reachable(
        stages,
        this.targets.map((name) => targetNamed(stages, name).name),
        dependenciesOf,
      ),
    )
    this.screen.write(render([...stages.values()].filter((stage) => wanted.size === 0 || wanted.has(stage))))
    return 0
  }
}
