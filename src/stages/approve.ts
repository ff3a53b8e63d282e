import type { ApproveStage } from '../config/types.js'
import type { StageKind } from '../engine/kind.js'
import { shellWord } from '../support/words.js'

export const approve: StageKind<ApproveStage> = {
  fields: { approve: 'text', edit: 'text' },
  outputs: () => ['text'],

  async run(stage, context) {
    const { isApproved, text } = await context.question({ text: stage.approve, edit: stage.edit })
    if (isApproved) return { status: 'passed', message: 'approved', outputs: { text } }
    return { status: 'failed', message: 'It was rejected.', next: `unison approve ${shellWord(context.name)}` }
  },
}
