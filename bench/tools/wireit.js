import { join, posix } from 'node:path'
import { buildCommand } from '../repository/build-command.js'
import { peerPath } from '../support/install.js'

const scriptFields = (build) => ({ scripts: { build: 'wireit' }, wireit: { build } })

export const wireit = {
  name: 'wireit',
  title: 'Wireit',
  packageName: 'wireit',
  isPeer: true,
  settings: 'Started with the variables of `npm run`, but without npm; the local cache; the quiet logger.',
  links: { 'node_modules/.bin/wireit': peerPath('.bin/wireit') },
  ignored: ['.wireit'],
  rootFields: ({ packages }) => scriptFields({ dependencies: packages.map(({ directory }) => `./${directory}:build`) }),
  packageFields: (workspace) =>
    scriptFields({
      command: buildCommand(workspace),
      files: ['src/**', 'package.json'],
      output: ['dist/**'],
      // Otherwise it hashes the root's lockfile once for each package.
      packageLocks: [],
      dependencies: workspace.dependencies.map(
        ({ directory }) => `${posix.relative(`/${workspace.directory}`, `/${directory}`)}:build`,
      ),
    }),
  variables: ({ directory, jobs }) => ({
    npm_lifecycle_event: 'build',
    npm_package_json: join(directory, 'repository/package.json'),
    npm_config_user_agent: 'npm/10.0.0',
    WIREIT_PARALLEL: `${jobs}`,
    WIREIT_CACHE: 'local',
    WIREIT_LOGGER: 'quiet',
  }),
  command: () => ['node_modules/.bin/wireit'],
  caches: ({ packages }) => ['.wireit', ...packages.map(({ directory }) => `${directory}/.wireit`)],
}
