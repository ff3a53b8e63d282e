import { projectRoot, unisonCommand } from '../support/install.js'

export const UNISON = 'node_modules/.bin/unison'

const CONFIG = `import { defineConfig } from 'unison-build'
import { workspaces } from 'unison-build/workspaces'

export default defineConfig({
  stages: { ...workspaces({ build: { needs: ['^build'], outputs: ['dist/**'] } }) },
})
`

export const unison = {
  name: 'unison',
  title: 'Unison',
  settings: 'Defaults. A `unison.config.ts` with the `workspaces` plugin.',
  links: { [UNISON]: unisonCommand, 'node_modules/unison-build': projectRoot },
  files: () => ({ 'unison.config.ts': CONFIG }),
  command: (jobs) => [UNISON, 'build', 'build', '-j', `${jobs}`],
  caches: () => ['.git/unison', '.unison'],
}

/** Unison with a config of agent stages. */
export const unisonWith = (name, config) => ({
  ...unison,
  name,
  files: () => ({
    'unison.config.ts': `import { defineConfig } from 'unison-build'\n\nexport default defineConfig(${JSON.stringify(config, null, 2)})\n`,
  }),
})
