// A script that stands in for a coding agent. No model is involved: it knows one plan, and one way to carry it out.
import { readFileSync, writeFileSync } from 'node:fs'

if (process.env.UNISON_ACCESS === 'read') {
  console.log('1. Make toCsv(rows) in src/csv.mjs return one line for each row.\n2. Separate fields with commas.')
} else {
  // This shows that the text which was approved is the text that the developer gets.
  const separator = readFileSync(0, 'utf8').includes('semicolons') ? ';' : ','
  writeFileSync(
    'src/csv.mjs',
    `export const toCsv = (rows) => rows.map((row) => row.join('${separator}')).join('\\n')\n`,
  )
  console.log('Wrote toCsv().')
}
