import { json } from '../support/files.js'
import { buildCommand } from './build-command.js'

const VERSION = '1.0.0'

const dependenciesOf = (workspace) => Object.fromEntries(workspace.dependencies.map(({ name }) => [name, VERSION]))

/** The files that make the sources an npm workspace, with what the tool adds to them. */
export function manifestFiles(layout, tool, jobs) {
  const root = { name: 'monorepo', private: true, workspaces: layout.workspaces }
  const packageFiles = layout.packages.map((workspace) => [
    `${workspace.directory}/package.json`,
    json({
      name: workspace.name,
      version: VERSION,
      scripts: { build: buildCommand(workspace) },
      dependencies: dependenciesOf(workspace),
      ...tool.packageFields?.(workspace),
    }),
  ])
  return {
    '.gitignore': ['node_modules', 'dist', ...(tool.ignored ?? []), ''].join('\n'),
    'package.json': json({ ...root, ...tool.rootFields?.(layout) }),
    'package-lock.json': json(lockfile(root, layout.packages)),
    ...Object.fromEntries(packageFiles),
    ...tool.files?.(layout, jobs),
  }
}

function lockfile({ name, workspaces }, packages) {
  const entries = packages.flatMap((workspace) => [
    [`node_modules/${workspace.name}`, { resolved: workspace.directory, link: true }],
    [workspace.directory, { version: VERSION, dependencies: dependenciesOf(workspace) }],
  ])
  return {
    name,
    lockfileVersion: 3,
    requires: true,
    packages: { '': { name, workspaces }, ...Object.fromEntries(entries) },
  }
}

/** The links that `npm install` would make. */
export const workspaceLinks = ({ packages }) =>
  Object.fromEntries(packages.map(({ name, directory }) => [`node_modules/${name}`, `../${directory}`]))
