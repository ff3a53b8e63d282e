import { readFileSync, realpathSync } from 'node:fs'
import { dirname, join, relative, sep } from 'node:path'
import type { RuntimeCall } from 'unison-build/plugin'

/**
 * The prompt, after the project's instruction files from the root down to the starting folder. A CLI that is told to
 * ignore the tree's settings ignores these files too. In each folder, the first of `names` that exists counts.
 */
export function withInstructions({ prompt, root, cwd }: RuntimeCall, names: string[]): string {
  const sections = foldersDownTo(cwd, root).map((folder) =>
    names.map((name) => sectionOf(join(folder, name), root)).find(Boolean),
  )
  return [...sections.filter(Boolean), prompt].join('\n\n')
}

const foldersDownTo = (folder: string, root: string): string[] =>
  relative(root, folder) === '' ? [folder] : [...foldersDownTo(dirname(folder), root), folder]

function sectionOf(path: string, root: string): string | undefined {
  try {
    // A link in the tree must not send one of the user's other files to the provider.
    if (!realpathSync(path).startsWith(realpathSync(root) + sep)) return undefined
    const text = readFileSync(path, 'utf8').trim()
    return text && `<project-instructions file="${relative(root, path)}">\n${text}\n</project-instructions>`
  } catch {
    return undefined
  }
}
