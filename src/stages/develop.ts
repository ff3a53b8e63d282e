import type { DevelopStage } from '../config/types.js'
import type { StageKind } from '../engine/kind.js'
import { Loop } from './loop.js'

const DEFAULT_ROUNDS = 5

export const develop: StageKind<DevelopStage> = {
  fields: { develop: 'agent', prompt: 'text', inputs: 'globs', until: 'gates', protect: 'globs', only: 'globs' },
  outputs: () => ['change', 'text'],
  yieldsChange: () => true,

  check: ({ prompt, until = [] }) => ({
    develop:
      prompt !== undefined || until.length > 0
        ? undefined
        : 'A develop stage needs a `prompt`, or `until` gates to make pass.',
    prompt: prompt === undefined || String(prompt).trim() ? undefined : 'The prompt is empty.',
  }),

  mostCalls: ({ rounds = DEFAULT_ROUNDS, prompt, checkFirst }, gateCalls) =>
    rounds * (1 + gateCalls) + (prompt === undefined || checkFirst ? gateCalls : 0),

  run(
    { develop: agent, prompt: task, rounds = DEFAULT_ROUNDS, checkFirst, allowEmpty = false, protect, only },
    context,
  ) {
    // Without a task there is no change of its own to judge, so reviews look at the whole branch.
    const base = task === undefined ? undefined : context.tree
    return new Loop(
      {
        ...{ agent, task, rounds, allowEmpty, protect, only },
        // With no task, nothing else in the key tells two loops of one agent apart.
        key: task === undefined ? { stage: context.name } : {},
        checkFirst: task === undefined || Boolean(checkFirst),
        check: (candidate, earlier) => context.build(undefined, candidate, { base, task, earlier }),
      },
      context,
    ).run()
  },
}
