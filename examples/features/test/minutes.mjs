import assert from 'node:assert/strict'
import { minutes } from '../src/minutes.mjs'

assert.equal(minutes('word '.repeat(200)), 1)
assert.equal(minutes('word '.repeat(201)), 2)
