import { remember } from '../support/collections.js'
import { digestText } from '../support/digest.js'
import { includesSorted, startingWith } from '../support/sorted.js'
import { ancestorsOf, type Glob, type GlobSet, globSet } from './globs.js'

export interface Declaration {
  outputs: string[]
  inputs: string[]
}

const PLACEHOLDER = /(^|\/)\.(gitkeep|keep|gitignore)$/

/**
 * Tells two sorts of declared output apart. A product, such as `dist/a.js`, is Unison's to delete and restore, and is
 * never part of a tree. A source is a file that a formatter or a generator rewrites in place, and is the user's: it is
 * tracked, or its pattern also matches tracked files, or the stage lists that pattern as an input too.
 */
export class DeclaredOutputs {
  readonly #byBase = new Map<string, { glob: Glob; set: GlobSet; isInput: boolean }[]>()

  readonly #declarations: Declaration[]

  constructor(declarations: Declaration[]) {
    this.#declarations = declarations
    for (const { outputs, inputs } of declarations) {
      const set = globSet(outputs)
      for (const glob of set.includes) {
        remember(this.#byBase, glob.base, () => []).push({ glob, set, isInput: inputs.includes(glob.pattern) })
      }
    }
  }

  get digest(): string {
    return digestText(JSON.stringify(this.#declarations))
  }

  /** True if all that the folder could hold is declared. */
  coversFolder(path: string): boolean {
    return this.#matching(path).some(({ set }) => set.patterns.length === set.includes.length)
  }

  matches(path: string): boolean {
    return this.#matching(path).length > 0
  }

  /** `tracked` must be sorted. */
  productTest(tracked: string[]): (path: string) => boolean {
    const holdsSources = new Map<Glob, boolean>()
    const isSourceGlob = (glob: Glob, set: GlobSet) =>
      remember(holdsSources, glob, () =>
        startingWith(tracked, glob.base).some(
          (path) => glob.matches(path) && set.matches(path) && !PLACEHOLDER.test(path),
        ),
      )
    return (path) => {
      const matching = this.#matching(path)
      if (matching.length === 0 || includesSorted(tracked, path)) return false
      return !matching.some(({ glob, set, isInput }) => isInput || isSourceGlob(glob, set))
    }
  }

  #matching(path: string) {
    if (this.#byBase.size === 0) return []
    const candidates = ['', ...ancestorsOf(path), path].flatMap((base) => this.#byBase.get(base) ?? [])
    return candidates.filter(({ glob, set }) => glob.matches(path) && set.matches(path))
  }
}
