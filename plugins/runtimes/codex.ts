import { mkdtemp, rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import type { McpServer, Runtime, RuntimeCall } from 'unison-build/plugin'
import { type CodexEvent, CodexStream } from './codex-stream.js'
import { withInstructions } from './instructions.js'
import { isStrict } from './strict-schema.js'

const INSTRUCTION_FILES = ['AGENTS.override.md', 'AGENTS.md']

export const codex: Runtime = {
  executable: () => 'codex',
  install: 'npm install --global @openai/codex',
  can: { stream: true, cost: false, mcp: true },
  caution: (environment) =>
    environment.CODEX_API_KEY && 'CODEX_API_KEY is set, so Codex bills that key and not a subscription.',

  async call(call) {
    const stream = new CodexStream(call)
    // The sandbox opens all of TMPDIR to a developer, and checkouts and worktrees may lie in the shared one.
    const temporary = await mkdtemp(join(tmpdir(), 'unison-'))
    try {
      const result = await call.spawn({
        command: [call.executable, 'exec', '--json', ...accessFlags(call), ...agentFlags(call), '-'],
        input: withInstructions(call, INSTRUCTION_FILES),
        environment: { TMPDIR: temporary },
        onEvent: (event) => stream.read(event as CodexEvent),
      })
      return stream.result(result)
    } finally {
      // Litter that cannot be removed must not cost an answer that is paid for.
      await rm(temporary, { recursive: true, force: true }).catch(() => {})
    }
  },
}

function agentFlags(call: RuntimeCall): string[] {
  const { agent, schema, file } = call
  const settings = Object.entries(settingsOf(call)).filter(([, value]) => value !== undefined)
  return [
    ...(agent.model ? ['--model', agent.model] : []),
    ...(schema && isStrict(schema) ? ['--output-schema', file('schema.json', JSON.stringify(schema))] : []),
    ...settings.flatMap(([key, value]) => ['-c', `${key}=${toml(value)}`]),
  ]
}

function accessFlags({ agent, access, root, cwd }: RuntimeCall): string[] {
  if (access === 'read') return ['--sandbox', 'read-only']
  if (agent.permissions === 'bypass') return ['--dangerously-bypass-approvals-and-sandbox']
  return ['--sandbox', 'workspace-write', ...(root === cwd ? [] : ['--add-dir', root])]
}

function settingsOf({ agent, access, commands, root, cwd }: RuntimeCall): Record<string, unknown> {
  const servers = Object.entries(agent.mcp ?? {}).map(([name, server]) => [`mcp_servers.${name}`, mcpSettings(server)])
  return {
    approval_policy: 'never',
    // A login shell would replace the PATH that points at the worktree's own tools.
    allow_login_shell: false,
    model_reasoning_effort: agent.effort,
    developer_instructions: agent.systemPrompt,
    // A worktree inherits the trust of its checkout, and the tree's own config could start servers outside the sandbox.
    projects: Object.fromEntries([root, cwd].map((folder) => [folder, { trust_level: 'untrusted' }])),
    // Without the network the sandbox refuses even a loopback port, and a test that starts a server fails.
    sandbox_workspace_write:
      access === 'write' ? { network_access: commands.length > 0, exclude_slash_tmp: true } : undefined,
    ...Object.fromEntries(servers),
  }
}

const mcpSettings = (server: McpServer) => ({
  ...('url' in server ? { url: server.url, http_headers: server.headers ?? {} } : server),
  default_tools_approval_mode: 'approve',
})

/** JSON's strings, lists and booleans are TOML's too, but for the DEL character. Tables differ. */
function toml(value: unknown): string {
  if (typeof value !== 'object' || value === null || Array.isArray(value))
    return JSON.stringify(value).replaceAll('\x7f', '\\u007f')
  return `{${Object.entries(value)
    .map(([key, item]) => `${JSON.stringify(key)}=${toml(item)}`)
    .join(',')}}`
}
