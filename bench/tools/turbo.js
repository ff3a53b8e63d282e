import { chmodSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { buildCommand } from '../repository/build-command.js'
import { json, writeFiles } from '../support/files.js'
import { peerPath } from '../support/install.js'

const BUILD = { dependsOn: ['^build'], outputs: ['dist/**'], outputLogs: 'errors-only' }

// Starting npm 1,000 times takes minutes. PATH is not in Turborepo's hash, so the cache comes out the same without it.
const QUICK_NPM = `#!/bin/sh
[ "$1" = run ] || { PATH=\${PATH#*"$QUICK_NPM":} exec npm "$@"; }
eval "$(sed -n 's/^ *"build": "\\(.*\\)"$/\\1/p' package.json)"
`

export const turbo = {
  name: 'turbo',
  title: 'Turborepo',
  packageName: 'turbo',
  isPeer: true,
  settings: '`--skip-infer`, no framework inference, logs only on errors. It starts `npm run` for each command.',
  links: { 'node_modules/.bin/turbo': peerPath('.bin/turbo') },
  ignored: ['.turbo'],
  rootFields: () => ({ packageManager: 'npm@10.0.0' }),
  files: () => ({ 'turbo.json': json({ noUpdateNotifier: true, tasks: { build: BUILD } }) }),
  variables: () => ({ TURBO_TELEMETRY_DISABLED: '1' }),
  command: (jobs) => [
    ...['node_modules/.bin/turbo', '--skip-infer', 'run', 'build'],
    ...[`--concurrency=${jobs}`, '--framework-inference=false', '--ui=stream'],
  ],
  caches: ({ packages }) => ['.turbo', ...packages.map(({ directory }) => `${directory}/.turbo`)],

  primingVariables({ directory, environment }) {
    const folder = join(directory, 'quick-npm')
    writeFiles(folder, { npm: QUICK_NPM.replace('$QUICK_NPM', folder) })
    chmodSync(join(folder, 'npm'), 0o755)
    return { PATH: `${folder}${delimiter}${environment.PATH}` }
  },
}

/** Shows how much of Turborepo's time is npm's. */
export const turboDirect = {
  ...turbo,
  name: 'turbo-direct',
  title: 'Turborepo without npm',
  isPeer: false,
  isExperimental: true,
  differsOnlyInCommands: true,
  settings:
    'The same, with the future flag `experimentalTaskCommand`. Being experimental, it does not set the targets.',
  files: ({ packages }) => ({
    'turbo.json': json({
      noUpdateNotifier: true,
      futureFlags: { experimentalTaskCommand: true },
      tasks: Object.fromEntries(
        packages.map((workspace) => [
          `${workspace.name}#build`,
          { ...BUILD, command: ['sh', '-c', buildCommand(workspace)] },
        ]),
      ),
    }),
  }),
  primingVariables: undefined,
}
