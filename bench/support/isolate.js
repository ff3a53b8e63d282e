import { spawn, spawnSync } from 'node:child_process'
import { once } from 'node:events'

const UNSHARE = [
  '--map-root-user',
  '--net',
  'sh',
  '-c',
  'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec "$@"',
  'sh',
]

export const isIsolated = process.env.BENCH_IS_ISOLATED === '1'

/** Runs this program again with only loopback, and gives its exit code. Gives nothing if the work is to be done here. */
export async function runIsolated() {
  if (isIsolated || spawnSync('unshare', [...UNSHARE, 'true']).status !== 0) return undefined
  const child = spawn('unshare', [...UNSHARE, ...process.argv], {
    stdio: 'inherit',
    env: { ...process.env, BENCH_IS_ISOLATED: '1' },
  })
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => child.kill(signal))
  const [code] = await once(child, 'exit')
  return code ?? 1
}
