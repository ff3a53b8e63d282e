// The command that every package runs, and what it must produce.
import { readFileSync } from 'node:fs'
import { join, posix } from 'node:path'
import { readIfThere } from '../support/files.js'
import { OUTPUT } from './layout.js'

/** It lies beside the repository, where no tool sees it. Each command that really runs adds a line. */
export const COMMAND_LOG = 'commands.log'

export function buildCommand(workspace) {
  const log = posix.relative(`/repository/${workspace.directory}`, `/${COMMAND_LOG}`)
  return `mkdir -p dist && cksum ${filesRead(workspace).join(' ')} > ${OUTPUT} && echo ${workspace.name} >> ${log}`
}

/** The dependencies' outputs are among them, so a wrong order or a stale hit shows in the result. */
const filesRead = ({ directory, sources, dependencies }) => [
  sources[0],
  ...dependencies.map((other) => posix.relative(`/${directory}`, `/${other.directory}/${OUTPUT}`)),
]

export function checkOutputs(root, packages) {
  for (const workspace of packages) {
    const folder = join(root, workspace.directory)
    const lines = filesRead(workspace).map((path) => {
      const bytes = readFileSync(join(folder, path))
      return `${checksum(bytes)} ${bytes.length} ${path}\n`
    })
    if (readIfThere(join(folder, OUTPUT)) !== lines.join(''))
      throw new Error(`${workspace.directory}/${OUTPUT} is missing or stale.`)
  }
}

const CRC_TABLE = Int32Array.from({ length: 256 }, (_, byte) => {
  let value = byte << 24
  for (let bit = 0; bit < 8; bit++) value = value < 0 ? (value << 1) ^ 0x04c11db7 : value << 1
  return value
})

/** The CRC of POSIX `cksum`, which also covers the length. */
function checksum(bytes) {
  const step = (value, byte) => (value << 8) ^ CRC_TABLE[(value >>> 24) ^ byte]
  let value = 0
  for (let index = 0; index < bytes.length; index++) value = step(value, bytes[index])
  for (let length = bytes.length; length > 0; length >>>= 8) value = step(value, length & 255)
  return ~value >>> 0
}
