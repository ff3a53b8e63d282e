// Runs the tests that use the real agent CLIs. All that needs the registry happens first; the tests get loopback only.
// Arguments go to vitest: `npm run test:contract -- --project contract -t sudo`.
import { execFileSync, spawnSync } from 'node:child_process'
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'

const PROJECT = join(import.meta.dirname, '..')
const AGENTS = { '@anthropic-ai/claude-code': '2.1.358', '@openai/codex': '0.177.4' }
const INSTALL = ['install', '--no-audit', '--no-fund', '--prefer-offline', '--loglevel=error']

// Perl is on machines that have neither ip nor ifconfig. The numbers are SIOCSIFFLAGS and IFF_UP.
const PERL_LOOPBACK = `socket(S, 2, 2, 0); ioctl(S, 0x8914, $request = pack("Z16 s x22", "lo", 1)) or exit 1`
const LOOPBACK_UP = `{ ip link set lo up || ifconfig lo up || perl -e '${PERL_LOOPBACK}'; } 2>/dev/null && exec "$@"`

const run = (cwd, program, ...args) =>
  execFileSync(program, args, { cwd, encoding: 'utf8', stdio: ['ignore', 'pipe', 'inherit'] })

function writeManifest(folder, dependencies) {
  mkdirSync(folder, { recursive: true })
  writeFileSync(join(folder, 'package.json'), JSON.stringify({ private: true, type: 'module', dependencies }))
}

function installAgents() {
  const folder = join(PROJECT, '.tools/agents')
  const isInstalled = ([name, version]) => {
    const manifest = join(folder, 'node_modules', name, 'package.json')
    return existsSync(manifest) && JSON.parse(readFileSync(manifest, 'utf8')).version === version
  }
  if (Object.entries(AGENTS).every(isInstalled)) return
  console.log('Installing Claude Code and Codex into .tools/agents (about 700 MB).')
  writeManifest(folder, AGENTS)
  run(folder, 'npm', ...INSTALL)
}

/** A repository of the checkout as it stands, so that uncommitted edits are tested too. */
function commitCopy(folder) {
  const paths = run(PROJECT, 'git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard').split('\0')
  for (const path of paths.filter((each) => each && existsSync(join(PROJECT, each))))
    cpSync(join(PROJECT, path), join(folder, path), { verbatimSymlinks: true })
  // Under a git hook, the inherited variables would point these commands at the checkout.
  const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: '1' }
  const git = (...args) => execFileSync('git', args, { cwd: folder, env })
  git('init', '--quiet', '--initial-branch=main')
  git('add', '--all')
  git('-c', 'user.name=Test', '-c', 'user.email=test@example.com', 'commit', '--quiet', '--message=Copy')
  return folder
}

function installPackage(folder) {
  console.log('Installing Unison from a tarball and from a git URL.')
  const tarball = run(PROJECT, 'npm', 'pack', '--silent', '--pack-destination', folder).trim().split('\n').at(-1)
  const sources = { pack: join(folder, tarball), git: `git+${pathToFileURL(commitCopy(join(folder, 'source')))}` }
  for (const [name, source] of Object.entries(sources)) {
    writeManifest(join(folder, name), {})
    run(join(folder, name), 'npm', ...INSTALL, source)
  }
}

/** The words that put a command in a loopback-only network namespace, or none if this machine allows none. */
function isolation() {
  const enter = ['--net', 'sh', '-c', LOOPBACK_UP, 'sh']
  // Without privileges only a mapped root can raise loopback. The tests then go back to the user's own ids.
  const asSelf = ['unshare', `--map-user=${process.getuid()}`, `--map-group=${process.getgid()}`]
  const found = [
    ['unshare', ...enter],
    ['unshare', '--map-root-user', ...enter, ...asSelf],
  ].find(([program, ...args]) => spawnSync(program, [...args, 'true']).status === 0)
  console.log(
    found
      ? 'The tests run in a network namespace with loopback only.'
      : 'No network namespace can be made here, so the tests run with the network reachable.\n' +
          'The agent CLIs still get a cleared environment, a dummy key and a model on loopback.',
  )
  return found ?? []
}

const given = process.argv.slice(2)
const hasProject = given.some((word) => word.startsWith('--project'))
const words = hasProject ? given : [...given, '--project=contract', '--project=install']
const installs = realpathSync(mkdtempSync(join(tmpdir(), 'unison-installs-')))
try {
  installAgents()
  // Packing builds too.
  if (words.some((word) => /^(--project=)?install$/.test(word))) installPackage(installs)
  else run(PROJECT, 'npm', 'run', 'build')
  const [program, ...args] = [...isolation(), process.execPath, 'node_modules/vitest/vitest.mjs', 'run', ...words]
  const env = { ...process.env, UNISON_TEST_INSTALLS: installs }
  process.exitCode = spawnSync(program, args, { cwd: PROJECT, env, stdio: 'inherit' }).status ?? 1
} finally {
  rmSync(installs, { recursive: true, force: true })
}
