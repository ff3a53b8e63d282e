import type { AgentRequest, Answer, GateFailure, GateReport, StageContext } from '../engine/kind.js'
import type { Outcome } from '../engine/outcome.js'
import type { Tree } from '../engine/tree.js'
import { unique } from '../support/collections.js'
import { digestData } from '../support/digest.js'
import { clip, count, listed, shellWord } from '../support/words.js'
import {
  describeEarlierReview,
  describeSituation,
  developBriefing,
  keptFindings,
  NO_TASK,
  type Rules,
} from './develop-prompt.js'

export interface LoopPlan extends Rules {
  agent: string
  task: string | undefined
  rounds: number
  checkFirst: boolean
  allowEmpty: boolean
  /** Where the first round starts, if not on the stage's tree. */
  origin?: Tree
  /** More values for the key of each round. */
  key?: Record<string, unknown>
  /** How to go on after a halt, where raising `rounds` is not the way. */
  advice?: string
  /** Builds the gates on a candidate. */
  check(candidate: Tree, earlier: () => Promise<string>): Promise<GateReport>
}

/** What a round is stored with, so that a later build can go on exactly where this one was. */
interface RoundNote {
  /** The limit when it was made. Raising the limit is how a user asks to go on after a stall. */
  limit: number
  /** The signature of the failures that it was asked to fix. */
  shown: string
  findings: string
  /** Files that differ from the stage's tree through no act of the agent's, such as those that gates regenerated. */
  given: string[]
}

const noteOf = (round: Answer) => round.note as RoundNote

/**
 * Edits until the gates pass. Each round is a cached call whose key holds the round before it, so the rounds of earlier
 * builds are found by following that chain, and resuming needs nothing else.
 */
export class Loop {
  readonly #plan: LoopPlan
  readonly #context: StageContext
  readonly #rounds: Answer[] = []

  constructor(plan: LoopPlan, context: StageContext) {
    this.#plan = plan
    this.#context = context
  }

  async run(): Promise<Outcome> {
    for (let round = await this.#recall(); round; round = await this.#recall()) this.#rounds.push(round)
    for (;;) {
      const candidate = this.#rounds.findLast((round) => !this.#refusal(round))
      const report = await this.#check(candidate)
      if (report.hasPassed) return this.#pass(report.tree, candidate)
      const signature = this.#signature(report.failures)
      const halt = this.#halt(report, signature)
      if (halt) return halt
      this.#rounds.push(await this.#play(candidate, report, signature))
    }
  }

  #recall(): Promise<Answer | undefined> {
    return this.#context.recall(this.#request())
  }

  #request(): AgentRequest {
    const { agent, task, key } = this.#plan
    return {
      agent,
      access: 'write',
      label: `round ${this.#rounds.length + 1}`,
      briefing: developBriefing(this.#plan),
      prompt: { prompt: task ? `## The task\n${task}` : NO_TASK },
      key: { ...key, 'previous round': this.#rounds.at(-1)?.id },
    }
  }

  async #check(candidate: Answer | undefined): Promise<GateReport & { hasPassed: boolean }> {
    const { checkFirst, allowEmpty, origin } = this.#plan
    const tree = (await candidate?.tree()) ?? origin ?? this.#context.tree
    const isWorthChecking = checkFirst || (candidate && (candidate.files.length > 0 || allowEmpty))
    if (!isWorthChecking) return { tree, failures: [], hasPassed: false }
    const report = await this.#plan.check(tree, () => this.#earlierReview(candidate, tree))
    return { ...report, hasPassed: report.failures.length === 0 }
  }

