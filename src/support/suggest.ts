import { closest, distance } from 'fastest-levenshtein'
import { listed } from './words.js'

/** A sentence that offers the nearest known name, or else lists the known ones. */
export function suggest(name: string, known: string[]): string {
  if (known.length === 0) return 'None is defined.'
  const nearest = known.find((each) => each.toLowerCase() === name.toLowerCase()) ?? closest(name, known)
  const isNear = distance(name.toLowerCase(), nearest.toLowerCase()) <= Math.max(2, name.length / 3)
  return isNear ? `Did you mean "${nearest}"?` : `Expected one of: ${listed(known, 20)}.`
}
