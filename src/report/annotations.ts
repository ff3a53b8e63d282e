// The report formats that machines read: SARIF, and GitHub's workflow commands.
import type { Finding } from '../engine/findings.js'
import type { RunSummary } from './events.js'
import { plain, plainJson } from './plain.js'
import { findingsOf } from './summary.js'

const levelOf = ({ isBlocking, severity }: Finding) => (isBlocking ? 'error' : severity === 'low' ? 'note' : 'warning')

export function sarifReport(summary: RunSummary): string {
  const findings = findingsOf(summary)
  const rules = [...new Set(findings.map(({ severity }) => severity))].map((severity) => ({
    id: `review/${severity}`,
    shortDescription: { text: `A ${severity} finding of a review` },
  }))
  // No results from a run that did not finish must not read as no findings.
  const invocation = {
    executionSuccessful:
      summary.status === 'passed' || summary.problems.every(({ stage }) => summary.stages[stage]?.findings),
    toolExecutionNotifications: summary.problems.map(({ stage, message }) => ({
      level: 'error',
      message: { text: `${stage}: ${message}` },
    })),
  }
  const run = {
    tool: { driver: { name: 'Unison', version: UNISON_VERSION, rules } },
    invocations: [invocation],
    results: findings.map(sarifResult),
  }
  return plainJson({ $schema: 'https://json.schemastore.org/sarif-2.1.0.json', version: '2.1.0', runs: [run] })
}

function sarifResult(finding: Finding) {
  const { id, severity, message, file, line, fingerprint, dismissal, reviewer } = finding
  const physicalLocation = file && {
    artifactLocation: { uri: file.split('/').map(encodeURIComponent).join('/') },
    ...(line && { region: { startLine: line } }),
  }
  return {
    ruleId: `review/${severity}`,
    level: levelOf(finding),
    message: { text: message },
    locations: physicalLocation ? [{ physicalLocation }] : [],
    partialFingerprints: { 'unison/v1': fingerprint },
    properties: { id, reviewer },
    ...(dismissal && { suppressions: [{ kind: 'external', justification: dismissal }] }),
  }
}

const asData = (text: string) => plain(text).replaceAll('%', '%25').replaceAll('\n', '%0A')
const asProperty = (text: string) => asData(text).replaceAll(':', '%3A').replaceAll(',', '%2C')

function workflowCommand(level: string, properties: Record<string, string | number | null>, message: string): string {
  const given = Object.entries(properties).flatMap(([name, value]) =>
    value === null ? [] : [`${name}=${asProperty(`${value}`)}`],
  )
  return `::${level === 'note' ? 'notice' : level} ${given.join(',')}::${asData(message)}\n`
}

export function githubReport(summary: RunSummary): string {
  const findings = findingsOf(summary).filter(({ dismissal }) => !dismissal)
  return [
    ...findings.map((finding) => {
      const { file, line, id, severity, message } = finding
      return workflowCommand(levelOf(finding), { file, line: file ? line : null, title: `${id} ${severity}` }, message)
    }),
    ...summary.problems.map(({ stage, status, message }) =>
      workflowCommand('error', { title: `${stage} ${status}` }, message),
    ),
  ].join('')
}
