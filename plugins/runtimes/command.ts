import { existsSync } from 'node:fs'
import { isAbsolute, join, relative } from 'node:path'
import { crashOf, type Runtime, type RuntimeCall } from 'unison-build/plugin'

// EX_TEMPFAIL of sysexits.h.
const TRY_AGAIN_LATER = 75

/** Any program as an agent: the prompt on stdin, the answer on stdout. */
export const command: Runtime = {
  executable: (agent) => agent.command?.[0] ?? '',
  can: { stream: false, cost: false, mcp: false },
  check: (agent) =>
    agent.command ? [] : ['The runtime "command" needs `command`: the program and its arguments, as a list.'],

  async call(call) {
    const { agent, schema } = call
    const environment = {
      ...(schema && { UNISON_SCHEMA: call.file('schema.json', JSON.stringify(schema)) }),
      ...(agent.model && { UNISON_MODEL: agent.model }),
      ...(agent.effort && { UNISON_EFFORT: agent.effort }),
    }
    const input = agent.systemPrompt ? `${agent.systemPrompt}\n\n${call.prompt}` : call.prompt
    const result = await call.spawn({ command: [call.executable, ...argumentsOf(call)], input, environment })
    if (result.isClean) return { type: 'answer', text: result.stdout }
    const failure = crashOf(result)
    const isPassing = result.exit.type === 'exited' && result.exit.code === TRY_AGAIN_LATER
    return { type: 'failure', failure: isPassing ? { ...failure, kind: 'rate-limit' } : failure }
  },
}

/** A child pipeline names files from its own folder, while every agent starts in the top config's. */
function argumentsOf({ agent, root, cwd }: RuntimeCall): string[] {
  const home = join(root, agent.directory)
  const isLocalFile = (word: string) => !isAbsolute(word) && /[./]/.test(word) && existsSync(join(home, word))
  return (agent.command ?? [])
    .slice(1)
    .map((word) => (relative(home, cwd) && isLocalFile(word) ? join(home, word) : word))
}
