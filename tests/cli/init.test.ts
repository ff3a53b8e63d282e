import { expect, test } from 'vitest'
import { createRepository } from '../rig/index.js'

const manifest = (more = {}) => ({ 'package.json': JSON.stringify({ scripts: { test: 'node test.js' }, ...more }) })
const PYTEST = { 'pyproject.toml': '[tool.pytest.ini_options]\n', 'tests/test_app.py': '' }

test.each([
  ['npm', { ...manifest(), 'package-lock.json': '' }, 'npm ci', 'npm test'],
  ['pnpm', { ...manifest(), 'pnpm-lock.yaml': '' }, 'pnpm install --frozen-lockfile', 'pnpm test'],
  ['Yarn', { ...manifest(), 'yarn.lock': '', '.yarnrc.yml': '' }, 'yarn install --immutable', 'yarn test'],
  ['Bun', { ...manifest(), 'bun.lock': '' }, 'bun install --frozen-lockfile', 'bun run test'],
  ['uv', { ...PYTEST, 'uv.lock': '' }, 'uv sync --frozen', 'uv run python -m pytest'],
  ['Poetry', { ...PYTEST, 'poetry.lock': '' }, 'poetry install', 'poetry run python -m pytest'],
  [
    'a virtualenv',
    { ...PYTEST, '.venv/pyvenv.cfg': '' },
    'python3 -m venv .venv && .venv/bin/pip install pytest',
    '.venv/bin/python -m pytest',
  ],
  ['unittest', { 'tests/test_app.py': 'import unittest\n' }, undefined, 'python3 -m unittest discover -s tests'],
  ['Go', { 'go.mod': '', ...manifest({ scripts: {} }) }, undefined, 'go test ./...'],
  ['Rust', { 'Cargo.toml': '', 'scripts/test_release.py': '' }, undefined, 'cargo test'],
  ['Make', { Makefile: 'check: all\n' }, undefined, 'make check'],
])('`init` finds how a project with %s is set up and tested', async (_name, files, setup, testCommand) => {
  const repository = createRepository(files, { isUnborn: true })
  await repository.unison('init')
  const config = repository.read('unison.config.ts')
  expect([/setup: '(.*)'/.exec(config)?.[1], /run: '(.*)'/.exec(config)?.[1]]).toEqual([setup, testCommand])
})

test('`init` uses the installed CLIs, writes a config that builds, and overwrites nothing', async () => {
  const repository = createRepository(manifest())
  const program = { executable: '#!/bin/sh\necho "$0 $*"\n' }
  repository.outside.write({ 'bin/claude': program, 'bin/codex': program, 'bin/npm': program })
  const env = { PATH: `${repository.outside.path('bin')}:${repository.env.PATH}` }
  expect((await repository.unison('init', { env })).stdout).toMatch(/Agents: +claude, codex\nNext: unison build review/)
  expect(repository.read('unison.config.ts')).toMatch(/dev: \{ runtime: 'claude'.*reviewer: \{ runtime: 'codex'/s)
  expect(await repository.build('review', { env })).toMatchObject({
    code: 0,
    output: expect.stringContaining('npm test'),
  })
  repository.write({ 'unison.config.ts': null, 'unison.yaml': 'mine' })
  expect((await repository.unison('init')).stdout).toContain('unison.yaml is already here')
  expect(repository.exists('unison.config.ts')).toBe(false)
})
