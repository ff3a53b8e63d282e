import { type Finding, placeOf } from '../engine/findings.js'
import { fenced } from '../support/words.js'
import type { RunSummary } from './events.js'
import { oneLine, plain } from './plain.js'
import { detailOf, findingsOf, stateOf, totalsOf } from './summary.js'

/** Text stays text: it cannot become HTML, a link, an image, a table cell or a mention. */
const escaped = (text: string) =>
  oneLine(text)
    .replace(/[\\`*_[\]<>|#&~]/g, '\\$&')
    .replace(/@(?=\w)/g, '@&#8203;')

export function markdownReport(summary: RunSummary): string {
  const stages = Object.entries(summary.stages)
  const findings = findingsOf(summary)
  const open = findings.filter(({ dismissal }) => !dismissal)
  const dismissed = findings.filter(({ dismissal }) => dismissal)
  const answers = stages.filter(([, { kind, outputs }]) => kind === 'ask' && typeof outputs.text === 'string')
  const sections = [
    `# Unison: ${summary.status}`,
    totalsOf(summary).join(' '),
    [
      '| Stage | Result | Details |',
      '|---|---|---|',
      ...stages.map(([name, report]) => `| ${escaped(name)} | ${stateOf(report)} | ${escaped(detailOf(report))} |`),
    ].join('\n'),
    ...summary.problems.map(({ stage, status, message }) => `## ${escaped(stage)} ${status}\n\n${fenced(message)}`),
    open.length > 0 && '## Findings',
    ...open.map(describeFinding),
    dismissed.length > 0 && '## Dismissed',
    ...dismissed.map(
      (finding) =>
        `- ${finding.id} ${escaped(placeOf(finding))}: ${escaped(finding.message)} (${escaped(finding.dismissal ?? '')})`,
    ),
    ...answers.map(([name, { outputs }]) => `## ${escaped(name)}\n\n${fenced(`${outputs.text}`)}`),
    summary.next && `Next:\n\n${fenced(summary.next, 'sh')}`,
  ]
  return plain(`${sections.filter(Boolean).join('\n\n')}\n`)
}

function describeFinding(finding: Finding): string {
  const { id, severity, message, source } = finding
  const excerpt = source && fenced(source.lines.map((text, index) => `${source.start + index} | ${text}`).join('\n'))
  return [`### ${id} ${severity} ${escaped(placeOf(finding))}`.trim(), escaped(message), excerpt]
    .filter(Boolean)
    .join('\n\n')
}
