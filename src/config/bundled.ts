// The only file in src/ that knows the bundled plugins. Each is loaded when something first asks for it.
import type { Runtime } from '../agents/runtime.js'

export type { WorkspaceConfig } from '../../plugins/workspaces/init/index.js'

/** What --filter and --affected choose targets with. */
export const bundledSelector = async () => (await import('../../plugins/workspaces/select.js')).selectTargets

/** In the order in which `runtime: 'auto'` tries them. */
export const bundledRuntimes: Record<string, () => Promise<Runtime>> = {
  claude: async () => (await import('../../plugins/runtimes/claude.js')).claude,
  codex: async () => (await import('../../plugins/runtimes/codex.js')).codex,
  command: async () => (await import('../../plugins/runtimes/command.js')).command,
}

/** What a config gets when it imports this package. */
export async function bundledModules(): Promise<Record<string, unknown>> {
  return {
    'unison-build': await import('../index.js'),
    'unison-build/plugin': await import('../plugin.js'),
    // A getter, so that a config which does not import it does not pay for it.
    get 'unison-build/workspaces'() {
      return require('../../plugins/workspaces/index.js')
    },
  }
}

/** What `unison init` needs to know about npm, pnpm and Yarn workspaces. */
export const workspaceSetup = () => import('../../plugins/workspaces/init/index.js')
