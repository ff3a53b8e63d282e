import { totalUsage } from '../agents/usage.js'
import type { CallTotal, HaltManifest, Offer, RunStatus, RunSummary } from '../report/events.js'
import type { LedgerLine } from '../store/ledger.js'
import { runStartTime } from '../store/runs.js'
import { remember, sum } from '../support/collections.js'
import { shellWord } from '../support/words.js'
import type { Builder } from './builder.js'
import type { Outcome } from './outcome.js'

export interface Problem {
  stage: string | null
  outcome: Outcome
}

export interface Verdict {
  status: RunStatus
  /** The gravest first. */
  problems: Problem[]
  offer: Offer | null
}

export function callTotals(lines: LedgerLine[]): CallTotal[] {
  const groups = new Map<string, LedgerLine[]>()
  for (const line of lines) remember(groups, `${line.stage}\n${line.agent}`, () => []).push(line)
  return [...groups.values()].map((group) => {
    const { stage, agent } = group[0] as LedgerLine
    return { stage, agent, calls: group.length, usage: totalUsage(group.map(({ usage }) => usage)) }
  })
}

export function summarize({ session, reports }: Builder, { status, problems, offer }: Verdict): RunSummary {
  const { id, options, budget, cache } = session
  const usage = totalUsage(budget.lines.map((line) => line.usage))
  const reused = [...cache.reused.values()]
  const savedCalls = reused.flatMap((entry) => entry.usage ?? [])
  const nextAfter = ({ outcome }: Problem) => ('next' in outcome && outcome.next) || options.command
  const halt = problems.flatMap((problem): HaltManifest[] => {
    const { stage, outcome } = problem
    if (outcome.status !== 'halted') return []
    return [
      {
        reason: outcome.reason,
        stage,
        message: outcome.message,
        files: outcome.files,
        usage,
        refs: session.refs,
        next: nextAfter(problem),
      },
    ]
  })
  const [gravest] = problems
  return session.redactor.data({
    ...{ run: id, status, halt: halt[0] ?? null, calls: budget.lines.length, usage },
    stages: Object.fromEntries(reports.inOrder().map(([name, report]) => [session.redactor.text(name), report])),
    targets: options.targets,
    command: options.command,
    startedAt: new Date(runStartTime(id)).toISOString(),
    milliseconds: Date.now() - runStartTime(id),
    problems: problems.map(({ stage, outcome }) => ({
      stage: stage ?? 'the run',
      status: outcome.status,
      message: outcome.message ?? '',
    })),
    next: gravest ? nextAfter(gravest) : offer && `unison apply ${shellWord(id)}`,
    change: offer,
    saved: {
      calls: savedCalls.length,
      milliseconds: sum(reused.map((entry) => entry.milliseconds)),
      usage: totalUsage(savedCalls),
    },
    callsBy: callTotals(budget.lines),
  })
}
