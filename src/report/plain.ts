import { stripVTControlCharacters } from 'node:util'

// Controls other than tab and line feed, and the marks that reorder text on screen.
const UNSAFE = /[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu

/** Text that can neither drive a terminal nor issue a workflow command to a CI runner. */
export function plain(text: string): string {
  return (text.includes('\u001b') ? stripVTControlCharacters(text) : text)
    .replace(/\r\n?/g, '\n')
    .replace(UNSAFE, '')
    .replace(/^([^\S\n\u2028\u2029]*):(?=:)/gm, '$1: ')
    .replace(/##(?=(vso)?\[)/g, '## ')
}

/** JSON that is as safe to print. It parses to the same value. */
export function plainJson(value: unknown): string {
  const escaped = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`
  return `${JSON.stringify(value, null, 2)
    .replace(UNSAFE, escaped)
    .replace(/#(?=#(vso)?\[)/g, escaped)}\n`
}

export const oneLine = (text: string): string => plain(text).replace(/\s+/g, ' ').trim()
