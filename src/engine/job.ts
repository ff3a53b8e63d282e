import { valueVariable } from '../graph/compile-stage.js'
import type { Stage } from '../graph/stage.js'
import type { Environment } from '../process/environment.js'
import { mapValues } from '../support/collections.js'
import { digestText } from '../support/digest.js'
import type { Judging } from './kind.js'
import type { StageResult, Tally } from './outcome.js'
import type { Scope } from './scope.js'
import type { Session } from './session.js'
import type { Tree } from './tree.js'

/** How a stage is wanted. */
export interface Demand {
  scope: Scope
  /** Undefined is the checkout. */
  tree: Tree | undefined
  /** A gate's failure goes back to its loop, and does not stop the run. */
  isGate: boolean
  judging?: Judging | undefined
}

/** One stage being built once, after its needs. */
export interface Job extends Demand {
  session: Session
  stage: Stage
  name: string
  needs: StageResult[]
  tally: Tally
  /** With every ref filled in. */
  definition: Record<string, unknown>
  /** What `with` maps, as text. */
  values: Record<string, string>
  item: string | undefined
  /** For a stage with `each`. They are among its needs too. */
  instances?: StageResult[]
}

/** The mapped values as they stand in a key. */
export const keyedValues = ({ values, item }: Job) => ({
  with: mapValues(values, digestText),
  item: item === undefined ? undefined : digestText(item),
})

/** The mapped values as a process gets them: in files, so that no text ever meets a shell. */
export function valueEnvironment({ session, values, item }: Job): Environment {
  const files = Object.entries(values).map(([name, text]) => [valueVariable(name), session.writeFile(name, text)])
  return { ...Object.fromEntries(files), ...(item !== undefined && { UNISON_ITEM: item }) }
}
