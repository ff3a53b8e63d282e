import { randomUUID } from 'node:crypto'
import { schemaInstruction } from '../agents/answer.js'
import { RiskPolicy } from '../agents/risk.js'
import { fallbackChain, findInstalled, type Installed } from '../agents/roster.js'
import type { Agent } from '../agents/runtime.js'
import { globSet } from '../files/globs.js'
import { inheritedEnvironment } from '../process/environment.js'
import { applyDelta, type Delta, isDeltaIntact, storeDelta } from '../store/delta.js'
import { mapValues, once, unique } from '../support/collections.js'
import { digestData, digestText } from '../support/digest.js'
import { listed } from '../support/words.js'
import type { Attempted, Order } from './attempt.js'
import { type Keyed, keyed } from './cache.js'
import { type Job, keyedValues } from './job.js'
import type { AgentRequest, Answer } from './kind.js'
import { halted } from './outcome.js'
import { attemptWithRetries, haltFor, isProviderDown, RESUMED } from './retries.js'
import type { Tree } from './tree.js'

/** What the cache holds for an agent call. */
interface CallResult extends Pick<Answer, 'id' | 'text' | 'json' | 'note' | 'denials' | 'touched'> {
  delta: Delta
}

/** An agent that may answer, and the key that its answer has. */
interface Candidate {
  installed: Installed
  work: Keyed
}

/** One agent call of a stage: its key, its cache hit or its attempts, and the agents that may take it over. */
export class Call {
  readonly #job: Job
  readonly #tree: Tree
  readonly #request: AgentRequest

  constructor(job: Job, tree: Tree, request: AgentRequest) {
    this.#job = job
    this.#tree = tree
    this.#request = request
  }

  /** A fallback's answer is paid for too, so it is reused for as long as that agent is the fallback. */
  async recall(): Promise<Answer | undefined> {
    for (const [index, { installed, work }] of (await this.#candidates()).entries()) {
      const answer = await this.#reuse(work)
      if (answer && index > 0)
        this.#job.session.notice(
          `${this.#job.name} reuses an answer of the fallback ${installed.agent.name}. --force asks again.`,
        )
      if (answer) return answer
    }
    return undefined
  }

