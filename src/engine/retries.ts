import { setTimeout as sleep } from 'node:timers/promises'
import type { Failure } from '../agents/runtime.js'
import { totalUsage } from '../agents/usage.js'
import { formatDuration } from '../support/words.js'
import { Attempt, type Attempted, type Order } from './attempt.js'
import type { Job } from './job.js'
import { halted, type StageEnded } from './outcome.js'

const LONGEST_PAUSE = 15 * 60_000

export const RESUMED =
  'An earlier try at this was cut off. What it had edited is already in place: check it, and go on from there.'

/** Tries a call until it has an answer or a failure that will not pass. Failed tries cost no round. */
export async function attemptWithRetries(order: Order, canFallBack: boolean): Promise<Attempted> {
  const { job, startFrom } = order
  const attempts: Attempted[] = []
  const waitUntil = Date.now() + (canFallBack ? 0 : (job.session.options.wait ?? 0))
  for (let next = order; ; ) {
    const attempt = await new Attempt(next).make()
    attempts.push(attempt)
    const failures = attempts.flatMap((each) => (each.type === 'failure' ? [each.failure] : []))
    const pause = attempt.type === 'failure' ? pauseAfter(job, failures, waitUntil) : undefined
    if (attempt.type === 'answer' || pause === undefined)
      return { ...attempt, usage: totalUsage(attempts.map(({ usage }) => usage)) }
    const { kind, message } = attempt.failure
    job.session.emit({
      type: 'progress',
      stage: job.name,
      message: `${kind}; trying again${pause > 0 ? ` in ${formatDuration(pause)}` : ''}`,
    })
    await sleep(pause, undefined, { signal: job.session.signal }).catch(() => job.session.signal.throwIfAborted())
    const notes = [
      attempt.tree.id !== startFrom.id && !order.prompt.endsWith(RESUMED) && RESUMED,
      kind === 'invalid-answer' && `## Your last answer was refused\n${message} Answer again.`,
    ]
    next = {
      ...order,
      startFrom: { ...attempt.tree, changes: startFrom.changes },
      prompt: [order.prompt, ...notes].filter(Boolean).join('\n\n'),
      reason: `retry after ${kind}`,
    }
  }
}

/** How long to wait before the next try, or undefined if there is none. */
function pauseAfter({ session }: Job, failures: Failure[], waitUntil: number): number | undefined {
  const { retries, backoff } = session.project.settings.limits
  const { kind, retryAt } = failures.at(-1) as Failure
  const invalid = failures.filter((failure) => failure.kind === 'invalid-answer').length
  if (kind === 'invalid-answer') return invalid === 1 ? 0 : undefined
  const tries = failures.length - invalid
  const doubled = Math.min(backoff * 2 ** (tries - 1), LONGEST_PAUSE)
  if ((kind === 'rate-limit' || kind === 'server') && tries <= retries) return doubled
  if (kind !== 'rate-limit' && kind !== 'usage-window') return undefined
  // Only --wait gets this far.
  const left = waitUntil - Date.now()
  if (retryAt && retryAt > Date.now()) return retryAt <= waitUntil ? retryAt - Date.now() + backoff : undefined
  return left > 0 ? Math.min(doubled, left) : undefined
}

const ADVICE: Partial<Record<Failure['kind'], string>> = {
  login: 'Log in to its CLI, or check its key.',
  'rate-limit': 'The provider still refuses after retries.',
  server: 'The provider still fails after retries.',
  'context-overflow': 'Give it a smaller task, or a model with a larger window.',
  model: 'Check its `model`.',
  timeout: 'Raise `timeout` or `limits.idle` if the work needs longer.',
  'invalid-answer': 'It was asked twice.',
}

export const isProviderDown = ({ kind }: Failure): boolean =>
  ['rate-limit', 'usage-window', 'server', 'timeout'].includes(kind)

export function haltFor({ session }: Job, agent: string, { kind, message, retryAt }: Failure): StageEnded {
  if (kind === 'budget') return halted('limit', `${agent} was stopped. ${message}`)
  const reopening = retryAt ? `The limit lifts at ${new Date(retryAt).toLocaleString()}.` : undefined
  const canWait = (kind === 'usage-window' || kind === 'rate-limit') && session.options.wait === undefined
  const next = canWait ? session.options.command.replace(/( -- .*)?$/s, ' --wait 10h$1') : undefined
  return halted(
    kind,
    [`${agent} failed (${kind}). ${message}`, reopening, ADVICE[kind]].filter(Boolean).join('\n'),
    next,
  )
}
