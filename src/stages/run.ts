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
  fields: { run: 'command', inputs: 'globs', outputs: 'globs', cwd: 'path', env: 'text' },
  isGate: true,
  usesCheckout: true,
  outputs: (stage) => Object.keys(namedOutputs(stage) ?? {}),

  check(stage) {
    const lists = Object.values(namedOutputs(stage) ?? {})
    const isEverything = (globs: unknown[]) =>
      globs.some((glob) => /^(\.|\*\*(\/\*)?)$/.test(`${glob}`)) || globs.every((glob) => `${glob}`.startsWith('!'))
    const badName = toArray(Array.isArray(stage.env) ? stage.env : []).find((name) => !/^[\w*]+$/.test(name))
    return {
      outputs: lists.some(isEverything)
        ? 'Name the folders or the kinds of file that the command writes, not everything.'
        : undefined,
      env:
        badName &&
        `Expected the name of a variable, but got "${badName}". To set a value, write a map: { NAME: 'value' }.`,
    }
  },

  async run(stage, context) {
    const { run: command, inputs, cwd, env, passEnv, tools, cache } = stage
    const outputs = await context.exec({
      command,
      inputs,
      outputs: namedOutputs(stage),
      cwd,
      env,
      passEnv,
      tools,
      cache,
    })
    return { status: 'passed', outputs }
  },
}
