import { posix } from 'node:path'
import { globSet } from '../files/globs.js'
import { isImplicitInputName } from '../files/manifests.js'
import { untrackedFiles } from '../git/capture.js'
import { findReviewBase } from '../git/review-base.js'
import type { Project } from '../graph/project.js'
import { dependenciesOf, type Stage } from '../graph/stage.js'
import { remember } from '../support/collections.js'
import { startingWith } from '../support/sorted.js'

/** The files that differ from where the branch began, uncommitted and untracked ones too. Sorted. */
export async function changedSinceBase(
  { repository: { git } }: Project,
  asked: string | undefined,
  at: string | undefined,
): Promise<string[]> {
  const head = await git.resolve(`${at ?? 'HEAD'}^{commit}`)
  const { commit = await git.text(['mktree']) } = await findReviewBase(git, {
    head,
    asked,
    isElsewhere: at !== undefined,
  })
  const diff = [
    'diff',
    '--name-only',
    '-z',
    '--no-renames',
    '--no-ext-diff',
    commit,
    ...(at && head ? [head] : []),
    '--',
  ]
  return (await Promise.all([git.fields(diff), at ? [] : untrackedFiles(git)])).flat().sort()
}

/** The stages that a change to these files reaches: through their inputs, their file sets or their needs. */
export function affectedStages({ stages, ownFiles }: Project, changed: string[]): Set<string> {
  if (changed.some((path) => ownFiles.has(path))) return new Set(stages.keys())
  const manifestFolders = new Set(
    changed.filter((path) => isImplicitInputName(posix.basename(path))).map((path) => posix.dirname(path)),
  )
  const dependants = new Map<string, string[]>()
  const affected = new Set<string>()
  for (const stage of stages.values()) {
    for (const name of [...dependenciesOf(stage), ...stage.fileSets.map((set) => set.name)])
      remember(dependants, name, () => []).push(stage.name)
    const hasNewManifest =
      stage.kindName === 'run' && ['.', folderOf(stage)].some((folder) => manifestFolders.has(folder))
    if (hasNewManifest || readsAnyOf(stage, changed)) affected.add(stage.name)
  }
  for (const name of affected) for (const dependant of dependants.get(name) ?? []) affected.add(dependant)
  return affected
}

export const folderOf = ({ definition, unit }: Stage): string =>
  typeof definition.cwd === 'string' ? definition.cwd : unit.directory

/** A stage that does not say what it reads, or says it through a ref, may read anything. */
function readsAnyOf({ kindName, definition: { inputs } }: Stage, changed: string[]): boolean {
  if (kindName === 'group' || kindName === 'pipeline') return false
  if (!Array.isArray(inputs) || inputs.some((glob) => typeof glob !== 'string')) return changed.length > 0
  const globs = globSet(inputs)
  return globs.includes.some(({ base }) => startingWith(changed, base).some(globs.matches))
}
