import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { linesOf, remove } from '../support/files.js'

const FILES = { 'stand-in.sh': readFileSync(new URL('stand-in.sh', import.meta.url), 'utf8'), 'count.txt': '0\n' }

export const standInCommand = (...args) => ['sh', 'stand-in.sh', ...args.map(String)]

export const standInAgent = (...args) => ({ runtime: 'command', command: standInCommand(...args) })

export const withStandIn = (tool) => ({ ...tool, files: () => ({ ...FILES, ...tool.files() }) })

const logOf = (copy) => join(copy.home, 'calls.log')

export const forgetCalls = (copy) => remove(logOf(copy))

/** What the stand-in itself recorded, whatever the tool says. */
export function callsMade(copy) {
  const seen = { calls: 0, mostAtOnce: 0 }
  let open = 0
  for (const line of linesOf(logOf(copy))) {
    const isStart = line.startsWith('start')
    open += isStart ? 1 : -1
    seen.calls += Number(isStart)
    seen.mostAtOnce = Math.max(seen.mostAtOnce, open)
  }
  return seen
}

export async function timeCalls(copy, command) {
  forgetCalls(copy)
  return { milliseconds: await copy.time(command), ...callsMade(copy) }
}
