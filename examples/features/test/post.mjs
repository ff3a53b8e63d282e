import assert from 'node:assert/strict'
import { describePost } from '../src/post.mjs'

assert.equal(describePost({ title: 'Hello, World!', text: 'word '.repeat(500) }), '/hello-world (3 min)')
console.log('Both features work together.')
