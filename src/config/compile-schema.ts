import { Ajv, type ValidateFunction } from 'ajv'
import { remember } from '../support/collections.js'
import { messageOf, UserError } from '../support/errors.js'

const compiled = new Map<string, ValidateFunction>()

/** Compiles a schema that only exists at run time: a plugin's kind, or the shape of an answer. */
export function compileSchema(schema: Record<string, unknown>): ValidateFunction {
  // Generators stamp a newer draft on schemas that use nothing new.
  const { $schema: _draft, ...body } = schema
  return remember(compiled, JSON.stringify(body), () => {
    try {
      const options = {
        allErrors: true,
        verbose: true,
        validateFormats: false,
        strictTypes: false,
        strictTuples: false,
      }
      return new Ajv(options).compile(body)
    } catch (error) {
      throw new UserError(`Expected a JSON Schema (draft 7): ${messageOf(error).replace('strict mode: ', '')}.`)
    }
  })
}
