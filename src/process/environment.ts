import { accessSync, constants, statSync } from 'node:fs'
import { delimiter, resolve } from 'node:path'
import { once } from '../support/collections.js'
import { isWithin } from '../support/disk.js'

export type Environment = Record<string, string>

// Git sets these for a hook. A child that inherited them would work on the user's index from any folder.
const GIT_LOCATORS =
  `GIT_DIR GIT_WORK_TREE GIT_IMPLICIT_WORK_TREE GIT_INDEX_FILE GIT_COMMON_DIR GIT_PREFIX GIT_NAMESPACE
  GIT_OBJECT_DIRECTORY GIT_ALTERNATE_OBJECT_DIRECTORIES GIT_QUARANTINE_PATH GIT_GRAFT_FILE GIT_SHALLOW_FILE`.split(
    /\s+/,
  )

// These describe the stage of an outer Unison, and would mislead the stages of this one.
const OUTER_STAGE = /^UNISON_(STAGE|ITEM|ACCESS|SCHEMA|SLOT|PORT|\w+_FILE)$/

export const inheritedEnvironment = once((): Environment => {
  const kept = Object.entries(process.env).filter(([name]) => !GIT_LOCATORS.includes(name) && !OUTER_STAGE.test(name))
  return Object.fromEntries(kept) as Environment
})

/** What a cached command sees without asking: where its tools and their caches are, not what they should make. */
const TOOLCHAIN_VARIABLES =
  `PATH HOME USER LOGNAME SHELL TERM COLORTERM NO_COLOR TMPDIR TMP TEMP LANG LANGUAGE LC_* XDG_*
  DISPLAY WAYLAND_DISPLAY SSH_AUTH_SOCK LD_LIBRARY_PATH DYLD_LIBRARY_PATH DYLD_FALLBACK_LIBRARY_PATH DEVELOPER_DIR SDKROOT
  HTTP_PROXY HTTPS_PROXY NO_PROXY ALL_PROXY http_proxy https_proxy no_proxy all_proxy
  SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE GIT_SSL_CAINFO GIT_CONFIG_* GIT_EXEC_PATH
  NVM_DIR VOLTA_HOME FNM_* ASDF_DIR ASDF_DATA_DIR MISE_DATA_DIR COREPACK_* PNPM_HOME BUN_INSTALL NODE_PATH
  npm_config_cache npm_config_registry npm_config_userconfig NPM_CONFIG_CACHE NPM_CONFIG_REGISTRY NPM_CONFIG_USERCONFIG
  PLAYWRIGHT_BROWSERS_PATH VIRTUAL_ENV PYTHONPATH PYTHONHOME PYTHONDONTWRITEBYTECODE PYENV_ROOT CONDA_PREFIX PIP_* UV_CACHE_DIR
  GOPATH GOROOT GOCACHE GOMODCACHE GOPROXY CARGO_HOME RUSTUP_HOME JAVA_HOME GRADLE_USER_HOME GEM_HOME GEM_PATH
  NIX_* DOCKER_HOST DOCKER_CONFIG UNISON_CACHE_DIR UNISON_PROCESS_*`.split(/\s+/)

const toolchainEnvironment = once(() => pickVariables(TOOLCHAIN_VARIABLES))

/** The inherited variables with these names. `*` is a wildcard. */
export function pickVariables(names: string[]): Environment {
  if (names.length === 0) return {}
  const wanted = new RegExp(
    `^(${names.map((name) => name.replace(/[^\w*]/g, '\\$&').replaceAll('*', '.*')).join('|')})$`,
  )
  return Object.fromEntries(Object.entries(inheritedEnvironment()).filter(([name]) => wanted.test(name)))
}

export const strictEnvironment = (passed: string[]): Environment => ({
  ...toolchainEnvironment(),
  ...pickVariables(passed),
})

const PATH_VARIABLES = [
  'PATH',
  'VIRTUAL_ENV',
  'PYTHONPATH',
  'NODE_PATH',
  'INIT_CWD',
  'npm_config_local_prefix',
  'npm_package_json',
]

/** Points search paths at a worktree. Left alone, they would have a gate test the checkout's code. */
export function rebaseEnvironment(environment: Environment, checkout: string, worktree: string): Environment {
  const rebase = (path: string) => (isWithin(path, checkout) ? worktree + path.slice(checkout.length) : path)
  const { OLDPWD: _previousFolder, ...rebased } = environment
  for (const name of PATH_VARIABLES) {
    const value = rebased[name]
    if (value) rebased[name] = value.split(delimiter).map(rebase).join(delimiter)
  }
  return rebased
}

export function findExecutable(name: string, directory: string): string | undefined {
  const folders = name.includes('/') ? [directory] : (process.env.PATH ?? '').split(delimiter).filter(Boolean)
  return folders.map((folder) => resolve(folder, name)).find(isExecutable)
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK)
    return statSync(path).isFile()
  } catch {
    return false
  }
}
