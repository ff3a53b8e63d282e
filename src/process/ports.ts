import { once } from 'node:events'
import { type AddressInfo, createServer } from 'node:net'

const RECENT = 1000
const given: number[] = []

/** A loopback port that nothing listens on, and that was not just given to somebody else. */
export async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1')
  await once(server, 'listening')
  const { port } = server.address() as AddressInfo
  await once(server.close(), 'close')
  if (given.includes(port)) return freePort()
  if (given.push(port) > RECENT) given.shift()
  return port
}
