import assert from 'node:assert/strict'
import { slug } from '../src/slug.mjs'

assert.equal(slug('Make for agents'), 'make-for-agents')
assert.equal(slug('Hello, World!'), 'hello-world')
