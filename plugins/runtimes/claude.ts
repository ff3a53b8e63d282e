import type { Runtime, RuntimeCall } from 'unison-build/plugin'
import { type ClaudeEvent, ClaudeStream } from './claude-stream.js'

const READ_TOOLS = ['Read', 'Grep', 'Glob']
const WRITE_TOOLS = [...READ_TOOLS, 'Edit', 'Write', 'NotebookEdit', 'Bash']

export const claude: Runtime = {
  executable: () => 'claude',
  install: 'npm install --global @anthropic-ai/claude-code',
  can: { stream: true, cost: true, mcp: true },
  caution: (environment) =>
    environment.ANTHROPIC_API_KEY && 'ANTHROPIC_API_KEY is set, so Claude Code bills that key and not a subscription.',

  async call(call) {
    const stream = new ClaudeStream(call)
    const result = await call.spawn({
      command: [
        call.executable,
        '-p',
        '--output-format',
        'stream-json',
        '--verbose',
        ...agentFlags(call),
        ...accessFlags(call),
      ],
      // A prompt that starts with a slash would be run as a command of the CLI, and never reach the model.
      input: call.prompt.trimStart().startsWith('/') ? `The request:\n${call.prompt}` : call.prompt,
      onEvent: (event) => stream.read(event as ClaudeEvent),
    })
    return stream.result(result)
  },
}

function agentFlags({ agent, schema, usdLeft, file }: RuntimeCall): string[] {
  return [
    ...(agent.model ? ['--model', agent.model] : []),
    ...(agent.effort ? ['--effort', agent.effort] : []),
    ...(agent.systemPrompt ? ['--append-system-prompt-file', file('system.md', agent.systemPrompt)] : []),
    // The schema becomes a tool's parameters, which must be an object.
    ...(schema?.type === 'object' ? ['--json-schema', JSON.stringify({ ...schema, $schema: undefined })] : []),
    ...(usdLeft === undefined ? [] : ['--max-budget-usd', String(Math.max(usdLeft, 0.0001))]),
    ...(agent.mcp ? ['--mcp-config', file('mcp.json', JSON.stringify({ mcpServers: mcpServers(agent.mcp) }))] : []),
    '--strict-mcp-config',
  ]
}

const mcpServers = (servers: Record<string, object>) =>
  Object.fromEntries(
    Object.entries(servers).map(([name, server]) => [name, 'url' in server ? { type: 'http', ...server } : server]),
  )

function accessFlags(call: RuntimeCall): string[] {
  const { agent, access, root, cwd, commands, denied } = call
  const permissions = {
    allow: [...commandRules(commands), ...Object.keys(agent.mcp ?? {}).map((server) => `mcp__${server}`)],
    // A rule's path is absolute when it starts with two slashes.
    deny: [
      ...commandRules(denied.commands),
      ...denied.paths.flatMap((path) => [`Edit(/${path})`, `Edit(/${path}/**)`]),
    ],
  }
  const mode = access === 'read' ? 'dontAsk' : 'acceptEdits'
  return [
    ...(access === 'write' && agent.permissions === 'bypass'
      ? ['--dangerously-skip-permissions']
      : ['--permission-mode', mode]),
    ...['--tools', (access === 'read' ? READ_TOOLS : WRITE_TOOLS).join(',')],
    ...['--settings', call.file('settings.json', JSON.stringify({ permissions }))],
    // The tree under review could otherwise bring its own hooks and permissions.
    ...['--setting-sources', 'user'],
    ...(root === cwd ? [] : ['--add-dir', root]),
  ]
}

/** The CLI checks each part of a compound line by itself, so each part needs a rule. */
function commandRules(commands: string[]): string[] {
  const parts = commands.flatMap((line) => [
    line,
    ...(line.match(/(?:'[^']*'|"(?:\\.|[^"\\])*"|>&|[^'"&|;\n])+/g) ?? []),
  ])
  const escaped = parts.map((part) => part.trim().replace(/[\\()]/g, '\\$&')).filter(Boolean)
  return [...new Set(escaped)].flatMap((part) => [`Bash(${part})`, `Bash(${part} *)`])
}
