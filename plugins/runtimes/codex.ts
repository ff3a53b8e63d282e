import type { McpServer, Runtime, RuntimeCall } from 'unison-build/plugin'
import { type CodexEvent, CodexStream } from './codex-stream.js'

export const codex: Runtime = {
  executable: () => 'codex',
  install: 'npm install --global @openai/codex',
  can: { stream: true, cost: false, mcp: true },
  caution: (environment) =>
    environment.CODEX_API_KEY && 'CODEX_API_KEY is set, so Codex bills that key and not a subscription.',

  async call(call) {
    const stream = new CodexStream(call)
    const { agent, schema } = call
    const result = await call.spawn({
      command: [
        ...[call.executable, 'exec', '--json', ...accessFlags(call)],
        ...(agent.model ? ['--model', agent.model] : []),
        ...(schema && isStrict(schema) ? ['--output-schema', call.file('schema.json', JSON.stringify(schema))] : []),
        ...Object.entries(settingsOf(call)).flatMap(([key, value]) =>
          value === undefined ? [] : ['-c', `${key}=${toml(value)}`],
        ),
        '-',
      ],
      input: call.prompt,
      onEvent: (event) => stream.read(event as CodexEvent),
    })
    return stream.result(result)
  },
}

function accessFlags({ agent, access, root, cwd }: RuntimeCall): string[] {
  if (access === 'read') return ['--sandbox', 'read-only']
  if (agent.permissions === 'bypass') return ['--dangerously-bypass-approvals-and-sandbox']
  return ['--sandbox', 'workspace-write', ...(root === cwd ? [] : ['--add-dir', root])]
}

function settingsOf({ agent, access, commands }: RuntimeCall): Record<string, unknown> {
  const servers = Object.entries(agent.mcp ?? {}).map(([name, server]) => [`mcp_servers.${name}`, mcpSettings(server)])
  return {
    approval_policy: 'never',
    model_reasoning_effort: agent.effort,
    developer_instructions: agent.systemPrompt,
    // Without it the sandbox refuses even a loopback port, and a test that starts a server fails.
    'sandbox_workspace_write.network_access': access === 'write' ? commands.length > 0 : undefined,
    ...Object.fromEntries(servers),
  }
}

const mcpSettings = (server: McpServer) => ({
  ...('url' in server ? { url: server.url, http_headers: server.headers ?? {} } : server),
  default_tools_approval_mode: 'approve',
})

/** JSON's strings, lists and booleans are TOML's too. Only tables differ. */
function toml(value: unknown): string {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return JSON.stringify(value)
  return `{${Object.entries(value)
    .map(([key, item]) => `${JSON.stringify(key)}=${toml(item)}`)
    .join(',')}}`
}

interface SchemaNode {
  type?: unknown
  properties?: Record<string, SchemaNode>
  required?: string[]
  additionalProperties?: unknown
  items?: SchemaNode
  anyOf?: SchemaNode[]
}

const STRICT_KEYWORDS = [
  'type',
  'description',
  'title',
  'enum',
  'properties',
  'required',
  'additionalProperties',
  'items',
  'anyOf',
]

/** Codex sends a schema in strict mode, which takes only closed objects with every key required. Others go by prompt. */
function isStrict(schema: SchemaNode, isTop = true): boolean {
  const { type, properties = {}, required = [], items, anyOf } = schema
  if (Object.keys(schema).some((keyword) => !STRICT_KEYWORDS.includes(keyword))) return false
  const types = [type].flat()
  if ((isTop && type !== 'object') || !(type || anyOf) || (types.includes('array') && !items)) return false
  const isClosed =
    schema.additionalProperties === false && Object.keys(properties).every((key) => required.includes(key))
  const children = [...Object.values(properties), ...(items ? [items] : []), ...(anyOf ?? [])]
  return (isClosed || !types.includes('object')) && children.every((child) => isStrict(child, false))
}
