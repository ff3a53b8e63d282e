import { statSync } from 'node:fs'
import { blobOf, type Edits, editsBetween, filterListing, type Listing } from '../files/listing.js'
import { withLock } from '../store/lock.js'
import { canRestore, restoreFiles } from '../store/restore.js'
import type { Entry } from '../store/results.js'
import { digestData } from '../support/digest.js'
import { isDiskFull } from '../support/errors.js'
import { commandLine, shellWord } from '../support/words.js'
import { type Keyed, keyed } from './cache.js'
import type { Site } from './checkout.js'
import { CommandInputs } from './command-inputs.js'
import { type CommandResult, OwnOutputs, sourcesAmong, suitsSources } from './command-outputs.js'
import { CheckoutPlace, type Place, TreePlace } from './command-places.js'
import { CommandVariables, commandFailure, launch, toolOutput } from './command-process.js'
import { type Job, keyedValues, valueEnvironment } from './job.js'
import type { CommandRequest } from './kind.js'
import type { Lease } from './lease.js'
import { type Outputs, StageEnded, upstreamProductions } from './outcome.js'
import { keyedFiles } from './trees.js'

const LARGEST_CACHED_LOG = 4_000_000

/** One command of a stage: its key, its cache hit or its run, and its outputs. */
export class Command {
  readonly #job: Job
  readonly #request: CommandRequest
  readonly #command: string | string[]
  readonly #cwd: string
  readonly #isCached: boolean
  readonly #outputs: OwnOutputs
  readonly #variables: CommandVariables
  readonly #place: Place
  #cause: string | undefined

