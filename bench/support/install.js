import { spawnSync } from 'node:child_process'
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'

export const projectRoot = fileURLToPath(new URL('../..', import.meta.url))
export const unisonCommand = join(projectRoot, 'dist/unison.cjs')
const peersDirectory = join(projectRoot, '.tools/bench')

const PINNED = {
  '@ai-hero/sandcastle': '0.13.0',
  '@moonrepo/cli': '2.5.5',
  nx: '24.2.1',
  turbo: '2.11.18',
  wireit: '0.15.0',
}

export const peerPath = (...names) => join(peersDirectory, 'node_modules', ...names)

export function installedVersion(packageName) {
  const manifest = peerPath(packageName, 'package.json')
  return existsSync(manifest) ? JSON.parse(readFileSync(manifest, 'utf8')).version : undefined
}

export function installPeers(tools) {
  if (tools.every((name) => name === 'unison' || name === 'make')) return
  if (Object.entries(PINNED).every(([name, version]) => installedVersion(name) === version)) return
  mkdirSync(peersDirectory, { recursive: true })
  writeFileSync(join(peersDirectory, 'package.json'), JSON.stringify({ private: true, dependencies: PINNED }))
  // Their binaries come as optional dependencies, so no install script is needed.
  const install = ['install', '--prefix', '.', '--ignore-scripts', '--no-audit', '--no-fund']
  if (spawnSync('npm', install, { cwd: peersDirectory, stdio: ['ignore', 2, 2] }).status !== 0)
    throw new Error('The peers could not be installed. To go on without them: npm run bench -- --tools unison,make')
}
