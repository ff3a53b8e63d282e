import type { Sighting } from '../files/survey.js'
import type { FileSet } from '../graph/stage.js'
import { remember } from '../support/collections.js'
import { digestText } from '../support/digest.js'
import type { InputSpec } from './input-selection.js'

export const specOf = ({ patterns, skipsIgnored }: FileSet): InputSpec => ({ patterns, skipsIgnored, folders: [] })

/** The sets, and all that they need. */
export function closureOf(sets: FileSet[]): FileSet[] {
  const found = new Set(sets)
  for (const set of found) for (const need of set.needs) found.add(need)
  return [...found]
}

/** Sums up each file set with the sets that it needs. Each is looked at once, however many commands rest on it. */
export class SetSightings {
  readonly #sightAlone: (spec: InputSpec) => Promise<Sighting>
  readonly #whole = new Map<FileSet, Promise<Sighting>>()

  constructor(sightAlone: (spec: InputSpec) => Promise<Sighting>) {
    this.#sightAlone = sightAlone
  }

  of(set: FileSet): Promise<Sighting> {
    return remember(this.#whole, set, async () => {
      const own = await this.#sightAlone(specOf(set))
      // Sets that lead into a cycle would wait for each other, so each of them takes in all that it reaches.
      const others = set.leadsToCycle
        ? closureOf(set.needs).map((other) => this.#sightAlone(specOf(other)))
        : set.needs.map((need) => this.of(need))
      if (others.length === 0) return own
      const all = [own, ...(await Promise.all(others))]
      return {
        id: digestText(all.map(({ id }) => id).join()),
        signature: digestText(all.map(({ signature }) => signature).join()),
      }
    })
  }
}
