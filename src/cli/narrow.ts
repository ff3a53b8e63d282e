import { realpathSync } from 'node:fs'
import { relative } from 'node:path'
import { bundledSelector } from '../config/bundled.js'
import { affectedStages, changedSinceBase, folderOf } from '../engine/affected.js'
import { targetNamed } from '../engine/plan.js'
import type { Project } from '../graph/project.js'
import { upstreamOf } from '../graph/stage.js'

interface Narrowing {
  filters: string[]
  affectedOnly: boolean
  base: string | undefined
  at: string | undefined
}

/** The stages among the targets that --filter and --affected leave. */
export async function narrowTargets(
  project: Project,
  targets: string[],
  { filters, affectedOnly, base, at }: Narrowing,
): Promise<string[]> {
  for (const name of targets) targetNamed(project.stages, name)
  const affected = affectedOnly ? affectedStages(project, await changedSinceBase(project, base, at)) : undefined
  const stages = [...project.stages.values()].map((stage) => ({
    name: stage.name,
    kind: stage.kindName,
    needs: [...upstreamOf(stage), ...stage.fileSets.map(({ name }) => name)],
    directory: folderOf(stage),
    isAffected: affected?.has(stage.name) ?? true,
  }))
  const directory = relative(project.repository.root, realpathSync(process.cwd()))
  return (await bundledSelector())(new Map(stages.map((stage) => [stage.name, stage])), targets, {
    filters,
    affectedOnly,
    directory,
  })
}
