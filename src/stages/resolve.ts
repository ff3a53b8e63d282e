import type { GateReport, StageContext, StageKind } from '../engine/kind.js'
import type { Tree } from '../engine/tree.js'
import { escapeGlob } from '../files/globs.js'
import { clip, listed, shellWord } from '../support/words.js'
import { Loop } from './loop.js'

export interface Conflict {
  agent: string
  /** The other side. The stage's own tree is the first. */
  theirs: Tree
  /** The merge, with its conflict markers. */
  marked: Tree
  files: string[]
  /** The tree that all the changes started from. */
  base: Tree
}

const MARKER = /^(<{7}|>{7}) [\da-f]{40}/m

/** A develop loop whose task is a conflict, and whose gates are those of both sides. Only the engine adds it. */
export const resolve: StageKind<Conflict> = {
  fields: {},
  outputs: () => [],

  async run(conflict, context) {
    const { agent, theirs, marked, files, base } = conflict
    const tasks = marked.changes.map(({ stage, task }) => `### ${stage}\n${clip(task, 4000)}`).join('\n\n')
    const task = `Changes that were made side by side have been merged, and these files conflict: ${files.join(', ')}
Resolve each so that every change below still does what it was meant to do, and remove all conflict markers.
A file with no markers was deleted on one side, or is not text: decide whether it should stay.\n\n${tasks}`
    const protect = [
      ...marked.changes.flatMap((change) => change.protect),
      ...files.map((file) => `!${escapeGlob(file)}`),
    ]
    const loop = new Loop(
      {
        ...{ agent, task, rounds: 3, checkFirst: false, allowEmpty: true, origin: marked },
        advice: 'To have the conflict resolved afresh, evict these rounds and build again.',
        protect: protect.length > files.length ? protect : [],
        // The markers name commits, so the key takes the other side's content and not the marked tree.
        key: { 'other side': (await context.git.diff(base.id, theirs.id)).files },
        check: async (candidate, earlier) =>
          (await leftoverMarkers(candidate, files, context)) ??
          context.build(undefined, candidate, { base, task: tasks, earlier }),
      },
      context,
    )
    const outcome = await loop.run()
    return outcome.status === 'halted'
      ? { ...outcome, reason: 'conflict', files, next: `unison cache evict ${shellWord(context.name)}` }
      : outcome
  },
}

async function leftoverMarkers(tree: Tree, files: string[], { git }: StageContext): Promise<GateReport | undefined> {
  const contents = await git.read(tree, files)
  const marked = files.filter((_file, index) => MARKER.test(contents[index] ?? ''))
  if (marked.length === 0) return undefined
  const message = `Conflict markers are left in ${listed(marked)}.`
  return {
    tree,
    failures: [{ stage: 'conflict markers', message, feedback: message, signature: message, isReview: false }],
  }
}
