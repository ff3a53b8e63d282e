import type { Stage } from '../graph/stage.js'
import type { Scope } from './scope.js'

/** A stage with the items that it is built for. */
export interface Bound {
  stage: Stage
  scope: Scope
}

/** What is remembered of a change as it flows along edges. */
export interface Change {
  stage: string
  gates: Bound[]
  /** The tree that its gates passed on. On any other they are built again. */
  checkedOn: string | undefined
  task: string
  protect: string[]
}

/** A state of the repository: the snapshot, with some changes in it. */
export interface Tree {
  /** The git tree. */
  id: string
  /** A commit of it, whose history says which changes it holds. */
  commit: string
  changes: Change[]
}

/** The value of a `change` output. */
export interface ChangeOutput {
  commit: string
  base: string
  files: string[]
}
