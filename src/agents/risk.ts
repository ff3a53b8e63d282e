import { isAbsolute, join, relative, resolve } from 'node:path'
import type { RiskConfig } from '../config/types.js'
import { escapeGlob, type GlobSet, globSet } from '../files/globs.js'
import { type Scan, touchedBetween, walk } from '../files/walk.js'
import { leavesRepository } from '../graph/template.js'
import type { AuditDecision } from '../report/events.js'
import type { RuntimeEvent } from './runtime.js'

// Where a shell takes the next word as a command: at the start, after an operator, or after a word that runs another.
const RUNNERS = 'if|elif|while|until|then|do|else|env|exec|xargs|nohup|setsid|time|timeout|nice|command(?! -[vV])|eval'
const COMMAND_START = String.raw`(?:^|[;&|(){!\n\x60]|\b(?:${RUNNERS})\s|\b(?:ba|da|k|z)?sh(?: -\S+)* -\w*c\s)`
// Assignments, options and numbers may stand before the command's name, and so may its folder.
// Without the bounds, a command that holds minified code would take quadratic time.
const LEAD_IN = String.raw`[ \t'"\\]*(?:(?:\w+=\S{0,300}|-\S{1,300}|\d[\d.]*[smhd]?)[ \t]+)*(?:[^\s'"]{0,300}/)?`
// Options may stand between a command's words, as in `git -C folder push`.
const GAP = String.raw`\s+(?:-\S+\s+(?:[^\s;&|-][^\s;&|]*\s+)?)*`

/** Judges what an agent does by its operation, the scope of its path, and its command. */
export class RiskPolicy {
  readonly #config: Required<RiskConfig>
  readonly #inside: GlobSet
  /** Without their first slash. */
  readonly #outside: GlobSet
  readonly #commands: [string, RegExp][]

  constructor(config: Required<RiskConfig>) {
    this.#config = config
    this.#inside = globSet(config.critical.filter((glob) => !isAbsolute(glob)))
    this.#outside = globSet(config.critical.filter(isAbsolute).map((glob) => glob.slice(1).replace(/\/$/, '')))
    this.#commands = config.commands.map((command) => {
      const words = command
        .trim()
        .split(/\s+/)
        .map((word) => word.replace(/\W/g, '\\$&'))
      return [command, new RegExp(`${COMMAND_START}${LEAD_IN}${words.join(GAP)}(?![\\w.-])`)]
    })
  }

  /** What a CLI should refuse up front. */
  denied(root: string): { commands: string[]; paths: string[] } {
    const rooted = (glob: string) => (isAbsolute(glob) ? glob : `${escapeGlob(root)}/${glob}`)
    const hasExceptions = this.#config.critical.some((glob) => glob.startsWith('!'))
    // A CLI cannot make exceptions to a refusal, so those patterns are left to detection.
    return {
      commands: this.#config.commands,
      paths: this.#config.critical.filter((glob) => isAbsolute(glob) || !hasExceptions).map(rooted),
    }
  }

  judgeTool({ operation, target }: RuntimeEvent & { type: 'tool' }, root: string, cwd: string): AuditDecision {
    const decide = (rule: string | undefined): AuditDecision => ({
      operation,
      target,
      decision: rule ? 'halt' : 'allow',
      rule: rule ?? 'default',
    })
    if (operation === 'other') return decide(undefined)
    if (operation === 'execute') {
      const [command] = this.#commands.find(([, pattern]) => pattern.test(target)) ?? []
      return decide(command && `the command ${command} is forbidden`)
    }
    const path = resolve(cwd, target)
    const isOutside = leavesRepository(relative(root, path))
    const isCritical = isOutside ? this.#outside.matches(path.slice(1)) : this.#inside.matches(relative(root, path))
    if (operation === 'write' && isCritical) return decide('risk.critical')
    return decide(isOutside && this.#config.outside.includes(operation) ? 'risk.outside' : undefined)
  }

  criticalAmong(paths: string[]): string[] {
    return paths.filter(this.#inside.matches)
  }

  /** Notes the state of all critical files. The function it returns names those written since, by whatever means. */
  watch(root: string): () => string[] {
    const scan = (): [Scan, Scan] => [walk(root, this.#inside), walk('', this.#outside, { isForgiving: true })]
    const [inside, outside] = scan()
    return () => {
      const [insideNow, outsideNow] = scan()
      return [
        ...touchedBetween(inside, insideNow),
        ...touchedBetween(outside, outsideNow).map((path) => join('/', path)),
      ]
    }
  }
}
