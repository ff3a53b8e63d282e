import { isAbsolute } from 'node:path'
import { rootedGlob } from '../files/globs.js'
import type { Unit } from '../graph/stage.js'
import { pathProblem, readDuration } from '../graph/stage-reader.js'
import { expandHome } from '../support/disk.js'
import { parseSize } from '../support/words.js'
import { inside, type Location, type Problems } from './problems.js'
import type { ConfigFile, LimitsConfig, RiskConfig } from './types.js'

/** Times are in milliseconds, and sizes in bytes. */
export interface Limits extends Pick<LimitsConfig, 'tokens' | 'usd'> {
  calls: number
  agents: number
  daily: NonNullable<LimitsConfig['daily']>
  time: number | undefined
  timeout: number
  idle: number | undefined
  afterResult: number
  retries: number
  backoff: number
  cache: number
}

const MINUTE = 60_000

/** The top-level settings of a project. The top config sets the limits; a child pipeline can only add guards. */
export class Settings {
  readonly #problems: Problems
  limits: Limits
  /** Globs in `critical` are absolute, or else relative to the repository's root. */
  readonly risk: Required<RiskConfig> = { critical: [], commands: ['sudo'], outside: [] }
  readonly outsidePaths: string[] = []
  readonly notices: string[] = []

  constructor(problems: Problems) {
    this.#problems = problems
    this.limits = this.#readLimits({}, { source: { label: '', data: {} }, path: [] })
  }

  read(config: Partial<ConfigFile>, unit: Unit, location: Location): void {
    const limits = this.#readLimits(config.limits ?? {}, inside(location, 'limits'))
    if (unit.parents.length === 0) this.limits = limits
    else if (config.limits)
      this.notices.push(`${location.source.label} runs as a pipeline, so the top config's limits apply, not its own.`)
    if (config.worktree) {
      const { inputs, copy = [], ...commands } = config.worktree
      const globs = (patterns: string[], key: string) =>
        this.#readGlobs(patterns, unit, inside(location, 'worktree', key))
      unit.worktree = {
        ...commands,
        directory: unit.directory,
        inputs: inputs && globs(inputs, 'inputs'),
        copy: globs(copy, 'copy'),
      }
    }
    this.#readRisk(config.risk ?? {}, unit, inside(location, 'risk'))
    for (const [index, path] of (config.snapshots?.paths ?? []).map(expandHome).entries()) {
      if (isAbsolute(path) && !/[*?]/.test(path)) this.outsidePaths.push(path.replace(/(?<=.)\/+$/, ''))
      else
        this.#problems.add(
          inside(location, 'snapshots', 'paths', `${index}`),
          'Expected a file or folder that starts with "/" or "~/".',
        )
    }
  }

  #readLimits(config: LimitsConfig, location: Location): Limits {
    const duration = (key: 'time' | 'timeout' | 'idle' | 'afterResult' | 'backoff') =>
      readDuration(config[key], inside(location, key), this.#problems)
    return {
      calls: config.calls ?? 200,
      agents: config.agents ?? 4,
      tokens: config.tokens,
      usd: config.usd,
      daily: config.daily ?? {},
      time: duration('time'),
      timeout: duration('timeout') ?? 30 * MINUTE,
      idle: duration('idle'),
      afterResult: duration('afterResult') ?? 5000,
      retries: config.retries ?? 3,
      backoff: duration('backoff') ?? 2000,
      cache: parseSize(config.cache ?? '') ?? 10e9,
    }
  }

  #readRisk({ critical = [], commands = [], outside = [] }: RiskConfig, unit: Unit, location: Location): void {
    const patterns = critical.map(expandHome)
    const inRepository = patterns.filter((pattern) => !isAbsolute(pattern))
    this.risk.critical.push(
      ...patterns.filter(isAbsolute),
      ...this.#readGlobs(inRepository, unit, inside(location, 'critical')),
    )
    this.risk.commands.push(...commands)
    this.risk.outside.push(...outside)
  }

  #readGlobs(patterns: string[], unit: Unit, location: Location): string[] {
    return patterns.map((pattern) => {
      const rooted = rootedGlob(unit.directory, pattern)
      const problem = pathProblem(pattern, rooted, 'globs')
      if (problem) this.#problems.add(location, problem)
      return rooted
    })
  }
}
