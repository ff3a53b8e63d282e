// Shared through the global object, because a plugin from node_modules may hold its own copy of this module.
const KEY = Symbol.for('unison.configDirectory')
const shared = globalThis as { [KEY]?: string }

/** The absolute folder of the config that is being evaluated. */
export const configDirectory = (): string => shared[KEY] ?? process.cwd()

export function setConfigDirectory(directory: string): void {
  shared[KEY] = directory
}
