import type { StageKind } from '../engine/kind.js'
import type { Outputs } from '../engine/outcome.js'

export const group: StageKind<object> = {
  fields: {},
  isGate: true,
  usesCheckout: true,
  outputs: () => [],
  run: async () => ({ status: 'passed' }),
}

/** The child's stages are part of the graph. The engine hands on the child's outputs, with their types. */
export const pipeline: StageKind<{ outputs?: Outputs }> = {
  ...group,
  outputs: ({ outputs = {} }) => Object.keys(outputs),
}

/** Commands that need a file set take it into their keys. It is never built. */
export const files: StageKind<object> = { ...group, fields: { inputs: 'globs' } }
