// Codex leaves what its sandbox refuses out of the event stream. Only its record of the session has those calls.
// That record is no public format, so whatever cannot be found or read counts as no refusal.
import { readdirSync, readFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'

export interface Refusal {
  operation: 'execute' | 'write'
  target: string
}

interface Entry {
  call_id?: string
  arguments?: string
  input?: string
  output?: unknown
}

// Some models call a tool with JSON, and others from a script. These patterns fit both.
const COMMANDS = /\bcmd"?\s*:\s*(["'`])((?:\\.|(?!\1)[^\\])*)\1/gs
const PATCHED_PATHS = /\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)(?=\n|\\n)/g
const HAS_FAILED = /(?:exited with code |exit_code\\*":)[1-9]/
const IS_BLOCKED = /read-only file system|operation not permitted|permission denied/i

export function refusalsIn(thread: string, startedAt: Date): Refusal[] {
  const requests = new Map<string | undefined, string>()
  return entriesOf(thread, startedAt).flatMap(({ call_id, arguments: json, input, output }) => {
    if (output !== undefined) return refusalsOf(requests.get(call_id) ?? '', JSON.stringify(output))
    requests.set(call_id, json ?? input ?? '')
    return []
  })
}

function refusalsOf(request: string, output: string): Refusal[] {
  const isCommandRefused = output.includes('reject command') || (HAS_FAILED.test(output) && IS_BLOCKED.test(output))
  const commands = isCommandRefused ? [...request.matchAll(COMMANDS)] : []
  const paths = output.includes('patch rejected') ? [...request.matchAll(PATCHED_PATHS)] : []
  return [
    ...commands.map(([, , text = '']): Refusal => ({ operation: 'execute', target: withoutEscapes(text) })),
    ...paths.map(([, target = '']): Refusal => ({ operation: 'write', target })),
  ]
}

const withoutEscapes = (text: string) => text.replace(/\\(.)/g, (_, letter) => (letter === 'n' ? '\n' : letter))

function entriesOf(thread: string, startedAt: Date): Entry[] {
  return [...new Set([startedAt, new Date()].map(folderOf))].flatMap((folder) => {
    try {
      const name = readdirSync(folder).find((each) => each.endsWith(`${thread}.jsonl`))
      const lines = name ? readFileSync(join(folder, name), 'utf8').split('\n').slice(0, -1) : []
      return lines.filter((line) => line.includes('"call_id"')).map((line) => JSON.parse(line).payload ?? {})
    } catch {
      return []
    }
  })
}

/** Records are filed by local date. */
function folderOf(date: Date): string {
  const parts = [date.getFullYear(), date.getMonth() + 1, date.getDate()].map((part) => `${part}`.padStart(2, '0'))
  return join(process.env.CODEX_HOME || join(homedir(), '.codex'), 'sessions', ...parts)
}
