import { describeUsage } from '../agents/usage.js'
import { distinctFindings, type Finding, placeOf } from '../engine/findings.js'
import { count, formatDuration, indent, listed } from '../support/words.js'
import type { RunSummary, StageReport } from './events.js'
import { oneLine, plain } from './plain.js'
import { statusMark } from './progress.js'
import { type Colors, table } from './screen.js'

const MOST_QUIET_ROWS = 20
const MOST_PROBLEMS = 10

/** The findings that stand at the end of a run. */
export const findingsOf = ({ stages }: RunSummary): Finding[] =>
  distinctFindings(Object.values(stages).flatMap(({ findings = [] }) => findings))

export function stateOf({ status, cached, milliseconds }: StageReport): string {
  if (status === 'passed') return cached ? 'cached' : `ran in ${formatDuration(milliseconds)}`
  if (status === 'hit' || status === 'will-run') return status.replace('-', ' ')
  return cached ? `${status}, cached` : status
}

export function detailOf({ status, cached, reason, message }: StageReport): string {
  const result = status === 'passed' || status === 'hit' ? message : ''
  const why = cached || reason === message || reason === 'its needs ran' ? '' : reason
  // Next to "failed", the bare reason would read as the cause of the failure.
  if (why && (status === 'failed' || status === 'halted')) return oneLine(`ran because: ${why}`)
  return oneLine([why, result].filter(Boolean).join('; ') || (cached || result ? '' : (message.split('\n')[0] ?? '')))
}

/** What a person reads when a run has ended. */
export function describeRun(summary: RunSummary, colors: Colors): string {
  const findings = findingsOf(summary)
  const dismissed = findings.filter(({ dismissal }) => dismissal).length
  const sections = [
    ...answersOf(summary),
    ...findings.filter(({ dismissal }) => !dismissal).map((finding) => describeFinding(finding, colors)),
    dismissed > 0 && colors.dim(`${count(dismissed, 'finding')} dismissed.`),
    stageRows(summary, colors).join('\n'),
    ...summary.problems.slice(0, MOST_PROBLEMS).map(({ stage, status, message }) => {
      const title = (status === 'failed' ? colors.red : colors.yellow)(`${oneLine(stage)} ${status}:`)
      return `${title}\n${plain(indent(message, '  '))}`
    }),
    closingLines(summary, colors).join('\n'),
  ]
  return `\n${sections.filter(Boolean).join('\n\n')}\n`
}

/** The point of an `ask` target is its answer. */
function answersOf({ targets, stages, status }: RunSummary): string[] {
  const answers = targets.map((name) => stages[name]).filter((stage) => stage?.kind === 'ask' && status !== 'planned')
  return answers.flatMap((stage) => [stage?.outputs.text ?? []].flat()).map((text) => plain(`${text}`))
}

function describeFinding(finding: Finding, colors: Colors): string {
  const { id, severity, message, source, line, reviewer, isBlocking } = finding
  const title = [
    colors.bold(id),
    (isBlocking ? colors.red : colors.yellow)(severity),
    oneLine(placeOf(finding)),
    colors.dim(`(${oneLine(reviewer)})`),
  ]
  const excerpt = (source?.lines ?? []).map((text, index) => {
    const number = (source?.start ?? 0) + index
    const shown = plain(`  ${number === line ? '>' : ' '} ${`${number}`.padStart(4)} | ${text}`)
    return number === line ? shown : colors.dim(shown)
  })
  return [title.filter(Boolean).join('  '), plain(indent(message, '  ')), ...excerpt].join('\n')
}

function stageRows({ stages }: RunSummary, colors: Colors): string[] {
  const all = Object.entries(stages)
  const isQuiet = ({ status, cached }: StageReport) =>
    status === 'skipped' || status === 'hit' || (status === 'passed' && cached)
  const quiet = all.filter(([, report]) => isQuiet(report))
  const shown = quiet.length > MOST_QUIET_ROWS ? all.filter(([, report]) => !isQuiet(report)) : all
  const rows = table(shown.map(([name, report]) => [oneLine(name), stateOf(report), detailOf(report)]))
  const skipped = quiet.filter(([, { status }]) => status === 'skipped').length
  const rest = `  ${count(quiet.length - skipped, 'stage')} cached${skipped > 0 ? `, ${skipped} skipped` : ''}`
  return [
    ...shown.map(([, report], index) => `${statusMark(report, colors)} ${rows[index]}`),
    ...(shown === all ? [] : [colors.dim(rest)]),
  ]
}

export function totalsOf({ status, stages, milliseconds, calls, usage, saved, mostCalls = 0 }: RunSummary): string[] {
  if (status === 'planned') {
    const caveat = ', not counting retries after provider errors, or the splitting of a diff that does not exist yet'
    return [
      `Nothing was run. The build would make ${mostCalls === 0 ? 'no agent call' : `at most ${count(mostCalls, 'agent call')}${caveat}`}.`,
    ]
  }
  const done = Object.values(stages).filter(
    (stage) => stage.status !== 'skipped' && !['group', 'pipeline'].includes(stage.kind),
  )
  const cached = done.filter((stage) => stage.cached).length
  const spent = calls > 0 ? `${count(calls, 'agent call')} (${describeUsage(usage)})` : 'no agent call'
  const savedCalls = saved.calls > 0 ? ` and ${count(saved.calls, 'agent call')} (${describeUsage(saved.usage)})` : ''
  return [
    `${status[0]?.toUpperCase()}${status.slice(1)} in ${formatDuration(milliseconds)}: ${done.length - cached} ran, ${cached} cached, ${spent}.`,
    ...(saved.milliseconds > 0 ? [`The cache saved ${formatDuration(saved.milliseconds)}${savedCalls}.`] : []),
  ]
}

function closingLines(summary: RunSummary, colors: Colors): string[] {
  const { status, change, halt, next } = summary
  const [headline = '', ...savings] = totalsOf(summary)
  const tint = {
    passed: colors.green,
    failed: colors.red,
    halted: colors.yellow,
    interrupted: colors.yellow,
    planned: String,
    running: String,
  }
  return [
    tint[status](headline),
    ...savings,
    change &&
      oneLine(
        `A change to ${count(change.files.length, 'file')} is ready: ${listed(change.files)}. See it with \`unison diff\`.`,
      ),
    halt && halt.refs.length > 0 && `The work is kept under refs/unison/runs/${summary.run}/`,
    next && `${colors.bold('Next:')} ${plain(next)}`,
  ].filter((line) => typeof line === 'string')
}
