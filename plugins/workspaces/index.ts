// `unison-build/workspaces`
import { configDirectory, UserError } from 'unison-build/plugin'
import { NO_PLUG_AND_PLAY, usesPlugAndPlay } from './manager.js'
import { StageWriter } from './stages.js'
import { checkArguments, type Tasks, type WorkspaceOptions } from './task.js'
import { readWorkspace } from './workspace.js'

export type { Task, Tasks, WorkspaceOptions } from './task.js'

type GroupName<Name extends string> = Name extends `${string}#${infer Script}` ? Script : Name

/** The names inside these stages are known only once the packages are read, so the type claims none. */
export type WorkspaceStages<Name extends string> = Record<GroupName<Name>, { needs: never[] }>

/** A stage `package#task` for each package that has a task's script, and a group named after each task. */
export function workspaces<Name extends string>(
  tasks: Tasks<Name>,
  options: WorkspaceOptions = {},
): WorkspaceStages<Name> {
  checkArguments(tasks, options)
  const directory = configDirectory()
  const workspace = readWorkspace(directory)
  if (!workspace) {
    throw new UserError(
      `workspaces() found no workspace in ${directory}. Put the config beside a pnpm-workspace.yaml, or beside a package.json that has "workspaces".`,
    )
  }
  if (usesPlugAndPlay(directory, workspace.manager)) throw new UserError(NO_PLUG_AND_PLAY)
  return new StageWriter(workspace, tasks, options).write() as WorkspaceStages<Name>
}
