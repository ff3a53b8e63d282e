import type { RunStage } from '../config/types.js'
import type { StageKind } from '../engine/kind.js'
import { mapValues, toArray } from '../support/collections.js'

const namedOutputs = ({ outputs }: RunStage): Record<string, string[]> | undefined =>
  Array.isArray(outputs)
    ? outputs.length > 0
      ? { files: outputs }
      : {}
    : outputs && mapValues(outputs, toArray<string>)

export const run: StageKind<RunStage> = {
  fields: { run: 'command', inputs: 'globs', outputs: 'globs', cwd: 'path', path: 'path', env: 'text' },
  isGate: true,
  usesCheckout: true,
  outputs: (stage) => Object.keys(namedOutputs(stage) ?? {}),

  check(stage) {
    const lists = Object.values(namedOutputs(stage) ?? {})
    const isEverything = (globs: unknown[]) =>
      globs.some((glob) => /^(\.|\*\*(\/\*)?)$/.test(`${glob}`)) || globs.every((glob) => `${glob}`.startsWith('!'))
    const badName = toArray(Array.isArray(stage.env) ? stage.env : []).find((name) => !/^[\w*]+$/.test(name))
    return {
      ready: stage.ready !== undefined && !stage.service ? '`ready` is for a stage with `service: true`.' : undefined,
      service:
        stage.service && (stage.outputs || stage.cache)
          ? 'A service keeps running, so it has no `outputs` and no `cache`.'
          : undefined,
      outputs: lists.some(isEverything)
        ? 'Name the folders or the kinds of file that the command writes, not everything.'
        : undefined,
      env:
        badName &&
        `Expected the name of a variable, but got "${badName}". To set a value, write a map: { NAME: 'value' }.`,
    }
  },

  async run(stage, context) {
    const outputs = await context.exec({ ...stage, command: stage.run, outputs: namedOutputs(stage) })
    return { status: 'passed', outputs }
  },
}
