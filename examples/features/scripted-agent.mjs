// A script that stands in for a coding agent. No model is involved: its edits are written out below.
import { readFileSync, writeFileSync } from 'node:fs'

const MINUTES = 'export const minutes = (text) => Math.ceil((text.match(/\\S+/g) ?? []).length / 200)\n'
const HASTY_SLUG = "export const slug = (title) => title.toLowerCase().replaceAll(' ', '-')\n"
const SLUG = "export const slug = (title) => (title.toLowerCase().match(/[a-z0-9]+/g) ?? []).join('-')\n"

const prompt = readFileSync(0, 'utf8')

if (process.env.UNISON_STAGE === 'minutes') {
  writeFileSync('src/minutes.mjs', MINUTES)
  console.log('Added minutes().')
} else {
  // It gets this right only once Unison has shown it the output of the failing test.
  const hasSeenFailure = prompt.includes('hello,-world!')
  writeFileSync('src/slug.mjs', hasSeenFailure ? SLUG : HASTY_SLUG)
  console.log(hasSeenFailure ? 'Added slug(), which drops punctuation.' : 'Added slug().')
}