  async #earlierReview(candidate: Answer | undefined, tree: Tree): Promise<string> {
    if (!candidate || !noteOf(candidate).findings) return ''
    const previous = this.#rounds.slice(0, this.#rounds.indexOf(candidate)).findLast((round) => !this.#refusal(round))
    const before = (await previous?.tree()) ?? this.#context.tree
    return describeEarlierReview(noteOf(candidate).findings, (await this.#context.git.diff(before.id, tree.id)).patches)
  }

  async #play(candidate: Answer | undefined, { tree, failures }: GateReport, signature: string): Promise<Answer> {
    const { rounds } = this.#plan
    const round = this.#rounds.length + 1
    const refusal = this.#refusal(this.#rounds.at(-1))
    const fresh = keptFindings(failures)
    const findings = fresh || (candidate ? noteOf(candidate).findings : '')
    const regenerated = await this.#context.git.changedPaths(
      ((await candidate?.tree()) ?? this.#context.tree).id,
      tree.id,
    )
    const given = unique([...(candidate ? noteOf(candidate).given : []), ...regenerated])
    const problems = [refusal, failures.length > 0 && `${listed(failures.map(({ stage }) => stage))} failed`].filter(
      Boolean,
    )
    if (problems.length > 0) this.#context.emit(`round ${round} of ${rounds}: ${problems.join(' ')}`)
    return this.#context.agent({
      ...this.#request(),
      startFrom: tree,
      context: async () =>
        describeSituation({ round, rounds, candidate, refusal, failures, carriedFindings: fresh ? '' : findings }),
      note: { limit: rounds, shown: signature, findings, given } satisfies RoundNote,
    })
  }

  /** Judged by today's rules, so that a rule added later also holds for rounds in the cache. */
  #refusal(round: Answer | undefined): string | undefined {
    if (!round) return undefined
    const { protect = [], only } = this.#plan
    const { git } = this.#context
    const [given, touched] = [new Set(noteOf(round).given), new Set(round.touched)]
    const paths = round.files.map(({ path }) => path).filter((path) => touched.has(path) || !given.has(path))
    const rules: [string, (path: string) => boolean][] = [
      ['the config or a prompt file', git.isOwnFile],
      ['protected files', (path) => git.matches(protect, path)],
      ['files outside `only`', (path) => only !== undefined && !git.matches(only, path)],
    ]
    const broken = rules.flatMap(([what, breaks]) =>
      paths.some(breaks) ? [`${what} (${listed(paths.filter(breaks))})`] : [],
    )
    return broken.length > 0 ? `It changed ${broken.join(' and ')}.` : undefined
  }

  #signature(failures: GateFailure[]): string {
    return digestData([this.#refusal(this.#rounds.at(-1)), failures.map(({ stage, signature }) => [stage, signature])])
  }

  #halt({ tree, failures }: GateReport, signature: string): Outcome | undefined {
    const last = this.#rounds.at(-1)
    const { rounds } = this.#plan
    const stall = last && rounds <= noteOf(last).limit ? this.#stall(last, signature) : undefined
    if (!last || (!stall && this.#rounds.length < rounds)) return undefined
    const refusal = this.#refusal(last)
    const lines = [
      stall ?? `The gates still fail after ${count(this.#rounds.length, 'round')}.`,
      refusal && `The last round was refused. ${refusal}`,
      ...failures.slice(0, 3).map(({ stage, feedback }) => `${stage}: ${clip(feedback, 1500)}`),
      last.denials.length > 0 && `The agent was refused: ${listed(last.denials)}. See the agent's \`allow\`.`,
      last.touched.length === 0 && last.text && `The agent said: ${clip(last.text, 600)}`,
      this.#plan.advice ??
        `To go on from here, raise \`rounds\` above ${Math.max(noteOf(last).limit, this.#rounds.length)}. To start again, add --force.`,
    ]
    return {
      status: 'halted',
      reason: stall ? 'stall' : 'rounds',
      message: lines.filter(Boolean).join('\n'),
      kept: tree,
      next: `unison diff ${shellWord(this.#context.name)}`,
    }
  }

  #stall(last: Answer, signature: string): string | undefined {
    const number = this.#rounds.length
    const content = ({ files }: Answer) => digestData(files.map(({ path, after }) => [path, after]))
    if (last.touched.length === 0) return `Round ${number} changed nothing.`
    if (last.files.length === 0 || this.#rounds.slice(0, -1).some((round) => content(round) === content(last))) {
      return `Round ${number} went back to a tree that was already tried.`
    }
    const isStuck = number >= 3 && this.#rounds.slice(-2).every((round) => noteOf(round).shown === signature)
    return isStuck ? 'The same gates failed in the same way three times.' : undefined
  }

  #pass(tree: Tree, candidate: Answer | undefined): Outcome {
    const message = candidate
      ? `${count(candidate.files.length, 'file')} in ${count(this.#rounds.length, 'round')}`
      : 'the gates already pass'
    return { status: 'passed', tree, message, outputs: { text: candidate?.text ?? '' } }
  }
}
