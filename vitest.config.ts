import { defineConfig } from 'vitest/config'

const SLOW = ['contract', 'crash', 'install', 'examples']

const project = (name: string, test: object) => ({
  test: { name, globalSetup: 'tests/rig/global-setup.ts', testTimeout: 60_000, hookTimeout: 60_000, ...test },
})

export default defineConfig({
  test: {
    // Tests spend their time waiting for processes, so more files than cores can run at once.
    maxWorkers: 3,
    projects: [
      project('fast', { include: ['tests/**/*.test.ts'], exclude: SLOW.map((name) => `tests/${name}/**`) }),
      ...SLOW.map((name) => project(name, { include: [`tests/${name}/**/*.test.ts`], testTimeout: 600_000 })),
    ],
  },
})
