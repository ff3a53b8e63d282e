// A script that stands in for a reviewer. No model is involved: it objects to eval() in src/price.mjs and to nothing else.
import { readFileSync } from 'node:fs'

const file = 'src/price.mjs'
const message = 'This runs its input as code. Parse it with Number().'
const findings = readFileSync(file, 'utf8')
  .split('\n')
  .flatMap((text, index) => (text.includes('eval(') ? [{ severity: 'critical', file, line: index + 1, message }] : []))

const answer =
  findings.length > 0
    ? { verdict: 'request_changes', summary: 'User input is run as code.', findings }
    : { verdict: 'pass', summary: 'No eval() found.', findings }
console.log(JSON.stringify(answer))
