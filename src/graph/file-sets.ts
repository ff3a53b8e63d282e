import { inside, type Problems } from '../config/problems.js'
import { remember } from '../support/collections.js'
import { type FileSet, type Stage, type Stages, stageNamed } from './stage.js'

/** Moves every need of a file set out of the graph's edges: it orders nothing, and sets may form cycles. */
export function linkFileSets(stages: Stages, problems: Problems): void {
  const sets = new Map<Stage, FileSet>()
  const setOf = (stage: Stage) => remember(sets, stage, () => describe(stage, problems))
  const isSet = (name: string) => stageNamed(stages, name).kindName === 'files'
  for (const stage of stages.values()) {
    const others = stage.needs.filter((name) => !isSet(name))
    if (others.length < stage.needs.length) {
      for (const name of stage.needs.filter(isSet)) stage.fileSets.push(setOf(stageNamed(stages, name)))
      stage.needs = others
    }
    const isOwn = (name: string) => !stage.unit.inherited.needs.includes(name)
    const stray = stage.kindName === 'files' && others.find(isOwn)
    if (stray)
      problems.add(
        inside(stage.location, 'needs'),
        `A file set can need only other file sets, and "${stray}" is not one. Is \`run\` missing?`,
      )
    const unused =
      !['run', 'files', 'pipeline'].includes(stage.kindName) && stage.fileSets.find(({ name }) => isOwn(name))
    if (unused)
      problems.add(
        stage.location,
        `"${unused.name}" is a file set, which only a command can need. Is its \`run\` missing?`,
      )
  }
  markCycles([...sets.values()])
}

function describe({ name, definition, fileSets, references, location }: Stage, problems: Problems): FileSet {
  if (references.length > 0) problems.add(location, 'A file set cannot use the output of a stage, or an item.')
  const patterns = (definition.inputs ?? []) as string[]
  return { name, patterns, skipsIgnored: Boolean(definition.skipIgnored), needs: fileSets, leadsToCycle: true }
}

/** Clears the mark of each set whose needs are all clear. What stays marked lies in a cycle, or leads into one. */
function markCycles(sets: FileSet[]): void {
  const dependants = new Map<FileSet, FileSet[]>()
  for (const set of sets) for (const need of set.needs) remember(dependants, need, () => []).push(set)
  const open = [...sets]
  for (const set of open) {
    if (!set.leadsToCycle || set.needs.some(({ leadsToCycle }) => leadsToCycle)) continue
    set.leadsToCycle = false
    for (const dependant of dependants.get(set) ?? []) open.push(dependant)
  }
}
