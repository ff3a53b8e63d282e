import { dirname, resolve } from 'node:path'
import { Option } from 'clipanion'
import { type Archive, openArchive } from '../store/archive.js'
import type { RunRecord } from '../store/runs.js'
import { UserError } from '../support/errors.js'
import { suggest } from '../support/suggest.js'
import { UnisonCommand } from './base.js'

/** A command that works on what past runs left. It does not load the config, so it works when that is broken. */
export abstract class ArchiveCommand extends UnisonCommand {
  config = Option.String('--config', { description: "Work in this config's repository" })

  openArchive(): Promise<Archive> {
    return openArchive(this.config ? dirname(resolve(this.config)) : process.cwd())
  }
}

export abstract class RunCommand extends ArchiveCommand {
  run = Option.String('--run', { description: 'The run. By default, the latest in this checkout' })

  /** Takes a run, a stage, or both, in either order. With no run named, it passes over later ones that do not suit. */
  async select(
    words: string[] = [],
    isSuitable = (_record: RunRecord) => true,
  ): Promise<{ archive: Archive; record: RunRecord; stage: string | undefined }> {
    const archive = await this.openArchive()
    const run = words.find((word) => /^\d{8}-|^\d{3}[\da-f]{3}$/.test(word))
    const [stage, extra] = words.filter((word) => word !== run)
    if (extra !== undefined) throw new UserError(`Expected one stage, but got "${stage}" and "${extra}".`)
    const [id, { root }] = [this.run ?? run, archive.repository]
    const isWanted = (record: RunRecord) => record.root === root && isSuitable(record) && mayHaveBuilt(record, stage)
    const latest = id === undefined ? await archive.runs.latest(isWanted) : undefined
    return { archive, stage, record: latest ?? (await archive.runs.find(id, root)) }
  }
}

/** A run that is still going, or was killed, has not listed its stages. */
function mayHaveBuilt({ summary }: RunRecord, stage: string | undefined): boolean {
  const names = Object.keys(summary.stages)
  return stage === undefined || names.length === 0 || names.some((name) => isUnder(stage, name))
}

export const isUnder = (stage: string, name: string): boolean =>
  name === stage || name.startsWith(`${stage}[`) || name.startsWith(`${stage}/`)

/** The names that a stage stands for: itself, its instances, and the stages inside it. */
export function namesUnder(stage: string | undefined, known: string[]): string[] {
  if (stage === undefined) return known
  const found = known.filter((name) => isUnder(stage, name))
  if (found.length === 0)
    throw new UserError(`That run has no stage "${stage}". ${suggest(stage, known)}`, 'unison runs')
  return found
}