  async answer(): Promise<Answer> {
    const { cache, options } = this.#job.session
    const [first] = (await this.#candidates()) as [Candidate]
    const recalled = await this.recall()
    if (recalled) return recalled
    if (options.isDryRun) await cache.miss(first.work)
    return cache.exclusively(first.work, async () => (await this.recall()) ?? this.#make(await cache.miss(first.work)))
  }

  readonly #candidates = once(async (): Promise<Candidate[]> => {
    const { session, stage, needs, definition } = this.#job
    const { agent, access = 'read', prompt, schema, key, label = '' } = this.#request
    const inputs = Array.isArray(definition.inputs) ? globSet(definition.inputs) : undefined
    const files = await session.trees.keyOf(this.#tree.id, inputs)
    const manifest = {
      ...(key && mapValues(key, (value) => (value === undefined ? undefined : digestData(value)))),
      type: 'call' as const,
      access,
      prompt: mapValues(prompt, digestText),
      schema: schema && digestData(schema),
      // An agent can read what its needs put in its worktree.
      needs: Object.fromEntries(needs.flatMap((need) => need.productions).map((made) => [made.stage, made.id])),
      folder: session.project.unit.directory,
      ...keyedValues(this.#job),
    }
    const chain = await Promise.all(fallbackChain(session.project.agents, agent).map((each) => this.#installed(each)))
    if (chain.length === 0) throw new Error(`There is no agent "${agent}"`)
    const twin = [stage.traits.twin, await this.#seatAmongTwins(chain[0] as Installed)]
    return chain.map((installed) => ({
      installed,
      work: keyed(this.#job, label, { ...manifest, twin, agent: identityOf(installed.agent) }, files),
    }))
  })

  async #installed(agent: Agent): Promise<Installed> {
    const { plan, project } = this.#job.session
    return plan.installed.get(agent.name) ?? findInstalled(project, agent)
  }

  /** Two reviewers that are defined alike are still two opinions. */
  async #seatAmongTwins({ agent }: Installed): Promise<number> {
    const { stage, session } = this.#job
    const names = unique(stage.agents)
    const earlier = names
      .slice(0, Math.max(names.indexOf(agent.name), 0))
      .map((name) => session.project.agents.get(name) as Agent)
    const identities = await Promise.all(
      earlier.map(async (other) => digestData(identityOf((await this.#installed(other)).agent))),
    )
    return identities.filter((identity) => identity === digestData(identityOf(agent))).length
  }

  async #reuse(work: Keyed): Promise<Answer | undefined> {
    const { cache, store, objects, trees, project } = this.#job.session
    const entry = cache.find<CallResult>(work)
    if (!entry) return undefined
    const { delta } = entry.result
    if (!isDeltaIntact(store.blobs, delta)) {
      cache.drop(work)
      return undefined
    }
    const applied = once(async () =>
      delta.files.length > 0 ? applyDelta(objects, store.blobs, delta, this.#tree.id) : this.#tree.id,
    )
    // With `inputs`, the tree may differ where the change lies. A change that no longer fits is a miss.
    const files = delta.files.length > 0 ? await objects.list(this.#tree.id) : new Map()
    if (delta.files.some(({ path, before }) => (files.get(path) ?? null) !== before) && !(await applied()))
      return undefined
    const critical = new RiskPolicy(project.settings.risk).criticalAmong(entry.result.touched)
    if (critical.length > 0)
      throw halted(
        'risk',
        `Its cached change writes to ${listed(critical)}, which risk.critical forbids. Add --force to start again.`,
      )
    cache.use(work, entry)
    return toAnswer(
      entry.result,
      once(async () => trees.grow(this.#tree, (await applied()) as string, this.#message)),
    )
  }

  get #message(): string {
    return `${this.#job.name}: ${this.#request.label || 'edits'}`
  }

  async #make(reason: string): Promise<Answer> {
    const { session, name } = this.#job
    const candidates = await this.#candidates()
    const isNearLimit = candidates.length > 1 && (await session.budget.isNearLimit())
    const origin = this.#request.startFrom ?? this.#tree
    let startFrom = origin
    for (const [index, { installed, work }] of candidates.entries()) {
      const successor = candidates[index + 1]?.installed.agent.name
      const handOver = (why: string) =>
        session.notice(`${name}: ${successor} takes over from ${installed.agent.name}, ${why}.`)
      if (successor && ((index === 0 && isNearLimit) || session.downAgents.has(installed.agent.name))) {
        handOver(session.downAgents.has(installed.agent.name) ? 'whose provider is down' : 'since a limit is near')
        continue
      }
      const order = {
        job: this.#job,
        tree: this.#tree,
        request: this.#request,
        installed,
        startFrom,
        reason,
        prompt: (await this.#prompt(installed)) + (startFrom.id === origin.id ? '' : `\n\n${RESUMED}`),
      }
      const attempt = await attemptWithRetries(order, successor !== undefined)
      if (attempt.type === 'answer') return this.#keep(work, { ...order, startFrom: origin }, attempt)
      if (!successor || !isProviderDown(attempt.failure))
        throw haltFor(this.#job, installed.agent.name, attempt.failure)
      if (attempt.failure.kind !== 'timeout') session.downAgents.add(installed.agent.name)
      handOver('whose provider is down')
      startFrom = { ...attempt.tree, changes: origin.changes }
    }
    throw new Error('The last agent of a chain either answers or halts')
  }

  async #prompt({ agent, runtime }: Installed): Promise<string> {
    const { session, name } = this.#job
    const { briefing, prompt, context, schema, access = 'read' } = this.#request
    const caution = runtime.caution?.(inheritedEnvironment())
    if (caution) session.notice(caution)
    const sections = [briefing, ...Object.values(prompt), await context?.()]
    const joined = () => sections.filter(Boolean).join('\n\n')
    for (const plugin of session.project.plugins.all) {
      const advice = await plugin.beforeCall?.({ run: session.id, stage: name, agent, access, prompt: joined() })
      if (advice?.halt) throw halted('risk', `${plugin.name}: ${advice.halt}`)
      sections.push(advice?.context)
    }
    sections.push(schema && schemaInstruction(schema))
    return joined()
  }

  async #keep(
    work: Keyed,
    { installed, prompt, startFrom, reason }: Order,
    attempt: Attempted & { type: 'answer' },
  ): Promise<Answer> {
    const { session, name } = this.#job
    const { objects, store, redactor, cache } = session
    const { note, isFinal, access = 'read' } = this.#request
    const { tree, usage, milliseconds, answer, denials } = attempt
    const [files, touched] = await Promise.all([
      objects.changes(this.#tree.id, tree.id),
      objects.changes(startFrom.id, tree.id),
    ])
    const delta = await storeDelta(objects, store.blobs, files)
    const words = redactor.knownValues({ text: answer.text, json: answer.json, denials })
    const result = { ...words, id: randomUUID(), note, delta, touched: touched.map(({ path }) => path) }
    if (isFinal?.(result.json) ?? true) cache.put(work, { result, reason, milliseconds, usage, blobs: delta.blobs })
    for (const plugin of session.project.plugins.all) {
      await plugin.afterCall?.(
        { run: session.id, stage: name, agent: installed.agent, access, prompt },
        { text: result.text, usage },
      )
    }
    return toAnswer(result, async () => tree)
  }
}

const toAnswer = ({ delta, ...rest }: CallResult, tree: () => Promise<Tree>): Answer => ({
  ...rest,
  files: delta.files,
  tree,
})

/** What makes an agent answer as it does. Its name, its price, its keys and its CLI's version do not. */
function identityOf({ runtime, model, effort, systemPrompt, allow, mcp, permissions, command }: Agent) {
  const servers = mcp && mapValues(mcp, (server) => ('url' in server ? server.url : [server.command, server.args]))
  return {
    ...{ runtime, model, effort, allow, command },
    permissions: permissions ?? 'default',
    system: systemPrompt && digestText(systemPrompt),
    mcp: servers && digestData(servers),
  }
}
