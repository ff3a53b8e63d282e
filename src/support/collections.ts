export const unique = <Item>(items: Iterable<Item>): Item[] => [...new Set(items)]

export const toArray = <Item>(value: Item | Item[] | undefined): Item[] =>
  value === undefined ? [] : Array.isArray(value) ? value : [value]

export const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0)

export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value)

export function mapValues<From, To>(
  record: Record<string, From>,
  transform: (value: From, key: string) => To,
): Record<string, To> {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, transform(value, key)]))
}

/** A copy of plain data with every string in it transformed. */
export function mapStrings(
  value: unknown,
  transform: (text: string, path: string[]) => unknown,
  path: string[] = [],
): unknown {
  if (typeof value === 'string') return transform(value, path)
  if (Array.isArray(value)) return value.map((item, index) => mapStrings(item, transform, [...path, `${index}`]))
  return isRecord(value) ? mapValues(value, (item, key) => mapStrings(item, transform, [...path, key])) : value
}

/** The map's value for the key, made on first use. */
export function remember<Key, Value>(map: Map<Key, Value>, key: Key, make: () => Value): Value {
  if (!map.has(key)) map.set(key, make())
  return map.get(key) as Value
}

export function once<Value>(make: () => Value): () => Value {
  let made: { value: Value } | undefined
  return () => {
    made ??= { value: make() }
    return made.value
  }
}

/** Like Promise.all, but it waits for every promise before it throws, so that no paid work is left behind. */
export async function allFinished<Value>(promises: Promise<Value>[]): Promise<Value[]> {
  const settled = await Promise.allSettled(promises)
  return settled.map((each) => {
    if (each.status === 'rejected') throw each.reason
    return each.value
  })
}
