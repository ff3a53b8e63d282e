import { isSubmodule } from '../files/listing.js'
import type { FileChange, Objects } from '../git/objects.js'
import { holdsKeyFormat } from '../process/redactor.js'
import { formatSize } from '../support/words.js'

const LARGE = 5_000_000

const SECRET_FILES = [
  /(^|\/)\.env(\.(?!example$|sample$|template$)[^/]*)?$/,
  /(^|\/)(\.netrc|\.pgpass|id_(rsa|dsa|ecdsa|ed25519))$/,
  /(^|\/)(credentials|secrets?)(\.(json|ya?ml|toml|txt|env))?$/i,
  /\.(pem|key|p12|pfx|keystore|jks)$/i,
]

/** What the user should look at before they commit a change. */
export async function cautionsAbout(objects: Objects, changes: FileChange[]): Promise<string[]> {
  const moved = changes.filter(({ before, after }) => isSubmodule(after ?? before ?? ''))
  const added = changes.flatMap(({ path, before, after }) =>
    before === null && after && !isSubmodule(after) ? [{ path, state: after }] : [],
  )
  const contents = await objects.read(added.map(({ state }) => state))
  const aboutAdded = added.flatMap(({ path }, index) => {
    const content = contents[index] as Buffer
    const isLarge = content.length >= LARGE
    const isSecret =
      SECRET_FILES.some((name) => name.test(path)) || (!isLarge && holdsKeyFormat(content.toString('latin1')))
    return [
      ...(isSecret ? [`The new file ${path} looks like a secret.`] : []),
      ...(isLarge ? [`The new file ${path} is large: ${formatSize(content.length)}.`] : []),
    ]
  })
  return [
    ...aboutAdded,
    ...moved.map(({ path }) => `The change moves the submodule ${path}. Check that commit out in it yourself.`),
  ]
}
