import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { buildCommand } from '../repository/build-command.js'
import { json } from '../support/files.js'
import { peerPath } from '../support/install.js'

const NX = 'node_modules/.bin/nx'

const CONFIG = {
  analytics: false,
  neverConnectToCloud: true,
  cacheDirectory: '.nx/cache',
  pluginsConfig: { '@nx/js': { analyzeSourceFiles: false, analyzeLockfile: false, analyzePackageJson: true } },
  targetDefaults: { build: { dependsOn: ['^build'], outputs: ['{projectRoot}/dist'], cache: true } },
}

export const nx = {
  name: 'nx',
  title: 'Nx',
  packageName: 'nx',
  isPeer: true,
  settings: 'Its daemon, warm even in a cold build; `nx:run-commands`, so no npm; no analysis of sources; no cloud.',
  links: { [NX]: peerPath('.bin/nx'), 'node_modules/nx': peerPath('nx') },
  ignored: ['.nx'],
  files: () => ({ 'nx.json': json(CONFIG) }),
  packageFields: (workspace) => ({
    scripts: undefined,
    nx: {
      targets: {
        build: { executor: 'nx:run-commands', options: { command: buildCommand(workspace), cwd: workspace.directory } },
      },
    },
  }),
  variables: ({ directory }) => ({
    NX_DAEMON: 'true',
    NX_NO_CLOUD: 'true',
    NX_TUI: 'false',
    NX_ISOLATE_PLUGINS: 'false',
    NX_LOAD_DOT_ENV_FILES: 'false',
    // Plain pipes, which spare it a pseudo-terminal for each command.
    NX_NATIVE_COMMAND_RUNNER: 'false',
    NX_NATIVE_FILE_CACHE_DIRECTORY: join(directory, 'home/nx-native'),
  }),
  command: (jobs) => [NX, 'run-many', '--targets=build', `--parallel=${jobs}`, '--outputStyle=static'],
  clearCache: (copy) => copy.run([NX, 'reset', '--only-cache']),

  /** Nx goes on without a daemon that it cannot start, and would then look slower than it is. */
  check({ root }) {
    if (!existsSync(join(root, '.nx/workspace-data/d/server-process.json')))
      throw new Error('Its daemon is not running.')
  },

  stop: (copy) => copy.cleanUp([NX, 'daemon', '--stop']),
}
