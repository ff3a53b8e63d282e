import { type ChildProcess, spawn } from 'node:child_process'
import type { Socket } from 'node:net'
import { join } from 'node:path'
import { endProcesses } from './end-processes.js'
import { REAP_FLAG } from './exit.js'

// A shell costs a millisecond where Node costs twenty. Its input ends only when Unison dies.
const SCRIPT = 'while read -r line; do groups=$line; done; exec "$@" $groups'

/** Ends a run's processes if Unison is killed before it can end them itself. */
export class Watchdog {
  readonly #shell: ChildProcess
  #due: NodeJS.Timeout | undefined

  constructor(marker: string) {
    const reap = [process.execPath, join(import.meta.dirname, 'unison.cjs'), REAP_FLAG, marker]
    this.#shell = spawn('/bin/sh', ['-c', SCRIPT, 'unison-watchdog', ...reap], {
      cwd: '/',
      detached: true,
      stdio: ['pipe', 'ignore', 'ignore'],
    })
    // Without its watchdog a run still works, and still ends its processes when it stops in order.
    for (const emitter of [this.#shell, this.#shell.stdin]) emitter?.on('error', () => {})
    this.#shell.unref()
    ;(this.#shell.stdin as Socket | null)?.unref()
  }

  watch(groups: Set<number>): void {
    clearTimeout(this.#due)
    this.#shell.stdin?.write(`${[...groups].join(' ')}\n`)
  }

  /** For when a group has ended. Usually the next starts first, and one line tells of both. */
  watchSoon(groups: Set<number>): void {
    clearTimeout(this.#due)
    this.#due = setTimeout(() => this.watch(groups), 20).unref()
  }

  dismiss(): void {
    clearTimeout(this.#due)
    this.#shell.kill('SIGKILL')
  }
}

export async function reap([marker, ...groups]: string[]): Promise<void> {
  if (marker?.startsWith('UNISON_PROCESS_')) await endProcesses({ marker, groups: groups.map(Number) })
}
