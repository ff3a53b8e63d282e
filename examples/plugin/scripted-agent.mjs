// A script that stands in for a coding agent. No model is involved: it deletes the lines that the gate names.
import { readFileSync, writeFileSync } from 'node:fs'

const places = [...readFileSync(0, 'utf8').matchAll(/^(\S+):(\d+) Remove /gm)]
// From the last line up, so that the numbers stay true.
for (const [, file, line] of places.reverse()) {
  writeFileSync(
    file,
    readFileSync(file, 'utf8')
      .split('\n')
      .toSpliced(line - 1, 1)
      .join('\n'),
  )
}
console.log('Deleted the lines that the gate named.')
