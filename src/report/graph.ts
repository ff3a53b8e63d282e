import { type Stage, upstreamOf } from '../graph/stage.js'
import { oneLine, plainJson } from './plain.js'
import { table } from './screen.js'

const edgesOf = (stages: Stage[]) =>
  stages.flatMap((stage) => [
    ...upstreamOf(stage).map((from) => ({ from, to: stage.name, type: 'needs' })),
    ...stage.gates.map((from) => ({ from, to: stage.name, type: 'until' })),
  ])

const kindOf = ({ kindName, each }: Stage) => (each ? `${kindName}, each` : kindName)

function text(stages: Stage[]): string {
  const rows = stages.map((stage) => {
    const links = [
      upstreamOf(stage).length > 0 && `needs ${upstreamOf(stage).join(', ')}`,
      stage.gates.length > 0 && `until ${stage.gates.join(', ')}`,
    ]
    return [stage.name, kindOf(stage), links.filter(Boolean).join('; '), stage.description ?? ''].map(oneLine)
  })
  return `${table(rows).join('\n')}\n`
}

function mermaid(stages: Stage[]): string {
  const ids = new Map(stages.map(({ name }, index) => [name, `s${index}`]))
  const label = (words: string) => oneLine(words).replace(/[#"<>&`]/g, (character) => `#${character.charCodeAt(0)};`)
  const nodes = stages.map((stage) => `  ${ids.get(stage.name)}["${label(`${stage.name} (${kindOf(stage)})`)}"]`)
  const edges = edgesOf(stages).map(
    ({ from, to, type }) => `  ${ids.get(from)} ${type === 'until' ? '-. until .->' : '-->'} ${ids.get(to)}`,
  )
  return `${['flowchart LR', ...nodes, ...edges].join('\n')}\n`
}

function dot(stages: Stage[]): string {
  const quoted = (words: string) => JSON.stringify(words)
  const nodes = stages.map((stage) => `  ${quoted(stage.name)} [label=${quoted(`${stage.name}\n${kindOf(stage)}`)}];`)
  const edges = edgesOf(stages).map(
    ({ from, to, type }) =>
      `  ${quoted(from)} -> ${quoted(to)}${type === 'until' ? ' [style=dashed, label="until"]' : ''};`,
  )
  return `${['digraph unison {', '  rankdir=LR;', '  node [shape=box];', ...nodes, ...edges, '}'].join('\n')}\n`
}

function json(stages: Stage[]): string {
  const describe = (stage: Stage) => ({
    kind: stage.kindName,
    description: stage.description,
    each: Boolean(stage.each),
    needs: upstreamOf(stage),
    until: stage.gates,
    agents: stage.agents,
  })
  return plainJson({
    stages: Object.fromEntries(stages.map((stage) => [stage.name, describe(stage)])),
    edges: edgesOf(stages),
  })
}

export const GRAPH_FORMATS = { text, mermaid, dot, json }
