// What differs between the CLIs: how each is pointed at the scripted model, and the names of its tools.

const claude = {
  runtime: 'claude',
  bypassFlag: '--dangerously-skip-permissions',
  otherModel: 'claude-sonnet-4-6',
  instructions: 'CLAUDE.md',
  connect: (url) => ({
    files: {},
    env: {
      ANTHROPIC_BASE_URL: url,
      ANTHROPIC_API_KEY: 'dummy-key',
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
      DISABLE_TELEMETRY: '1',
      DISABLE_AUTOUPDATER: '1',
      CLAUDE_CODE_MAX_RETRIES: '0',
    },
  }),
  answer: (json) => ({ tool: 'StructuredOutput', input: json }),
  shell: (command) => ({ tool: 'Bash', input: { command } }),
  read: (path) => ({ tool: 'Read', input: { file_path: path } }),
  create: (path, line) => ({ tool: 'Write', input: { file_path: path, content: `${line}\n` } }),
  mcp: (server, tool) => ({ tool: `mcp__${server}__${tool}`, input: {} }),
  schemaOf: (body) => body.tools.find(({ name }) => name === 'StructuredOutput')?.input_schema,
  effortOf: (body) => body.output_config?.effort,
  toolResultsOf: (body) =>
    body.messages
      .flatMap(({ content }) => content)
      .filter(({ type }) => type === 'tool_result')
      .map(({ content }) => textOf(content)),
}

const codexSettings = (url) => `model = "gpt-5.5"
model_provider = "scripted"
check_for_update_on_startup = false
[analytics]
enabled = false
[features]
plugins = false
[model_providers.scripted]
name = "scripted"
base_url = "${url}/v1"
wire_api = "responses"
env_key = "SCRIPTED_KEY"
request_max_retries = 0
stream_max_retries = 0
`

const codex = {
  runtime: 'codex',
  bypassFlag: '--dangerously-bypass-approvals-and-sandbox',
  otherModel: 'gpt-5.4',
  instructions: 'AGENTS.md',
  connect: (url) => ({ files: { 'home/.codex/config.toml': codexSettings(url) }, env: { SCRIPTED_KEY: 'dummy-key' } }),
  answer: (json) => ({ text: JSON.stringify(json) }),
  shell: (cmd) => ({ tool: 'exec_command', input: { cmd } }),
  read: (path) => codex.shell(`cat ${path}`),
  create: (path, line) => ({
    tool: 'apply_patch',
    input: `*** Begin Patch\n*** Add File: ${path}\n+${line}\n*** End Patch`,
  }),
  mcp: (server, tool) => ({ namespace: `mcp__${server}`, tool, input: {} }),
  schemaOf: (body) => body.text?.format?.schema,
  effortOf: (body) => body.reasoning?.effort,
  toolResultsOf: (body) =>
    body.input.filter(({ type }) => type?.endsWith('_output')).map(({ output }) => textOf(output)),
}

const textOf = (content) => (typeof content === 'string' ? content : JSON.stringify(content))

export const CLIS = [claude, codex]
export { claude, codex }
