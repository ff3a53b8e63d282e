export type Exit =
  | { type: 'exited'; code: number }
  | { type: 'signalled'; signal: string }
  | { type: 'stopped' }
  | { type: 'unstarted'; message: string }

export const succeeded = (exit: Exit): boolean => exit.type === 'exited' && exit.code === 0

export function describeExit(exit: Exit): string {
  switch (exit.type) {
    case 'exited':
      return `exited with code ${exit.code}`
    case 'signalled':
      return `was killed by ${exit.signal}`
    case 'stopped':
      return 'was stopped'
    case 'unstarted':
      return `could not start: ${exit.message}`
  }
}

/** Starts Unison only to end the processes of a run that was killed. */
export const REAP_FLAG = '--end-processes-of-dead-run'
