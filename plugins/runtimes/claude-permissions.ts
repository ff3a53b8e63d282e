import type { RuntimeCall } from 'unison-build/plugin'

const READ_TOOLS = ['Read', 'Grep', 'Glob']
const WRITE_TOOLS = [...READ_TOOLS, 'Edit', 'Write', 'NotebookEdit', 'Bash']

/** The flags that say what Claude Code may do in one call. */
export function accessFlags(call: RuntimeCall): string[] {
  const { agent, access } = call
  const mode = access === 'read' ? 'dontAsk' : 'acceptEdits'
  const settings = { permissions: permissionsOf(call), hooks: hooksOf(call) }
  return [
    ...(access === 'write' && agent.permissions === 'bypass'
      ? ['--dangerously-skip-permissions']
      : ['--permission-mode', mode]),
    ...['--tools', (access === 'read' ? READ_TOOLS : WRITE_TOOLS).join(',')],
    ...['--settings', call.file('settings.json', JSON.stringify(settings))],
    // The tree under review could otherwise bring its own hooks and permissions.
    ...['--setting-sources', 'user'],
  ]
}

const permissionsOf = ({ agent, root, commands, denied }: RuntimeCall) => ({
  allow: [...commandRules(commands), ...Object.keys(agent.mcp ?? {}).map((server) => `mcp__${server}`)],
  // A rule's path is absolute when it starts with two slashes.
  deny: [...commandRules(denied.commands), ...denied.paths.flatMap((path) => [`Edit(/${path})`, `Edit(/${path}/**)`])],
  additionalDirectories: [root],
})

/** The CLI checks each part of a compound line by itself, so each part needs a rule. */
function commandRules(commands: string[]): string[] {
  const parts = commands.flatMap((line) => [
    line,
    ...(line.match(/(?:'[^']*'|"(?:\\.|[^"\\])*"|>&|[^'"&|;\n])+/g) ?? []),
  ])
  const escaped = parts.map((part) => part.trim().replace(/[\\()]/g, '\\$&')).filter(Boolean)
  return [...new Set(escaped)].flatMap((part) => [`Bash(${part})`, `Bash(${part} *)`])
}

/** No rule can match a line with a subshell, and some with redirections. A hook allows those, word for word. */
function hooksOf({ commands, file }: RuntimeCall) {
  const lines = commands.map((line) => line.trim()).filter((line) => !/^[\w ./:@,+-]*$/.test(line))
  if (lines.length === 0) return undefined
  const allow = JSON.stringify({ hookSpecificOutput: { hookEventName: 'PreToolUse', permissionDecision: 'allow' } })
  const script = `const { command } = JSON.parse(require('node:fs').readFileSync(0, 'utf8')).tool_input
if (${JSON.stringify(lines)}.includes(command.trim())) console.log(${JSON.stringify(allow)})`
  const command = [process.execPath, file('allow.cjs', script)].map(quoteForShell).join(' ')
  return { PreToolUse: [{ matcher: 'Bash', hooks: [{ type: 'command', command }] }] }
}

const quoteForShell = (word: string) => `'${word.replaceAll("'", "'\\''")}'`
