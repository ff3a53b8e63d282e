import { setTimeout as sleep } from 'node:timers/promises'
import { processTable } from './process-table.js'

/** Processes that Unison started: those in these groups, those that inherited the marker, and all below them. */
export interface Family {
  groups: number[]
  /** The start of an environment entry. It finds a process that has left both its group and its parent. */
  marker: string
}

const GRACE = 5000
const KILL_WAIT = 2000

export const markerName = (run: string): string => `UNISON_PROCESS_${run.replaceAll('-', '_')}`

/** Asks a family to end, waits for it, and kills what is left when `isPatient` turns false or the grace is over. */
export async function endProcesses(family: Family, isPatient: () => boolean = () => true): Promise<void> {
  let alive = members(family, new Set())
  for (const id of alive) signal(id, 'SIGTERM')
  const startedAt = Date.now()
  for (let pause = 5; alive.size > 0 && Date.now() < startedAt + GRACE + KILL_WAIT; pause = Math.min(pause * 2, 50)) {
    if (!isPatient() || Date.now() >= startedAt + GRACE) for (const id of alive) signal(id, 'SIGKILL')
    await sleep(pause)
    alive = members(family, alive)
  }
}

function members({ groups, marker }: Family, known: Set<number>): Set<number> {
  const rows = processTable().filter((row) => row.id !== process.pid)
  const isMember = (row: (typeof rows)[number]) =>
    known.has(row.id) || groups.includes(row.group) || row.hasInEnvironment(marker)
  const found = new Set(rows.filter(isMember).map((row) => row.id))
  // A set's iterator also visits what is added on the way, so this reaches every generation.
  for (const id of found) for (const row of rows) if (row.parent === id) found.add(row.id)
  return found
}

/** Returns false if there was nobody to signal. */
export function signal(id: number, name: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(id, name)
  } catch {
    return false
  }
}
