import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { globSync } from 'tinyglobby'
import { isRecord } from '../support/collections.js'
import { parseJson } from '../support/disk.js'
import { UserError } from '../support/errors.js'
import { readTextFile } from '../support/text-file.js'

export interface Toolchain {
  name: string
  /** What makes a fresh worktree usable. */
  setup?: string | undefined
  test?: string | undefined
}

class Folder {
  readonly path: string

  constructor(path: string) {
    this.path = path
  }

  has(...names: string[]): boolean {
    return names.some((name) => existsSync(join(this.path, name)))
  }

  text(name: string): string {
    return this.has(name) ? readTextFile(join(this.path, name), name) : ''
  }

  find(...patterns: string[]): string[] {
    return globSync(patterns, { cwd: this.path, deep: 3, ignore: ['**/node_modules', '**/venv'] })
  }
}

/** Works out how a project installs and tests. Of several toolchains, the first that has tests wins. */
export function detectToolchain(directory: string): Toolchain | undefined {
  const folder = new Folder(directory)
  // Python comes late, because a stray test script is enough to suggest it.
  const found = [node, go, rust, python, make].flatMap((detect) => detect(folder) ?? [])
  return found.find(({ test }) => test) ?? found[0]
}

function node(folder: Folder): Toolchain | undefined {
  if (!folder.has('package.json')) return undefined
  const manifest = parseJson(folder.text('package.json'))
  if (!isRecord(manifest)) throw new UserError('package.json is not valid JSON.')
  const lockfiles = {
    pnpm: ['pnpm-lock.yaml'],
    yarn: ['yarn.lock'],
    bun: ['bun.lock', 'bun.lockb'],
    npm: ['package-lock.json', 'npm-shrinkwrap.json'],
  }
  const managers = Object.entries(lockfiles)
  const declared = managers.find(([name]) => `${manifest.packageManager}`.startsWith(`${name}@`))
  const [name, locks] = declared ?? managers.find(([, names]) => folder.has(...names)) ?? ['npm', []]
  const frozen =
    name === 'npm'
      ? 'npm ci'
      : `${name} install ${folder.has('.yarnrc.yml') && name === 'yarn' ? '--immutable' : '--frozen-lockfile'}`
  const hasDependencies = ['dependencies', 'devDependencies', 'workspaces'].some(
    (key) => Object.keys(manifest[key] ?? {}).length > 0,
  )
  const script = isRecord(manifest.scripts) ? manifest.scripts.test : undefined
  return {
    name,
    setup: folder.has(...locks) ? frozen : hasDependencies ? `${name} install` : undefined,
    test:
      script && !`${script}`.includes('no test specified') ? `${name} ${name === 'bun' ? 'run ' : ''}test` : undefined,
  }
}

function python(folder: Folder): Toolchain | undefined {
  const requirements = folder.find('requirements*.txt').sort()
  const tests = folder.find('**/test_*.py', '**/*_test.py').sort()
  const isPackage = folder.has('setup.py') || folder.text('pyproject.toml').includes('[build-system]')
  if (!folder.has('pyproject.toml', 'setup.py') && requirements.length + tests.length === 0) return undefined
  const mentions = ['pyproject.toml', 'setup.cfg', 'tox.ini', ...requirements]
    .map((name) => folder.text(name))
    .join('\n')
  const usesPytest =
    mentions.includes('pytest') ||
    folder.has('pytest.ini') ||
    tests.some((test) => !folder.text(test).includes('unittest'))
  const start =
    tests[0]?.includes('/') && !folder.has(`${tests[0].split('/')[0]}/__init__.py`)
      ? ` -s ${tests[0].split('/')[0]}`
      : ''
  const testWith = (interpreter: string) =>
    tests.length > 0 || usesPytest
      ? `${interpreter} -m ${usesPytest ? 'pytest' : `unittest discover${start}`}`
      : undefined
  if (folder.has('uv.lock')) return { name: 'uv', setup: 'uv sync --frozen', test: testWith('uv run python') }
  if (folder.has('poetry.lock')) return { name: 'Poetry', setup: 'poetry install', test: testWith('poetry run python') }
  const environment = ['.venv', 'venv'].find((name) => folder.has(`${name}/pyvenv.cfg`))
  if (!environment) return { name: 'Python', test: testWith('python3') }
  const packages = [
    ...requirements.map((name) => `-r ${name}`),
    ...(isPackage ? ['-e .'] : []),
    ...(usesPytest ? ['pytest'] : []),
  ]
  const install = packages.length > 0 ? ` && ${environment}/bin/pip install ${packages.join(' ')}` : ''
  return {
    name: 'Python with a virtualenv',
    setup: `python3 -m venv ${environment}${install}`,
    test: testWith(`${environment}/bin/python`),
  }
}

const go = (folder: Folder) => (folder.has('go.mod') ? { name: 'Go', test: 'go test ./...' } : undefined)

const rust = (folder: Folder) => (folder.has('Cargo.toml') ? { name: 'Rust', test: 'cargo test' } : undefined)

function make(folder: Folder): Toolchain | undefined {
  const target = /^(test|check)\s*:/m.exec(folder.text('Makefile'))?.[1]
  return target ? { name: 'Make', test: `make ${target}` } : undefined
}
