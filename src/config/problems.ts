import { UserError } from '../support/errors.js'
import { count } from '../support/words.js'
import type { Source } from './source.js'

export interface Problem {
  file: string
  line?: number | undefined
  key: string
  message: string
}

/** A key in a config file. */
export interface Location {
  source: Source
  path: string[]
}

export const inside = ({ source, path }: Location, ...keys: string[]): Location => ({
  source,
  path: [...path, ...keys],
})

const MOST_SHOWN = 50

export class ConfigError extends UserError {
  readonly problems: Problem[]

  constructor(problems: Problem[], total = problems.length) {
    const lines = problems.map(
      ({ file, line, key, message }) => `  ${file}${line ? `:${line}` : ''}: ${key && `${key}: `}${message}`,
    )
    const rest = total > problems.length ? [`  and ${total - problems.length} more`] : []
    super([`The config has ${count(total, 'problem')}:`, ...lines, ...rest].join('\n'))
    this.problems = problems
  }
}

/** Gathers problems, so that the user sees them all at once. */
export class Problems {
  readonly #found = new Map<string, Problem>()
  #unshown = 0

  /** The message may be a function, because a suggestion is slow to find and only the first few are shown. */
  add({ source, path }: Location, message: string | (() => string)): void {
    if (this.#found.size >= MOST_SHOWN) this.#unshown++
    else {
      const key = path.join('.').replace(/\.(\d+)(?=\.|$)/g, '[$1]')
      this.#keep({
        file: source.label,
        line: source.lineOf?.(path),
        key,
        message: typeof message === 'string' ? message : message(),
      })
    }
  }

  /** Runs a step, and records a user error from it as a problem at `location`. */
  async attempt<Value>(location: Location, step: () => Value | Promise<Value>): Promise<Value | undefined> {
    try {
      return await step()
    } catch (error) {
      if (error instanceof ConfigError) for (const problem of error.problems) this.#keep(problem)
      else if (error instanceof UserError) this.add(location, error.message)
      else throw error
      return undefined
    }
  }

  throwIfAny(): void {
    if (this.#found.size === 0) return
    const problems = [...this.#found.values()].sort(
      (a, b) => a.file.localeCompare(b.file) || (a.line ?? 0) - (b.line ?? 0),
    )
    throw new ConfigError(problems, problems.length + this.#unshown)
  }

  // A child config that is used twice has its problems once.
  #keep(problem: Problem): void {
    this.#found.set(JSON.stringify(problem), problem)
  }
}
