import { readFileSync, statSync } from 'node:fs'
import { codeOf, messageOf, UserError } from './errors.js'

const LARGEST = 10_000_000

/** Reads a file that a person wrote, without its byte order mark and with plain line ends. */
export function readTextFile(path: string, shownAs: string): string {
  try {
    if (statSync(path).size > LARGEST) throw new Error('it is over the limit of 10 MB')
    return new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(path)).replace(/\r\n?/g, '\n')
  } catch (error) {
    throw new UserError(`Cannot read ${shownAs}: ${CAUSES[codeOf(error) ?? ''] ?? messageOf(error)}.`)
  }
}

const CAUSES: Record<string, string> = {
  ENOENT: 'there is no such file',
  EISDIR: 'it is a folder',
  ERR_ENCODING_INVALID_ENCODED_DATA: 'it is not UTF-8 text. Save it as UTF-8',
}
