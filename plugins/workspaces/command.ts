// Turns a package's script into a command that runs it as the package manager would, without starting one.
import { literal } from 'unison-build/plugin'
import type { Task } from './task.js'
import type { Step } from './task-graph.js'
import { scriptOf } from './workspace.js'

type Variables = Record<string, string | number | boolean>

export function commandFor(
  step: Step,
  runsPreAndPost: boolean,
  globalEnv: string[],
): { run: string; env: Task['env'] } {
  const { env } = step.settings
  const line = literal(shellLine(step, runsPreAndPost))
  const names = Array.isArray(env) ? globalEnv.concat(env) : globalEnv
  const values = Object.assign(npmVariables(step), Array.isArray(env) ? undefined : env)
  if (names.length === 0) return { run: line, env: values }
  // A stage's `env` either names variables or sets them, so here the shell must do the setting.
  const assignments = Object.entries(values).map(([name, value]) => `${name}=${quoted(`${value}`)}`)
  return { run: `export ${assignments.join(' ')}; ${line}`, env: names }
}

function npmVariables({ member: { manifest }, task }: Step): Variables {
  const variables: Variables = { npm_lifecycle_event: task }
  if (typeof manifest.name === 'string') variables.npm_package_name = literal(manifest.name)
  if (typeof manifest.version === 'string') variables.npm_package_version = literal(manifest.version)
  return variables
}

/**
 * Arguments after `--` are appended to the line. With pre and post scripts they go to a function, which appends them
 * to the main script alone. `eval` keeps a script's comments and syntax to itself.
 */
function shellLine({ member, task, script = '' }: Step, runsPreAndPost: boolean): string {
  const hook = (name: string) => {
    const text = runsPreAndPost ? scriptOf(member, name) : undefined
    return text && `(npm_lifecycle_event=${quoted(name)}; eval ${quoted(text)})`
  }
  const before = hook(`pre${task}`)
  const after = hook(`post${task}`)
  if (!before && !after) return script
  const main = `(eval ${quoted(script)} \${1+'"$@"'})`
  return `scripts() { ${[before, main, after].filter(Boolean).join(' && ')}; }; scripts`
}

const quoted = (word: string) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`)
