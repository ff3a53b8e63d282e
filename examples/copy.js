// Prints the path of a fresh copy of an example: cd "$(node examples/copy.js plan)"
import { readdirSync } from 'node:fs'
import { temporaryRepository } from './temporary-repository.js'

const entries = readdirSync(new URL('.', import.meta.url), { withFileTypes: true })
const examples = entries.filter((entry) => entry.isDirectory()).map(({ name }) => name)
const [example] = process.argv.slice(2)

if (examples.includes(example)) console.log(temporaryRepository(example))
else {
  console.error(`Name one of the examples: ${examples.join(', ')}.`)
  process.exitCode = 1
}
