// What `unison init` writes for a workspace.
import { NO_PLUG_AND_PLAY, usesPlugAndPlay } from '../manager.js'
import { taskOf } from '../task-graph.js'
import { readWorkspace } from '../workspace.js'
import { guessTasks } from './guess.js'
import { sourceOf } from './proposal.js'
import { convertTurbo } from './turbo.js'
import { readTurboFile } from './turbo-files.js'

export interface WorkspaceConfig {
  /** The call of `workspaces()`. Empty if there is none to make. */
  lines: string[]
  /** The stages that it gives for whole tasks. */
  groups: string[]
  /** The file that it was converted from. */
  origin?: string
  notes: string[]
}

export function configureWorkspace(directory: string): WorkspaceConfig {
  const workspace = readWorkspace(directory)
  const turbo = readTurboFile(directory, '.')
  const nothing = (...notes: string[]) => ({ lines: [], groups: [], notes })
  if (!workspace) return turbo ? nothing(`Not converted: ${turbo.name}, since this is not a workspace.`) : nothing()
  if (usesPlugAndPlay(directory, workspace.manager)) return nothing(NO_PLUG_AND_PLAY)
  const proposal = turbo ? convertTurbo(workspace, turbo) : guessTasks(workspace)
  const groups = [...new Set(Object.keys(proposal.tasks).map(taskOf))]
  const notes = [...new Set(proposal.notes)]
  return groups.length > 0 ? { lines: sourceOf(proposal), groups, origin: turbo?.name, notes } : nothing(...notes)
}
