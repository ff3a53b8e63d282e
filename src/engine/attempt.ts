import { mkdirSync } from 'node:fs'
import { join } from 'node:path'
import { type CheckedAnswer, checkAnswer } from '../agents/answer.js'
import { Conversation } from '../agents/conversation.js'
import { RiskPolicy } from '../agents/risk.js'
import type { Installed } from '../agents/roster.js'
import type { Access, Failure, RuntimeResult } from '../agents/runtime.js'
import { estimateCounts, toUsage, type Usage } from '../agents/usage.js'
import { untrackedFiles } from '../git/capture.js'
import { gateClosure } from '../graph/stage.js'
import { inheritedEnvironment } from '../process/environment.js'
import type { AuditDecision } from '../report/events.js'
import type { Slot } from '../store/slot.js'
import { unique } from '../support/collections.js'
import { writeAtomically } from '../support/disk.js'
import { messageOf } from '../support/errors.js'
import { commandLine, listed } from '../support/words.js'
import { type Job, valueEnvironment } from './job.js'
import type { AgentRequest } from './kind.js'
import type { Lease } from './lease.js'
import { halted } from './outcome.js'
import { storageHalt } from './session.js'
import type { Tree } from './tree.js'

export interface Order {
  job: Job
  /** The stage's tree. */
  tree: Tree
  request: AgentRequest
  installed: Installed
  prompt: string
  /** What the worktree holds at the start. */
  startFrom: Tree
  reason: string
}

export type Attempted = {
  /** What a writer left in its worktree. */
  tree: Tree
  usage: Usage
  milliseconds: number
} & (
  | { type: 'answer'; answer: CheckedAnswer & { isValid: true }; denials: string[] }
  | { type: 'failure'; failure: Failure }
)

/** One paid try at a call: a worktree, a ledger entry, the agent's process, the guards, and a ref for its work. */
export class Attempt {
  readonly #order: Order
  readonly #access: Access
  readonly #risk: RiskPolicy
  readonly #work: number

  constructor(order: Order) {
    const { session } = order.job
    this.#order = order
    this.#access = order.request.access ?? 'read'
    this.#risk = new RiskPolicy(session.project.settings.risk)
    this.#work = session.nextNumber()
  }

