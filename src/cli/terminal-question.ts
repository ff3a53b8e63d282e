import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { createInterface } from 'node:readline/promises'
import type { Decision, Question } from '../engine/kind.js'
import type { Screen } from '../report/screen.js'
import { remove } from '../support/disk.js'
import { readTextFile } from '../support/text-file.js'

/** Gives undefined if the person leaves the question for later. */
export async function askAtTerminal(
  screen: Screen,
  stage: string,
  question: Question,
  signal: AbortSignal,
): Promise<Decision | undefined> {
  const choices = `[y]es, [n]o, ${question.edit === undefined ? '' : '[e]dit, '}[l]ater? `
  for (let text = question.edit; ; ) {
    screen.say('', ...(text === undefined ? [] : [text, '']), `${stage}: ${question.text}`)
    const answer = await readLine(screen, choices, signal)
    if (answer === undefined || /^l/i.test(answer)) return undefined
    if (/^(y|yes|n|no)$/i.test(answer)) return { isApproved: /^y/i.test(answer), text: text ?? question.text }
    if (/^e/i.test(answer) && text !== undefined) text = await editText(text)
  }
}

async function readLine({ stream }: Screen, prompt: string, signal: AbortSignal): Promise<string | undefined> {
  // Without the library's own terminal handling, Ctrl-C reaches the run as it does at any other time.
  const reader = createInterface({ input: process.stdin, output: stream, terminal: false })
  const ended = once(reader, 'close').then(() => undefined)
  const answer = await Promise.race([reader.question(prompt, { signal }).catch(() => undefined), ended])
  reader.close()
  return answer?.trim()
}

/** Opens the text in the user's editor. An editor that fails leaves the text as it was. */
export async function editText(text: string): Promise<string> {
  const folder = mkdtempSync(join(tmpdir(), 'unison-'))
  const file = join(folder, 'text.md')
  try {
    writeFileSync(file, `${text}\n`)
    const editor = process.env.VISUAL || process.env.EDITOR || 'vi'
    const [code] = await once(spawn('/bin/sh', ['-c', `${editor} "$1"`, 'editor', file], { stdio: 'inherit' }), 'exit')
    return code === 0 ? readTextFile(file, 'the edited text').trimEnd() : text
  } finally {
    remove(folder)
  }
}