  constructor(job: Job, request: CommandRequest) {
    const { session, stage, tree } = job
    this.#job = job
    this.#request = request
    this.#command = withArguments(request.command, session.plan.named.has(stage.name) ? session.options.args : [])
    this.#cwd = request.cwd ?? stage.unit.directory
    this.#isCached = Boolean(request.cache ?? request.inputs ?? request.outputs)
    this.#outputs = new OwnOutputs(request.outputs ?? {}, request.inputs ?? [])
    this.#variables = new CommandVariables(request, this.#isCached)
    const inputs = new CommandInputs(session, request.inputs, this.#cwd, this.#outputs)
    this.#place = tree
      ? new TreePlace(job, tree, inputs, this.#outputs)
      : new CheckoutPlace(job, inputs, this.#outputs, this.#isCached)
    if (request.env && !Array.isArray(request.env)) session.redactor.learn(this.#variables.environment)
  }

  async run(): Promise<Outputs> {
    const { session, stage, tally } = this.#job
    const inputs = await this.#place.readInputs()
    const work = this.#isCached ? await this.#key(inputs) : undefined
    tally.fingerprint = work?.key ?? digestData(this.#command)
    // Most hits change nothing on disk, and need neither a slot nor a lock.
    const hit = work && (await this.#reuse(work, false))
    if (hit) return hit
    if (session.options.isDryRun) this.#miss(work)
    return session.hold('command', stage.lock, () =>
      this.#exclusively(work, async () => (work && (await this.#reuse(work, true))) || this.#execute(work)),
    )
  }

  async #key(inputs: Listing): Promise<Keyed> {
    const { session, needs, stage } = this.#job
    const { outputs, tools = [], cache } = this.#request
    const printed = tools.map(async (tool) => [
      tool,
      await toolOutput(session, tool, this.#cwd, this.#variables.environment),
    ])
    const manifest = {
      type: 'command' as const,
      command: this.#command,
      cwd: this.#cwd,
      outputs,
      env: this.#variables.keyed,
      tools: Object.fromEntries(await Promise.all(printed)),
      platform: `${process.platform} ${process.arch}`,
      needs: Object.fromEntries(needs.map((need) => [need.stage, need.fingerprint])),
      ...keyedValues(this.#job),
      'outputs of earlier stages': stage.traits.sharesOutputs ? keyedFiles(this.#inherited()).id : undefined,
      checkout: cache === 'local' ? digestData(session.checkout.root) : undefined,
    }
    return keyed(this.#job, '', manifest, keyedFiles(inputs))
  }

  /** Products of stages upstream that lie among this command's outputs. They are not cleaned away. */
  #inherited(): Listing {
    if (!this.#job.stage.traits.sharesOutputs) return new Map()
    return new Map(
      upstreamProductions(this.#job.needs).flatMap(({ products }) =>
        [...products].filter(([path]) => this.#outputs.matches(path)),
      ),
    )
  }

  #exclusively<Value>(work: Keyed | undefined, run: () => Promise<Value>): Promise<Value> {
    const { session, name, tree } = this.#job
    // Two runs with different keys would still write the same files in the checkout.
    const writing = () =>
      withLock(session.store.lockPath(`${name} in ${session.checkout.root}`), run, { signal: session.signal })
    const inner = tree || this.#outputs.isEmpty ? run : writing
    return work ? session.cache.exclusively(work, inner) : inner()
  }

  async #reuse(work: Keyed, mayWrite: boolean): Promise<Outputs | undefined> {
    const { session, tree, tally } = this.#job
    const entry = session.cache.find<CommandResult>(work)
    if (!entry) return undefined
    const { result } = entry
    if (!tree && result.boundTo && result.boundTo !== session.checkout.root)
      return this.#decline('its cached outputs name another folder')
    const edits = await this.#editsToward(result, mayWrite || session.options.isDryRun)
    if (!edits) return undefined
    if (!canRestore(session.store.blobs, edits.toWrite)) {
      session.cache.drop(work)
      return undefined
    }
    if (!session.options.isDryRun) this.#place.restore(edits.toWrite)
    session.cache.use(work, entry)
    tally.log = result.log && session.store.blobs.path(result.log)
    await this.#place.noteDrift()
    return this.#publish(result, edits.ofSources)
  }

  /** What must change for the outputs to equal the result, or undefined if the result cannot be used now. */
  async #editsToward(
    result: CommandResult,
    mayWrite: boolean,
  ): Promise<{ toWrite: Edits; ofSources: Edits } | undefined> {
    const current = await this.#place.currentOutputs()
    const edits = editsBetween(current, new Map(result.files))
    if (edits.size === 0) return { toWrite: edits, ofSources: edits }
    if (!mayWrite && !this.#job.tree) return undefined
    const isProduct = this.#outputs.productTest(await this.#place.tracked())
    if (!suitsSources(result, sourcesAmong(current, isProduct)))
      return this.#decline('files that it rewrites were edited')
    const ofSources = new Map([...edits].filter(([path]) => !isProduct(path)))
    // On a tree, products are written only when a worktree wants them.
    return { toWrite: this.#job.tree ? ofSources : edits, ofSources }
  }

  #decline(cause: string): undefined {
    this.#cause = cause
    return undefined
  }

  #miss(work: Keyed | undefined): string {
    const { session, tally } = this.#job
    if (work) return session.cache.miss(work, this.#cause)
    tally.misses++
    tally.reasons.push('it is not cached')
    if (session.options.isDryRun) throw new StageEnded({ status: 'will-run', message: '' })
    return 'it is not cached'
  }

  #execute(work: Keyed | undefined): Promise<Outputs> {
    const reason = this.#miss(work)
    const { session, tally, name } = this.#job
    return this.#place.visit(async (site, lease) => {
      const sourcesBefore = await this.#clean(site)
      const startedAt = performance.now()
      const changedInputs = await this.#place
        .watch(lease, () => this.#launch(site, lease, reason))
        .catch(async (error) => {
          // What a failed run left is known to be the command's, so the next run may delete it without a word.
          if (!lease && !isDiskFull(error))
            this.#outputs.store(session.store.blobs, site.root, await this.#outputs.scan(site))
          throw error
        })
      const milliseconds = performance.now() - startedAt
      const result = await this.#collect(site, sourcesBefore)
      if (changedInputs.length > 0) {
        if (work)
          session.notice(
            `${name} was not cached: ${changedInputs[0]} changed while it ran. If it writes that file, declare it in \`outputs\`.`,
          )
        if (work) tally.fingerprint = digestData([work.key, session.id])
      } else if (work) this.#save(work, result, { reason, milliseconds })
      const sources = new Set(result.sources)
      return this.#publish(
        result,
        editsBetween(
          sourcesBefore,
          filterListing(new Map(result.files), (path) => sources.has(path)),
        ),
      )
    })
  }

  /** Removes old products, so that the result holds only what this run made. Returns the sources among the outputs. */
  async #clean(site: Site): Promise<Listing> {
    const scan = await this.#outputs.scan(site)
    if (scan.size === 0) return new Map()
    const isProduct = this.#outputs.productTest(await site.tracked())
    const inherited = this.#inherited()
    const stale = this.#isCached ? [...scan.keys()].filter((path) => isProduct(path) && !inherited.has(path)) : []
    restoreFiles(this.#job.session.store.blobs, site.root, new Map(stale.map((path) => [path, null])), (path) =>
      site.discard(path),
    )
    return site.hasher.listing(new Map([...scan].filter(([path]) => !isProduct(path))))
  }

  #launch(site: Site, lease: Lease | undefined, reason: string): Promise<void> {
    const { session, stage, name, isGate, tally } = this.#job
    const environment = { ...this.#variables.environment, ...valueEnvironment(this.#job) }
    return launch(session, {
      ...{
        name,
        reason,
        command: this.#command,
        root: site.root,
        cwd: this.#cwd,
        timeout: stage.timeout,
        isQuiet: isGate,
      },
      environment: lease ? lease.environment(environment) : environment,
      onLog(path) {
        tally.log = path
      },
      hints: (tail) => [
        ...this.#variables.withheldHint(`${commandLine(this.#command)} ${tail}`),
        ...this.#place.hints(),
      ],
    })
  }

  async #collect(site: Site, sourcesBefore: Listing): Promise<CommandResult> {
    const { session, name } = this.#job
    const scan = await this.#outputs.scan(site)
    const problem = this.#outputs.problem(scan)
    if (problem) throw commandFailure({ command: this.#command, root: site.root, isQuiet: false }, problem, '')
    const { files, namesRoot } = this.#outputs.store(session.store.blobs, site.root, scan)
    if (namesRoot)
      session.notice(
        `${namesRoot} holds the absolute path of the folder it was built in, so ${name} is run again for any other.`,
      )
    const isProduct = files.size > 0 ? this.#outputs.productTest(await site.tracked()) : () => true
    const sources = [...sourcesAmong(files, isProduct).keys()]
    return { files: [...files], sources, sourcesBefore: keyedFiles(sourcesBefore).id, boundTo: namesRoot && site.root }
  }

  #save(work: Keyed, result: CommandResult, cost: Pick<Entry, 'reason' | 'milliseconds'>): void {
    const { session, tally } = this.#job
    const log =
      tally.log && statSync(tally.log).size <= LARGEST_CACHED_LOG ? session.store.blobs.putFile(tally.log) : undefined
    const blobs = [...result.files.map(([, state]) => blobOf(state)), ...(log ? [log] : [])]
    session.cache.put(work, { ...cost, result: { ...result, log }, blobs })
  }

  #publish({ files: entries, sources, boundTo }: CommandResult, edits: Edits): Outputs {
    if (this.#outputs.isEmpty) return {}
    const { session, stage, tally } = this.#job
    const [files, sourcePaths] = [new Map(entries), new Set(sources)]
    const products = filterListing(files, (path) => !sourcePaths.has(path))
    const remake = (lease: Lease) => this.#launch(lease, lease, 'its outputs are needed in another worktree')
    tally.productions.push({ stage: stage.name, products, edits, boundTo, remake })
    tally.fingerprint = keyedFiles(files).id
    const values = this.#outputs.values(files, session.project.unit.directory)
    for (const name of Object.keys(values)) tally.types[name] = 'files'
    return values
  }
}

function withArguments(command: string | string[], args: string[]): string | string[] {
  if (args.length === 0) return command
  return typeof command === 'string' ? `${command.trimEnd()} ${args.map(shellWord).join(' ')}` : [...command, ...args]
}
