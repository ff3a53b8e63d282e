import type { Plugin } from '../plugin.js'
import type * as Types from './types.js'

/** The kinds of stage, by the key that selects each. A plugin adds its own by augmenting this interface. */
export interface StageKinds<Stage extends string, Agent extends string> {
  run: Types.RunStage<Stage, Agent>
  ask: Types.AskStage<Stage, Agent>
  review: Types.ReviewStage<Stage, Agent>
  develop: Types.DevelopStage<Stage, Agent>
  pipeline: Types.PipelineStage<Stage, Agent>
  approve: Types.ApproveStage<Stage, Agent>
  group: Types.GroupStage<Stage, Agent>
  files: Types.FileSetStage<Stage>
}

export type StageConfig<Stage extends string = string, Agent extends string = string> = StageKinds<
  Stage,
  Agent
>[keyof StageKinds<Stage, Agent>]

/** Packages are read when the config runs, so the names of their stages are checked only then. */
type PackageStage = `${string}#${string}`

// NoInfer leaves the keys of `stages` and `agents` as the only source of names, so a misspelt use is an error.
export interface Config<Stage extends string = string, Agent extends string = string>
  extends Types.Settings<NoInfer<Agent>> {
  agents?: Record<Agent, Types.AgentConfig<NoInfer<Agent>>>
  stages: Record<Stage, StageConfig<NoInfer<Stage> | `${NoInfer<Stage>}/${string}` | PackageStage, NoInfer<Agent>>>
  /** The targets of a bare `unison build`. */
  default?: (NoInfer<Stage> | PackageStage)[]
  /** Plugins, or the modules that export them. */
  plugins?: (Plugin | string)[]
}

/** Returns the config as it is. It exists so that the editor checks names and keys. */
export function defineConfig<Stage extends string, Agent extends string = never>(
  config: Config<Stage, Agent>,
): Config<Stage, Agent> {
  return config
}
