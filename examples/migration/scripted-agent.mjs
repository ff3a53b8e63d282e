// A script that stands in for a coding agent. No model is involved: it replaces one phrase.
import { readFileSync, writeFileSync } from 'node:fs'

const file = process.env.UNISON_ITEM
writeFileSync(file, readFileSync(file, 'utf8').replace('module.exports =', 'export default'))
console.log(`Converted ${file}.`)
