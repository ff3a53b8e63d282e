import { execFileSync } from 'node:child_process'
import { readdirSync, readFileSync } from 'node:fs'

export interface ProcessRow {
  id: number
  parent: number
  group: number
  hasInEnvironment(text: string): boolean
}

/** The processes that are alive. Zombies are not. */
export const processTable = (): ProcessRow[] => (process.platform === 'linux' ? fromProc() : fromPs())

function fromProc(): ProcessRow[] {
  return readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .flatMap((name) => {
      const stat = readProc(`/proc/${name}/stat`)
      const [state, parent, group] = stat.slice(stat.lastIndexOf(')') + 2).split(' ')
      if (!state || state === 'Z') return []
      const hasInEnvironment = (text: string) => readProc(`/proc/${name}/environ`).includes(text)
      return [{ id: Number(name), parent: Number(parent), group: Number(group), hasInEnvironment }]
    })
}

// A process may end, or belong to another user, between the listing and the read.
function readProc(path: string): string {
  try {
    return readFileSync(path, 'latin1')
  } catch {
    return ''
  }
}

function fromPs(): ProcessRow[] {
  const table = execFileSync('/bin/ps', ['-axEww', '-o', 'pid=,ppid=,pgid=,stat=,command='], { maxBuffer: 1 << 28 })
  return `${table}`.split('\n').flatMap((line) => {
    const [id, parent, group, state] = line.trim().split(/\s+/, 4)
    if (!state || state.startsWith('Z')) return []
    return [
      {
        id: Number(id),
        parent: Number(parent),
        group: Number(group),
        hasInEnvironment: (text: string) => line.includes(text),
      },
    ]
  })
}
