import type { Tasks, WorkspaceOptions } from '../task.js'

/** The arguments for `workspaces()`, and what the user should know about them. */
export interface Proposal {
  tasks: Tasks
  options: WorkspaceOptions
  notes: string[]
}

/** The call as it stands among the `stages` of a config, a task on each line. */
export function sourceOf({ tasks, options }: Proposal): string[] {
  const entries = Object.entries(tasks).map(([name, task]) => `  ${property(name, task)},`)
  if (Object.keys(options).length === 0) return ['...workspaces({', ...entries, '}),']
  const lines = ['{', ...entries, '},', `${valueSource(options)},`]
  return ['...workspaces(', ...lines.map((line) => `  ${line}`), '),']
}

const property = (key: string, value: unknown) =>
  `${/^[A-Za-z_]\w*$/.test(key) ? key : valueSource(key)}: ${valueSource(value)}`

function valueSource(value: unknown): string {
  if (typeof value === 'string') return `'${JSON.stringify(value).slice(1, -1).replaceAll("'", "\\'")}'`
  if (Array.isArray(value)) return `[${value.map(valueSource).join(', ')}]`
  if (typeof value !== 'object' || value === null) return `${value}`
  const properties = Object.entries(value).flatMap(([key, item]) => (item === undefined ? [] : property(key, item)))
  return properties.length > 0 ? `{ ${properties.join(', ')} }` : '{}'
}
