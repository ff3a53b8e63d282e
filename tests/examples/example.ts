import { execFileSync, spawn } from 'node:child_process'
import { cpSync, mkdirSync, symlinkSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { CLI, createRepository, follow, PROJECT, type Repository } from '../rig/index.js'

/** A repository whose one commit is the example, with `unison` on its PATH. */
export function copyOf(example: string) {
  const repository = createRepository({}, { isUnborn: true })
  cpSync(join(PROJECT, 'examples', example), repository.root, { recursive: true })
  repository.commit()
  addProgram(repository, 'unison', CLI)
  return repository
}

export function addProgram({ outside, env }: Repository, name: string, path: string) {
  mkdirSync(outside.path('bin'), { recursive: true })
  symlinkSync(path, outside.path(`bin/${name}`))
  env.PATH = [outside.path('bin'), env.PATH].join(delimiter)
}

/** The interpreter itself: a version manager's shim would not work with the rig's PATH. */
export const findPython = () =>
  execFileSync('python3', ['-c', 'import sys; print(sys.executable)'], { encoding: 'utf8' }).trim()

/** Resolves to `{ code, stdout, stderr, output }`. */
export const runIn = ({ root, env }: Repository, program: string, ...args: string[]) =>
  follow(spawn(program, args, { cwd: root, env, stdio: ['ignore', 'pipe', 'pipe'] })).done
