import { Command, Option } from 'clipanion'
import { Problems } from '../config/problems.js'
import { Settings } from '../config/settings.js'
import { loadProject } from '../graph/project.js'
import { plainJson } from '../report/plain.js'
import { table } from '../report/screen.js'
import type { Archive } from '../store/archive.js'
import { bytesOf, takeInventory, totalBytes } from '../store/inventory.js'
import { prune } from '../store/prune.js'
import { pruneRefs } from '../store/prune-refs.js'
import { mapValues, unique } from '../support/collections.js'
import { durationOption } from '../support/duration.js'
import { UserError } from '../support/errors.js'
import { count, formatSize, parseSize } from '../support/words.js'
import { namesUnder, RunCommand } from './archive-command.js'
import { oneOf } from './base.js'

export class CacheCommand extends RunCommand {
  static override paths = [['cache']]
  static override usage = Command.Usage({
    description: 'Show or prune what Unison has stored',
    details:
      '`prune` deletes what has not been used for 30 days, refs too, and then evicts down to the cap. `evict STAGE` drops the results of one stage.',
    examples: [
      ['Show the size', '$0 cache'],
      ['Delete all but what live runs use', '$0 cache prune --all'],
    ],
  })

  olderThan = Option.String('--older-than', '30d', {
    description: 'For prune: delete what was last used longer ago than this',
  })
  size = Option.String('--size', { description: 'For prune: evict down to this size, such as 500MB' })
  all = Option.Boolean('--all', false, {
    description: 'For prune: delete everything, paid results and unapplied changes too',
  })
  json = Option.Boolean('--json', false, { description: 'Print JSON' })
  action = Option.String({ name: 'status|prune|evict', required: false })
  stage = Option.String({ name: 'stage', required: false })

  async execute(): Promise<number> {
    const actions = { status: () => this.#status(), prune: () => this.#prune(), evict: () => this.#evict() }
    if (this.stage !== undefined && this.action !== 'evict')
      throw new UserError('Only `unison cache evict` takes a stage.')
    await actions[oneOf('unison cache', this.action ?? 'status', actions)]()
    return 0
  }

  async #status(): Promise<void> {
    const { store } = await this.openArchive()
    const inventory = takeInventory(store)
    const [bytes, cap] = [totalBytes(inventory), await this.#cap()]
    const parts = mapValues({ ...inventory }, (items) => ({ count: items.length, bytes: bytesOf(items) }))
    const paid = inventory.results.filter(({ isPaid }) => isPaid).length
    const rows = Object.entries(parts).map(([name, part]) => [`  ${name}`, `${part.count}`, formatSize(part.bytes)])
    this.#tell(
      {
        directory: store.cacheDirectory,
        worktreesDirectory: store.worktreesDirectory,
        bytes,
        cap,
        paidResults: paid,
        ...parts,
      },
      [
        `${formatSize(bytes)} of ${formatSize(cap)}, with ${count(paid, 'agent result')}`,
        ...table(rows),
        `Results: ${store.cacheDirectory}`,
        `Worktrees: ${store.worktreesDirectory}`,
      ],
    )
  }

  async #prune(): Promise<void> {
    const archive: Archive = await this.openArchive()
    const unusedSince = this.all ? Date.now() : Date.now() - durationOption('--older-than', this.olderThan)
    const bytes = this.all ? 0 : this.size === undefined ? await this.#cap() : parseSize(this.size)
    if (bytes === undefined) throw new UserError(`--size expects a size such as 500MB, but got "${this.size}".`)
    const held = totalBytes(takeInventory(archive.store))
    // Refs go first, so that work which is rescued from a worktree is not deleted unseen.
    const refs = await pruneRefs(archive, unusedSince)
    const { after } = await prune(archive, { bytes, unusedSince })
    const freed = Math.max(held - after, 0)
    this.#tell({ freed, bytes: after, refs }, [
      `Freed ${formatSize(freed)} and deleted ${count(refs, 'ref')}. ${formatSize(after)} is left.`,
    ])
  }

  async #evict(): Promise<void> {
    if (this.stage === undefined)
      throw new UserError('Name the stage whose results should go.', 'unison cache evict STAGE')
    const { archive, record } = await this.select([this.stage])
    const { stages } = record.summary
    const keys = unique(namesUnder(this.stage, Object.keys(stages)).flatMap((name) => stages[name]?.keys ?? []))
    for (const key of keys) archive.store.results.drop(key)
    this.#tell({ evicted: keys }, [`Evicted ${count(keys.length, 'result')} of ${this.stage}.`])
  }

  /** A broken config must not keep the user from freeing the disk. */
  async #cap(): Promise<number> {
    const project = await loadProject({ config: this.config }).catch(() => undefined)
    return (project?.settings ?? new Settings(new Problems())).limits.cache
  }

  #tell(data: object, lines: string[]): void {
    if (this.json) this.screen.write(plainJson(data))
    else this.screen.say(...lines)
  }
}
