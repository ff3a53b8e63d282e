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
export function isStrict(schema: SchemaNode, isTop = true): boolean {
  const { type, properties = {}, required = [], items, anyOf } = schema
  if (Object.keys(schema).some((keyword) => !STRICT_KEYWORDS.includes(keyword))) return false
  const types = [type].flat()
  if ((isTop && type !== 'object') || !(type || anyOf) || (types.includes('array') && !items)) return false
  const isClosed =
    schema.additionalProperties === false && Object.keys(properties).every((key) => required.includes(key))
  const children = [...Object.values(properties), ...(items ? [items] : []), ...(anyOf ?? [])]
  return (isClosed || !types.includes('object')) && children.every((child) => isStrict(child, false))
}
