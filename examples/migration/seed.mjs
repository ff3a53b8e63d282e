// Writes the 40 CommonJS files that there are to migrate.
import { mkdirSync, writeFileSync } from 'node:fs'

mkdirSync('src', { recursive: true })
for (let factor = 1; factor <= 40; factor++) {
  writeFileSync(`src/times-${factor}.js`, `module.exports = (value) => value * ${factor}\n`)
}
