import assert from 'node:assert/strict'
import { cents } from './src/price.mjs'

assert.equal(cents('19.99'), 1999)
