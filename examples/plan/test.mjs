import assert from 'node:assert/strict'
import { toCsv } from './src/csv.mjs'

assert.match(toCsv([['a', 'b'], ['c']]), /^a[,;]b\nc$/)
