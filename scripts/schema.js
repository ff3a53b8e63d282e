// Writes schema/config.schema.json from src/config/types.ts. With --check, fails if the file is out of date.
import { readFileSync, writeFileSync } from 'node:fs'
import { createGenerator } from 'ts-json-schema-generator'

const target = 'schema/config.schema.json'
const generator = createGenerator({ path: 'src/config/types.ts', expose: 'none', topRef: false, skipTypeCheck: true })

function schemaOf(type) {
  const { $schema, definitions, ...schema } = generator.createSchema(type)
  return schema
}

const definitions = schemaOf('BuiltinStages').properties
const root = schemaOf('ConfigFile')
root.properties.stages.additionalProperties = {
  anyOf: Object.keys(definitions).map((kind) => ({ $ref: `#/definitions/${kind}` })),
}
const schema = {
  $schema: 'http://json-schema.org/draft-07/schema#',
  ...root,
  description: 'A Unison config',
  definitions,
}
const text = `${JSON.stringify(schema, null, 2)}\n`

if (!process.argv.includes('--check')) writeFileSync(target, text)
else if (readFileSync(target, 'utf8') !== text) {
  console.error(`${target} is out of date. Run: npm run schema`)
  process.exitCode = 1
}
