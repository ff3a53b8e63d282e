import { editsBetween, type Listing } from '../files/listing.js'
import type { Manifest } from '../store/results.js'
import { isRecord, unique } from '../support/collections.js'
import { listed } from '../support/words.js'

const MOST_FILES_NAMED = 20

/** How a field of a manifest, or one member of it, is spoken of. */
const SUBJECTS: Record<string, (member: string) => string> = {
  env: (name) => `the variable ${name}`,
  needs: (name) => `the result of ${name}`,
  sets: (name) => `the files of ${name}`,
  tools: (command) => `the output of \`${command}\``,
  with: (name) => `the value ${name}`,
  agent: (setting) => `the agent's ${setting}`,
  prompt: (section) => `the ${section}`,
  outputs: () => 'the list of outputs',
}

// They follow from the files, so they are worth naming only if no file explains the change.
const DERIVED = ['the diff changed', 'the tests changed']

/** The differences between two manifests, in words. `listings` holds the files of each, if known. */
export function explain(before: Manifest, after: Manifest, listings: [Listing, Listing] | undefined): string[] {
  const fields = differingKeys(before, after)
  const files = fields.includes('files') ? changedFiles(listings) : []
  const others = fields
    .filter((field) => field !== 'files')
    .flatMap((field) => describeField(field, before[field], after[field]))
  return unique([...files, ...others.filter((reason) => files.length === 0 || !DERIVED.includes(reason))])
}

const differingKeys = (a: Record<string, unknown>, b: Record<string, unknown>): string[] =>
  unique([...Object.keys(a), ...Object.keys(b)]).filter((key) => JSON.stringify(a[key]) !== JSON.stringify(b[key]))

function describeField(field: string, before: unknown, after: unknown): string[] {
  if (field === 'previous round') return ['the last round did not pass']
  const subject = SUBJECTS[field]
  if (!subject || !isRecord(before) || !isRecord(after)) return [`the ${field} changed`]
  return differingKeys(before, after).map((member) => `${subject(member)} changed`)
}

function changedFiles(listings: [Listing, Listing] | undefined): string[] {
  if (!listings) return ['its files changed']
  const [before, after] = listings
  const edits = [...editsBetween(before, after)]
  const groups = {
    changed: edits.filter(([path, state]) => state !== null && before.has(path)),
    added: edits.filter(([path]) => !before.has(path)),
    removed: edits.filter(([, state]) => state === null),
  }
  return Object.entries(groups)
    .filter(([, found]) => found.length > 0)
    .map(
      ([verb, found]) =>
        `${listed(
          found.map(([path]) => path),
          MOST_FILES_NAMED,
        )} ${verb}`,
    )
}
