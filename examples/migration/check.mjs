import assert from 'node:assert/strict'
import { pathToFileURL } from 'node:url'

for (const file of process.argv.slice(2)) {
  const { default: times } = await import(pathToFileURL(file))
  assert.equal(times(2), 2 * Number(/\d+/.exec(file)), file)
}
