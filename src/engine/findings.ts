import { existsSync } from 'node:fs'
import type { Severity } from '../config/types.js'
import { isRecord, once, remember } from '../support/collections.js'
import { digestData } from '../support/digest.js'
import { FORMAT, isKnownFormat, parseJson, writeAtomically } from '../support/disk.js'
import { UserError } from '../support/errors.js'
import { readTextFile } from '../support/text-file.js'

export interface ReportedFinding {
  severity: Severity
  file: string | null
  line: number | null
  message: string
  reviewer: string
  /** A rejection rests on it. */
  isBlocking: boolean
  source?: { start: number; lines: string[] }
}

export interface Finding extends ReportedFinding {
  /** As in `F1`. It holds for one run. */
  id: string
  /** It holds for as long as the file and the message do, wherever the line moves. */
  fingerprint: string
  /** The reason, if it was dismissed. */
  dismissal?: string | undefined
}

export interface Dismissal {
  fingerprint: string
  file: string | null
  message: string
  reason: string
}

export const SEVERITIES = ['critical', 'high', 'medium', 'low'] as const

const gravestFirst = (a: Finding, b: Finding) =>
  Number(b.isBlocking) - Number(a.isBlocking) || SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity)

/** Reviewers who say the same make one finding, as grave as any of them made it. */
export function distinctFindings(findings: Finding[]): Finding[] {
  const byId = new Map<string, Finding>()
  for (const finding of findings) {
    const known = byId.get(finding.id)
    if (!known || gravestFirst(finding, known) < 0) byId.set(finding.id, finding)
  }
  return [...byId.values()]
}

export const placeOf = ({ file, line }: ReportedFinding): string => (file ? `${file}${line ? `:${line}` : ''}` : '')

export const describeFinding = (finding: Finding): string =>
  `${[finding.id, finding.severity, placeOf(finding)].filter(Boolean).join(' ')}\n${finding.message}`

export function readDismissals(path: string): Dismissal[] {
  if (!existsSync(path)) return []
  const data = parseJson(readTextFile(path, path))
  const list = isRecord(data) && isKnownFormat(data.format, path) ? data.dismissals : undefined
  const isDismissal = (entry: unknown) =>
    isRecord(entry) && typeof entry.fingerprint === 'string' && typeof entry.reason === 'string'
  if (Array.isArray(list) && list.every(isDismissal)) return list
  throw new UserError(
    `${path} is not valid: expected JSON such as { "format": 1, "dismissals": [{ "fingerprint": "…", "reason": "…" }] }.`,
  )
}

export const writeDismissals = (path: string, dismissals: Dismissal[]): void =>
  writeAtomically(path, `${JSON.stringify({ format: FORMAT, dismissals }, null, 2)}\n`)

/** Numbers the findings of one run, and applies dismissals. That happens after the cache, so dismissing is free. */
export class FindingRegister {
  readonly #numbers = new Map<string, string>()
  readonly dismissals: () => Map<string, string>
  /** Every finding that was given a number, from any round. */
  readonly all = new Map<string, Finding>()

  constructor(dismissalsPath: string) {
    this.dismissals = once(
      () => new Map(readDismissals(dismissalsPath).map(({ fingerprint, reason }) => [fingerprint, reason])),
    )
  }

  enter(reported: ReportedFinding): Finding {
    const fingerprint = digestData([reported.file, reported.message.trim()]).slice(0, 16)
    const id = remember(this.#numbers, fingerprint, () => `F${this.#numbers.size + 1}`)
    const finding = { ...reported, id, fingerprint, dismissal: this.dismissals().get(fingerprint) }
    this.all.set(id, finding)
    return finding
  }
}
