import { parseJson } from '../support/disk.js'
import type { Access } from './runtime.js'

export type CheckedAnswer = { isValid: true; text: string; json: unknown } | { isValid: false; problem: string }

type Schema = Record<string, unknown>

/** No CLI's own check is trusted: some pass on an answer that ignores the schema. */
export async function checkAnswer(
  given: { text: string; json?: unknown },
  schema: Schema | undefined,
  access: Access,
): Promise<CheckedAnswer> {
  const text = given.text.replace(/^(\s*\n)+/, '').trimEnd()
  // A developer is judged by its change, so it may stay silent.
  if (!schema)
    return text || access === 'write'
      ? { isValid: true, text, json: undefined }
      : { isValid: false, problem: 'it is empty' }
  // Only the whole answer counts. JSON that is picked out of prose could be an echo of the prompt.
  const json = given.json ?? parseJson(/^```\w*\r?\n([\s\S]*)\n```$/.exec(text.trim())?.[1] ?? text.trim())
  if (json === undefined) return { isValid: false, problem: text ? 'it is not JSON' : 'it is empty' }
  const { compileSchema } = await import('../config/compile-schema.js')
  const validate = compileSchema(schema)
  if (validate(json)) return { isValid: true, text: JSON.stringify(json, null, 2), json }
  const faults = (validate.errors ?? [])
    .slice(0, 5)
    .map(({ instancePath, message }) => `${instancePath || 'it'} ${message}`)
  return { isValid: false, problem: faults.join('; ') }
}

export const schemaInstruction = (schema: Schema): string =>
  `## The form of your answer\nAnswer with one JSON value that satisfies this schema, and nothing else.\n${JSON.stringify(schema)}`
