import { buildCommand } from '../repository/build-command.js'
import { json } from '../support/files.js'
import { peerPath } from '../support/install.js'

const MOON = 'node_modules/.bin/moon'

const workspaceConfig = ({ packages }) => ({
  projects: Object.fromEntries(packages.map(({ name, directory }) => [name, directory])),
  telemetry: false,
  vcs: { defaultBranch: 'main' },
  hasher: { optimization: 'performance', walkStrategy: 'glob' },
  experiments: { casOutputsCache: true },
  pipeline: { autoCleanCache: false, installDependencies: false, syncProjects: false, syncWorkspace: false },
})

const projectConfig = (workspace) => ({
  dependsOn: workspace.dependencies.map(({ name }) => name),
  tasks: {
    build: {
      script: buildCommand(workspace),
      deps: ['^:build'],
      inputs: ['src/**/*', 'package.json'],
      outputs: ['dist'],
      toolchains: ['system'],
      options: { unixShell: 'sh' },
    },
  },
})

export const moon = {
  name: 'moon',
  title: 'moon',
  packageName: '@moonrepo/cli',
  isPeer: true,
  settings:
    'The system toolchain, so no npm; no sync or install actions; files found by glob, not by git; the content-addressed cache.',
  links: { [MOON]: peerPath('.bin/moon') },
  ignored: ['.moon/cache'],
  files: (layout) => ({
    '.moon/workspace.json': json(workspaceConfig(layout)),
    ...Object.fromEntries(layout.packages.map((each) => [`${each.directory}/moon.json`, json(projectConfig(each))])),
  }),
  // Without this it probes the network to learn whether it is online.
  variables: () => ({ PROTO_OFFLINE: '1', MOON_TOOLCHAIN_FORCE_GLOBALS: 'true' }),
  command: (jobs) => [MOON, 'run', ':build', '--no-actions', '--quiet', '--concurrency', `${jobs}`],
  caches: () => ['.moon/cache'],
}
