import { join } from 'node:path'
import { type Receipt, receiptPath } from '../engine/receipts.js'
import { DeclaredOutputs } from '../files/declared-outputs.js'
import type { Exclusion } from '../git/capture.js'
import { mergeTrees } from '../git/merge.js'
import type { FileChange } from '../git/objects.js'
import { withCheckoutTree } from '../git/snapshot.js'
import type { Offer } from '../report/events.js'
import type { Archive } from '../store/archive.js'
import { withLock } from '../store/lock.js'
import { type RunRecord, runRefs, type SnapshotRecord } from '../store/runs.js'
import { readRecord, writeRecord } from '../support/disk.js'
import { UserError } from '../support/errors.js'
import { clip } from '../support/words.js'
import { cautionsAbout } from './cautions.js'
import { commitToBranch, commitToHead, planCommit, refuseUnfinishedMerge, unstage } from './commit.js'
import { type OpenCheckout, rollBack, writeTree } from './write.js'

export type Applied =
  | { status: 'conflict'; files: string[] }
  | {
      status: 'applied'
      changes: FileChange[]
      /** Files in which the result differs from the tree that passed the gates. */
      untested: string[]
      cautions: string[]
      commit?: string | undefined
    }

/** What `--undo` needs. */
interface Application {
  run: string
  before: string
  after: string
  commit?: { id: string; parent: string | undefined; paths: string[] } | undefined
}

const historyPath = ({ store }: Archive) => join(store.checkoutDirectory, 'applied.json')
const readHistory = (archive: Archive) => readRecord<{ applied: Application[] }>(historyPath(archive))?.applied ?? []
const writeHistory = (archive: Archive, applied: Application[]) =>
  writeRecord(historyPath(archive), { applied: applied.slice(-50) })

function withCheckout<Value>(
  archive: Archive,
  run: string,
  work: (checkout: OpenCheckout) => Promise<Value>,
): Promise<Value> {
  const { repository, objects, store, runs } = archive
  const declared = new DeclaredOutputs(readRecord<Receipt>(runs.path(run, 'receipt.json'))?.declarations ?? [])
  const exclusion: Exclusion = (tracked) => declared.productTest(tracked)
  return withLock(store.lockPath(`apply in ${repository.root}`), () =>
    withCheckoutTree({ repository, objects, exclusion }, (tree, git) => work({ git, objects, exclusion, tree })),
  )
}

/** Brings the change that a run offers into the user's hands. */
export class Applier {
  readonly #archive: Archive
  readonly #record: RunRecord
  readonly #offer: Offer
  readonly #snapshot: SnapshotRecord
  readonly #receipt: Receipt | undefined

  constructor(archive: Archive, record: RunRecord, offer: Offer) {
    this.#archive = archive
    this.#record = record
    this.#offer = offer
    this.#snapshot = record.snapshot as SnapshotRecord
    this.#receipt = readRecord<Receipt>(archive.runs.path(record.summary.run, 'receipt.json'))
  }

