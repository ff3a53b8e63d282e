import type { Location } from '../config/problems.js'
import type { StageKind } from '../engine/kind.js'
import type { Part, Reference, Template } from './template.js'

export interface WorktreeSettings {
  /** Where `setup` and `teardown` run. */
  directory: string
  setup?: string | undefined
  teardown?: string | undefined
  inputs?: string[] | undefined
  copy: string[]
}

/** One use of one config file: the top one, a child pipeline, or stages that a plugin added. */
export interface Unit {
  /** What its stages' names start with, such as `plan/`. */
  prefix: string
  directory: string
  /** The pipelines that it lies within, outermost first. */
  parents: string[]
  /** The config files that led here, to find a pipeline that includes itself. */
  files: string[]
  /** Full names by the names that this file uses. */
  stages: Map<string, string>
  agents: Map<string, string>
  /** Undefined for a required param that was not given. */
  params: Map<string, Part[] | undefined>
  /** What every stage in it takes from the stage that includes it. */
  inherited: Pick<Stage, 'needs' | 'lock' | 'timeout'>
  worktree: WorktreeSettings
}

export interface FileSet {
  name: string
  patterns: string[]
  skipsIgnored: boolean
  needs: FileSet[]
  leadsToCycle: boolean
}

/** A node of the graph. Names are full names, and paths are relative to the repository's root. */
export interface Stage {
  name: string
  kindName: string
  kind: StageKind
  unit: Unit
  location: Location
  /** The kind's own keys. Strings with refs are templates. */
  definition: Record<string, unknown>
  with: Record<string, Template>
  each?: { list: Template } | { globs: Template[] }
  needs: string[]
  /** A pipeline's own targets, or the needs of a group with `each`, which are built for every item. */
  members: string[]
  gates: string[]
  /** The file sets that it needs. They are not among `needs`, since there is nothing to wait for. */
  fileSets: FileSet[]
  agents: string[]
  references: { reference: Reference; location: Location }[]
  missingParams: string[]
  description?: string | undefined
  timeout?: number | undefined
  lock?: string | undefined
  resolve?: string | undefined
  /** The develop stage that mends this one. */
  healer?: string
  /** True if a plugin added it during a run. Its name already says which instance it belongs to. */
  isAdded?: boolean
  traits: Traits
}

/** What follows from a stage's place in the graph. */
export interface Traits {
  /** It is built on the tree of whichever stage needs it. Other stages are built once in a run. */
  followsTree: boolean
  yieldsChange: boolean
  /** It, or something upstream, yields a change. */
  hasChanges: boolean
  /** Building it on a tree may call an agent. */
  leadsToAgent: boolean
  /** A stage upstream declares some of the same outputs. */
  sharesOutputs: boolean
  /** How many stages before it ask the same agent the very same thing. Each gets its own answer. */
  twin: number
  /** Greater than that of everything it waits for. */
  depth: number
}

export type Stages = Map<string, Stage>

export function stageNamed(stages: Stages, name: string): Stage {
  const stage = stages.get(name)
  if (!stage) throw new Error(`The graph has no stage "${name}"`)
  return stage
}

export const upstreamOf = (stage: Stage): string[] => [...stage.needs, ...stage.members]

export const dependenciesOf = (stage: Stage): string[] => [...upstreamOf(stage), ...stage.gates]

/** The named stages and all that `next` leads to from them. */
export function reachable(stages: Stages, names: string[], next: (stage: Stage) => string[]): Stage[] {
  const found = new Set(names)
  for (const name of found) for (const other of next(stageNamed(stages, name))) found.add(other)
  return [...found].map((name) => stageNamed(stages, name))
}

/** Everything that building these gates builds on the same tree, and the once-built stages that they rest on. */
export const gateClosure = (stages: Stages, gates: string[]): Stage[] =>
  reachable(stages, gates, (stage) => (stage.traits.followsTree ? upstreamOf(stage) : []))
