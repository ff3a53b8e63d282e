import { buildCommand } from '../repository/build-command.js'
import { OUTPUT } from '../repository/layout.js'

const outputOf = ({ directory }) => `${directory}/${OUTPUT}`

function rule(workspace) {
  const { directory, sources, dependencies } = workspace
  const needs = [...[...sources, 'package.json'].map((path) => `${directory}/${path}`), ...dependencies.map(outputOf)]
  return `${outputOf(workspace)}: ${needs.join(' ')}\n\t@cd ${directory} && ${buildCommand(workspace)}\n`
}

export const make = {
  name: 'make',
  title: 'make',
  hasNoCache: true,
  settings: '`make -r`, the floor: it compares times, hashes nothing, and has no cache to restore outputs from.',
  files: ({ packages }) => ({
    Makefile: [`all: ${packages.map(outputOf).join(' ')}\n`, ...packages.map(rule)].join('\n'),
  }),
  command: (jobs) => ['make', '-r', `-j${jobs}`],
}