  toCheckout(shouldCommit: boolean): Promise<Applied> {
    const { repository, objects } = this.#archive
    const { run } = this.#record.summary
    return withCheckout(this.#archive, run, async (checkout) => {
      const { tree, conflicts } = await mergeTrees(objects, this.#snapshot.tree, checkout.tree, this.#offer.tree)
      if (conflicts.length > 0) return { status: 'conflict', files: conflicts }
      if (shouldCommit) refuseUnfinishedMerge(repository)
      const plan = shouldCommit ? await planCommit(objects, this.#snapshot.tree, this.#offer.tree) : undefined
      const application: Application = { run, before: checkout.tree, after: tree }
      await this.#keepForUndo(application)
      const changes = await writeTree(checkout, tree)
      if (plan?.paths.length) {
        const id = await commitToHead(repository, objects, plan, this.#message).catch(async (error) => {
          await rollBack(checkout, changes)
          throw error
        })
        application.commit = { id, parent: plan.head, paths: plan.paths }
      }
      if (changes.length > 0 || application.commit)
        writeHistory(this.#archive, [...readHistory(this.#archive), application])
      if (application.commit) await unstage(repository, application.commit.paths)
      const seenAs = await withCheckoutTree({ repository, objects, exclusion: checkout.exclusion }, (now) => now)
      const result = await this.#conclude(tree, changes, seenAs)
      return { ...result, commit: application.commit?.id }
    })
  }

  /** The checkout is left as it is. */
  async toBranch(branch: string): Promise<Applied> {
    const { repository, objects } = this.#archive
    const plan = await planCommit(objects, this.#snapshot.tree, this.#offer.tree)
    await commitToBranch(repository, plan, branch, this.#message)
    return this.#conclude(plan.tree, await objects.changes(this.#snapshot.tree, this.#offer.tree))
  }

  get #message(): string {
    const { stages } = this.#offer
    const { params, summary } = this.#record
    const subject = (params.task?.trim().split('\n')[0] || `Apply ${stages.join(', ')}`).slice(0, 72)
    const accounts = stages
      .map((stage) => [stage, summary.stages[stage]?.outputs.text])
      .filter(([, text]) => typeof text === 'string' && text)
    return [
      subject,
      ...accounts.slice(0, 20).map(([stage, text]) => `${stage}: ${clip(`${text}`.replaceAll('\0', ''), 1000)}`),
    ].join('\n\n')
  }

  /** The user's own uncommitted edits are in these trees, so they are saved before any file is written. */
  async #keepForUndo({ run, before, after }: Application): Promise<void> {
    const { objects } = this.#archive
    const commit = await objects.commit(
      after,
      [await objects.commit(before, [], 'The checkout before apply')],
      'The checkout after apply',
    )
    await objects.keep(`${runRefs(run)}/applied.${commit.slice(0, 7)}`, commit)
  }

  /** `seenAs` is the tree that the next build will see. It lacks any new file that git ignores. */
  async #conclude(tree: string, changes: FileChange[], seenAs = tree): Promise<Applied & { status: 'applied' }> {
    const { store, objects } = this.#archive
    const ownFiles = new Set(this.#receipt?.ownFiles)
    const untested = (await objects.changes(this.#offer.tree, tree))
      .map(({ path }) => path)
      .filter((path) => !ownFiles.has(path))
    const path = await receiptPath(store, objects, seenAs, ownFiles)
    writeRecord(path, { stages: { ...readRecord<Receipt>(path)?.stages, ...this.#receipt?.stages } })
    return { status: 'applied', changes, untested, cautions: await cautionsAbout(objects, changes) }
  }
}

/** Takes the last applied change back out, three-way, so that edits made since are kept. */
export async function undoLastApply(archive: Archive): Promise<Applied> {
  const { repository, objects } = archive
  const history = readHistory(archive)
  const last = history.pop()
  if (!last) throw new UserError('There is nothing to undo: no change has been applied in this checkout.')
  return withCheckout(archive, last.run, async (checkout) => {
    const { tree, conflicts } = await mergeTrees(objects, last.after, checkout.tree, last.before)
    if (conflicts.length > 0) return { status: 'conflict', files: conflicts }
    const changes = await writeTree(checkout, tree)
    writeHistory(archive, history)
    const { commit } = last
    const isOnTop = commit !== undefined && commit.id === (await objects.git.resolve('HEAD'))
    if (isOnTop) {
      await repository.git.run([
        'update-ref',
        '-m',
        'unison apply --undo',
        ...(commit.parent ? ['HEAD', commit.parent] : ['-d', 'HEAD']),
        commit.id,
      ])
      await unstage(repository, commit.paths)
    }
    const cautions =
      commit && !isOnTop
        ? [`The commit ${commit.id.slice(0, 7)} is no longer the last, so it stays. Its reversal is uncommitted.`]
        : []
    return { status: 'applied', changes, untested: [], cautions, commit: isOnTop ? commit.id : undefined }
  })
}
