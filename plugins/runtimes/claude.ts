import type { Runtime, RuntimeCall } from 'unison-build/plugin'
import { accessFlags } from './claude-permissions.js'
import { type ClaudeEvent, ClaudeStream } from './claude-stream.js'
import { withInstructions } from './instructions.js'

const INSTRUCTION_FILES = ['CLAUDE.md', '.claude/CLAUDE.md', 'AGENTS.md']

export const claude: Runtime = {
  executable: () => 'claude',
  install: 'npm install --global @anthropic-ai/claude-code',
  can: { stream: true, cost: true, mcp: true },
  caution: (environment) =>
    environment.ANTHROPIC_API_KEY && 'ANTHROPIC_API_KEY is set, so Claude Code bills that key and not a subscription.',

  async call(call) {
    const stream = new ClaudeStream(call)
    const prompt = withInstructions(call, INSTRUCTION_FILES)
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
      input: prompt.trimStart().startsWith('/') ? `The request:\n${prompt}` : prompt,
      // Otherwise "@~/file" in a diff or a log attaches that file, whatever the permissions say.
      environment: { CLAUDE_CODE_DISABLE_FILE_MENTIONS: '1' },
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