  make(): Promise<Attempted> {
    const { job, tree, startFrom } = this.#order
    const { session, stage } = job
    return session.hold('agent', stage.lock, async () => {
      await session.budget.check(this.#estimate())
      return session.pool.lend(
        { role: 'agent', job, tree: startFrom, forgivesSetup: startFrom.id !== tree.id },
        async (lease, slot) => {
          await lease.place(
            job.needs.flatMap((need) => need.productions),
            'products only',
          )
          mkdirSync(join(lease.root, session.project.unit.directory), { recursive: true })
          session.throwIfStopping()
          return this.#inWorktree(lease, slot)
        },
      )
    })
  }

  async #inWorktree(lease: Lease, slot: Slot): Promise<Attempted> {
    const { job, startFrom } = this.#order
    const { session } = job
    const unsaved = {
      ref: this.#ref('interrupted'),
      commit: startFrom.commit,
      tree: startFrom.id,
      brought: [...lease.brought],
    }
    if (this.#access === 'write') {
      slot.update({ unsaved })
      session.hasWritten = true
    }
    const criticalWrites = this.#risk.watch(lease.root)
    const startedAt = performance.now()
    let restored: string[] = []
    await session.outside.enter()
    const { result, usage, violation } = await this.#converse(lease).finally(async () => {
      restored = await session.outside.leave()
      session.checkout.forget()
    })
    const milliseconds = performance.now() - startedAt
    const breach = violation ?? this.#audit('write', criticalWrites(), 'halt', 'risk.critical')
    const trespass = this.#audit('write', restored, 'restore', 'snapshots.paths')
    const isWhole = result.type === 'answer' && !breach && !trespass
    const tree =
      this.#access === 'write' ? await this.#saveWork(lease, slot, isWhole) : await this.#discardWrites(lease, slot)
    if (breach || trespass) throw this.#riskHalt(breach, trespass)
    if (result.type === 'failure') session.signal.throwIfAborted()
    return { tree, usage, milliseconds, ...(await this.#checked(result)) }
  }

  async #converse(
    lease: Lease,
  ): Promise<{ result: RuntimeResult; usage: Usage; violation: AuditDecision | undefined }> {
    const { job, request, installed, prompt, reason } = this.#order
    const { session, stage, name, tally } = job
    const [work, agent] = [this.#work, installed.agent.name]
    const environment = lease.environment({
      ...inheritedEnvironment(),
      ...valueEnvironment(job),
      UNISON_STAGE: name,
      UNISON_ACCESS: this.#access,
    })
    session.checkout.learnSecrets(session.project.unit.directory)
    writeAtomically(session.runs.logPath(session.id, name, work, 'prompt.md'), session.redactor.text(prompt))
    const ticket = await session.budget.reserve({ stage: name, agent, usage: this.#estimate() })
    const log = session.openLog(name, work)
    session.emit({ type: 'work-started', stage: name, work, agent, label: request.label, reason })
    const conversation = new Conversation(session, {
      ...{
        work,
        installed,
        prompt,
        environment,
        ticket,
        log,
        stage: name,
        access: this.#access,
        schema: request.schema,
      },
      ...{ root: lease.root, risk: this.#risk, commands: this.#allowedCommands() },
      timeout: stage.timeout ?? session.project.settings.limits.timeout,
    })
    const result = await conversation
      .hold()
      .catch((error): RuntimeResult => ({ type: 'failure', failure: { kind: 'crash', message: messageOf(error) } }))
    log.close()
    const usage = this.#usageOf(result, conversation)
    const state = result.type === 'answer' ? 'answered' : session.signal.aborted ? 'stopped' : result.failure.kind
    // The answer is paid for, so a ledger that fails now must not lose it. The next call finds the fault and halts.
    await session.budget.settle(ticket, state, usage).catch((error) => session.notice(messageOf(error)))
    tally.calls.push(usage)
    tally.log = log.path
    session.store.growth += log.size + prompt.length
    session.emit({ type: 'work-finished', stage: name, work, state, usage, log: log.path })
    return { result, usage, violation: conversation.violation }
  }

  #estimate(): Usage {
    return toUsage(estimateCounts(this.#order.prompt), 'estimated', this.#order.installed.agent.price)
  }

  #usageOf(result: RuntimeResult, { usageSoFar }: Conversation): Usage {
    const { prompt, installed } = this.#order
    const { price } = installed.agent
    if (result.usage) return toUsage(result.usage, 'actual', price)
    if (result.type === 'answer') return toUsage(estimateCounts(prompt, result.text), 'estimated', price)
    return toUsage(usageSoFar ?? estimateCounts(prompt), 'unavailable', price)
  }

  /** A developer may run its gates' commands, as the config had them before it could edit anything. */
  #allowedCommands(): string[] {
    const { job, installed, startFrom } = this.#order
    if (this.#access === 'read') return []
    const merged =
      job.stage.kindName === 'resolve'
        ? startFrom.changes.flatMap(({ gates }) => gates.map(({ stage }) => stage.name))
        : []
    const gates = gateClosure(job.session.project.stages, [...job.stage.gates, ...merged]).filter(
      ({ kindName }) => kindName === 'run',
    )
    const commands = gates.map(({ definition: { run } }) => (Array.isArray(run) ? leadingWords(run) : String(run)))
    return unique([...commands.map(commandLine), ...(installed.agent.allow ?? [])]).filter(Boolean)
  }

  async #saveWork(lease: Lease, slot: Slot, isWhole: boolean): Promise<Tree> {
    const { job, tree, startFrom, request } = this.#order
    const { session } = job
    try {
      const id = await slot.capture(lease.brought, session.trees.exclusion)
      const left = await session.trees.grow(tree, id, `${job.name}: ${request.label || 'edits'}`)
      if (isWhole || id !== startFrom.id) await session.keep(this.#ref(isWhole ? '' : 'partial'), left.commit)
      slot.update({ unsaved: undefined })
      return left
    } catch (error) {
      const whereabouts = `The agent's work is still in ${lease.root}, and the next build saves it to a ref.`
      throw halted('storage', `${storageHalt(error).message}\n${whereabouts}`)
    }
  }

  /** The next lease resets the worktree. What is left to do is to write it down. */
  async #discardWrites(lease: Lease, slot: Slot): Promise<Tree> {
    const [edited, untracked] = await Promise.all([lease.editedFiles(), untrackedFiles(slot.worktree.git)]).catch(
      () => [[], []],
    )
    const known = new Set([...slot.kept.visible, ...lease.brought])
    this.#audit(
      'write',
      [...edited, ...untracked.filter((path) => !known.has(path))],
      'discard',
      'a reader cannot write',
    )
    return this.#order.tree
  }

  #ref(suffix: string): string {
    const { job, request } = this.#order
    const label = (request.label || 'edits').replace(/\W+/g, '-')
    return job.session.refFor(job.name, suffix ? `${label}-${suffix}-${this.#work}` : label)
  }

  #audit(
    operation: string,
    paths: string[],
    decision: AuditDecision['decision'],
    rule: string,
  ): AuditDecision | undefined {
    if (paths.length === 0) return undefined
    const { job, installed } = this.#order
    const entry = { operation, target: listed(paths, 20), decision, rule }
    job.session.emit({ type: 'audit', stage: job.name, agent: installed.agent.name, ...entry })
    return entry
  }

  #riskHalt(breach: AuditDecision | undefined, trespass: AuditDecision | undefined): Error {
    const { job, installed } = this.#order
    const lines = [
      breach &&
        `${installed.agent.name} went against the risk policy (${breach.rule}): ${breach.operation} ${breach.target}`,
      trespass &&
        `${installed.agent.name} changed ${trespass.target}, which was put back. Its version is in ${job.session.outside.changedDirectory}`,
    ]
    return halted('risk', lines.filter(Boolean).join('\n'))
  }

  async #checked(result: RuntimeResult) {
    if (result.type === 'failure') return { type: 'failure' as const, failure: result.failure }
    const answer = await checkAnswer(result, this.#order.request.schema, this.#access)
    if (answer.isValid) return { type: 'answer' as const, answer, denials: result.denials ?? [] }
    return {
      type: 'failure' as const,
      failure: { kind: 'invalid-answer' as const, message: `The answer is not valid: ${answer.problem}.` },
    }
  }
}

/** A command with refs in it is allowed up to the first ref, with any arguments after that. */
function leadingWords(words: unknown[]): string[] {
  const end = words.findIndex((word) => typeof word !== 'string')
  return (end === -1 ? words : words.slice(0, end)) as string[]
}
