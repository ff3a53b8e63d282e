import { make } from './make.js'
import { moon } from './moon.js'
import { nx } from './nx.js'
import { turbo, turboDirect } from './turbo.js'
import { unison } from './unison.js'
import { wireit } from './wireit.js'

/**
 * A tool gives its `command`, and may give `files`, `rootFields`, `packageFields`, `ignored` and `links` for its copy of
 * the repository, `variables` for its runs, `caches` or `clearCache` for a cold build, and `stop` for a daemon.
 * The targets are set against those that are marked `isPeer`.
 */
export const BUILD_TOOLS = [unison, turbo, nx, wireit, moon, turboDirect, make]
