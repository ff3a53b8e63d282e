// A command or an agent whose behaviour a test supplies. It reports to the test over a socket, and does as it is told.
const { readFileSync } = require('node:fs')
const { connect } = require('node:net')

const [socketPath, name, ...args] = process.argv.slice(2)
const prompt = process.env.UNISON_ACCESS ? readFileSync(0, 'utf8') : ''
const socket = connect(socketPath)
socket.write(`${JSON.stringify({ name, args, prompt, cwd: process.cwd(), env: process.env, pid: process.pid })}\n`)

let received = ''
socket.setEncoding('utf8').on('data', (text) => {
  const lines = (received + text).split('\n')
  received = lines.pop()
  for (const { stdout, stderr, exit, trap } of lines.map((line) => JSON.parse(line))) {
    if (trap) process.on(trap, () => socket.write(`${JSON.stringify({ trapped: trap })}\n`))
    if (stdout) process.stdout.write(stdout)
    if (stderr) process.stderr.write(stderr)
    if (exit === undefined) socket.write(`${JSON.stringify({ done: true })}\n`)
    else {
      process.exitCode = exit
      socket.end()
    }
  }
})
socket.on('error', () => process.exit(99))
