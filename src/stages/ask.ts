import type { AskStage } from '../config/types.js'
import type { StageKind } from '../engine/kind.js'
import { isRecord } from '../support/collections.js'
import { messageOf } from '../support/errors.js'
import { suggest } from '../support/suggest.js'

export const ask: StageKind<AskStage> = {
  fields: { ask: 'agent', prompt: 'text', inputs: 'globs', file: 'path' },
  outputs: ({ schema, file }) => ['text', ...(schema ? ['json'] : []), ...(file ? ['change'] : [])],
  yieldsChange: ({ file }) => file !== undefined,
  // An invalid answer is asked for once more.
  mostCalls: () => 2,

  check: async ({ prompt, schema }) => ({
    ask: String(prompt ?? '').trim() ? undefined : 'An ask stage needs a `prompt` or a `promptFile` that is not empty.',
    schema: schema && (await schemaProblem(schema)),
  }),

  checkPath: ({ schema }, output, path) =>
    output === 'json' ? fieldProblem(schema, path) : `"${output}" has no fields.`,

  async run({ ask: agent, prompt = '', schema, file }, context) {
    const { text, json } = await context.agent({ agent, prompt: { prompt }, schema })
    const outputs = schema ? { text, json } : { text }
    if (file === undefined) return { status: 'passed', outputs }
    return { status: 'passed', outputs, tree: await context.git.write(context.tree, { [file]: `${text}\n` }) }
  },
}

async function schemaProblem(schema: Record<string, unknown>): Promise<string | undefined> {
  const { compileSchema } = await import('../config/compile-schema.js')
  try {
    compileSchema(schema)
    return undefined
  } catch (error) {
    return messageOf(error)
  }
}

/** Follows a path through a schema, for as far as the schema spells out its fields. */
function fieldProblem(schema: unknown, [field, ...rest]: string[]): string | undefined {
  if (field === undefined || !isRecord(schema)) return undefined
  if (schema.items && /^\d+$/.test(field)) return fieldProblem(schema.items, rest)
  if (!isRecord(schema.properties)) return undefined
  if (Object.hasOwn(schema.properties, field)) return fieldProblem(schema.properties[field], rest)
  return `The schema has no field "${field}". ${suggest(field, Object.keys(schema.properties))}`
}
