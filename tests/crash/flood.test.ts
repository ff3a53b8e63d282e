import { spawn } from 'node:child_process'
import { statSync } from 'node:fs'
import { expect, onTestFinished, test } from 'vitest'
import { CLI, createRepository, follow } from '../rig/index.js'

const GIGABYTE = 1_000_000_000
const LINES = `yes 'a line of output, about as long as a compiler would print it' | head -c ${GIGABYTE}`

// The command's parent is Unison, and the kernel keeps its peak.
const NOTE_PEAK = 'grep VmHWM /proc/$PPID/status > "$HOME/peak"'

test.for([
  { name: 'lines', flood: LINES, isBlocked: false },
  { name: 'lines, behind a pipe that is not read meanwhile', flood: LINES, isBlocked: true },
  { name: 'short lines, behind such a pipe', flood: `yes | head -c ${GIGABYTE}`, isBlocked: true },
  { name: 'bytes without a line break', flood: `head -c ${GIGABYTE} /dev/zero`, isBlocked: false },
])('a command that prints 1 GB of $name keeps Unison under 200 MB (B28)', async ({ name, flood, isBlocked }) => {
  const repository = createRepository()
  const last = repository.standIn(() => 'The end')
  repository.configure({ stages: { flood: { run: `${flood}; ${NOTE_PEAK}; ${last.line}`, cache: true } } })
  const child = spawn(process.execPath, [CLI, 'build', 'flood'], { cwd: repository.root, env: repository.env })
  onTestFinished(() => void child.kill('SIGKILL'))
  if (isBlocked) await last.call(1)
  const { code, stdout } = await follow(child).done
  const megabytes = (Number(/\d+/.exec(repository.outside.read('home/peak'))[0]) * 1024) / 1e6
  process.stdout.write(`Peak memory with 1 GB of ${name}: ${Math.round(megabytes)} MB\n`)
  expect(code).toBe(0)
  expect(megabytes).toBeLessThan(200)
  expect(stdout.slice(-2000)).toContain('The end')
  const log = repository.stored('runs').find((path) => path.endsWith('.log'))
  expect(statSync(log).size).toBe(GIGABYTE + 'The end'.length)
})
