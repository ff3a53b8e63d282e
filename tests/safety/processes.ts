import { readdirSync, readFileSync } from 'node:fs'
import { expect } from 'vitest'
import type { Repository } from '../rig/index.js'

function readProc(id: string, name: string) {
  try {
    return readFileSync(`/proc/${id}/${name}`, 'latin1')
  } catch {
    return ''
  }
}

/** The command lines of the live processes that inherited this repository's own HOME. */
export function processesOf(repository: Repository) {
  return readdirSync('/proc')
    .filter((id) => /^\d+$/.test(id) && readProc(id, 'environ').includes(`HOME=${repository.env.HOME}\0`))
    .map((id) => `${id} ${readProc(id, 'cmdline').replaceAll('\0', ' ')}`)
}

/** After `kill -9` it is the watchdog that ends them, a moment later. */
export const expectProcessesToEnd = (repository: Repository) =>
  expect.poll(() => processesOf(repository), { interval: 20, timeout: 15_000 }).toEqual([])
