import { codeOf, isDiskFull, isUserError, messageOf } from '../support/errors.js'
import { listed } from '../support/words.js'
import type { Job } from './job.js'
import { causesOf, gravestFirst, isPending, type Outcome, StageEnded, type StageResult } from './outcome.js'
import { standsForInstances } from './scope.js'
import { storageHalt } from './session.js'

/** Nothing that goes wrong inside a stage is a pass, and nothing is thrown past the scheduler. */
export function outcomeOfError(error: unknown): Outcome {
  if (error instanceof StageEnded) return error.outcome
  if (isDiskFull(error)) return storageHalt(error)
  if (isUserError(error)) return { status: 'failed', message: error.message, next: error.next }
  // An error from the system says enough. Any other is a bug, and its stack is the report.
  const isSystemError = /^E[A-Z]+$/.test(codeOf(error) ?? '')
  return { status: 'failed', message: (!isSystemError && error instanceof Error && error.stack) || messageOf(error) }
}

/** How a stage ends when what it rests on did not pass. A stage that only gathers others ends as they did. */
export function blockedOutcome({ stage, scope }: Job, blockers: StageResult[]): Outcome {
  const names = listed(
    blockers.map(({ name }) => name),
    3,
  )
  if (blockers.every(isPending)) return { status: 'depends', message: `on ${names}` }
  const [cause] = gravestFirst(causesOf(blockers)) as [StageResult]
  const gathers = ['group', 'pipeline'].includes(stage.kindName) || standsForInstances(stage, scope)
  const message = `${names} did not pass`
  if (!gathers || cause.outcome.status === 'passed') return { status: 'skipped', message }
  return { ...cause.outcome, message, outputs: {} }
}
