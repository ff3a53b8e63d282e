import { defineConfig } from 'unison-build'

const source = ['src', 'plugins', 'schema', 'tsconfig.json']

export default defineConfig({
  params: { task: { description: 'What to build' } },
  agents: { dev: { runtime: 'auto' }, reviewer: { runtime: 'auto' } },
  worktree: { setup: 'npm ci --ignore-scripts' },
  stages: {
    lint: { run: 'npm run lint', cache: true },
    typecheck: { run: 'npm run typecheck', inputs: [...source, 'unison.config.ts'] },
    schema: { run: 'npm run schema -- --check', inputs: ['src/config/types.ts', 'schema', 'scripts'] },
    build: { run: 'npm run build', inputs: [...source, 'scripts'], outputs: ['dist'], tools: ['node --version'] },
    test: { run: 'npx vitest run --project fast', needs: ['build'], inputs: ['tests', 'vitest.config.ts'] },
    check: { needs: ['lint', 'typecheck', 'schema', 'test'], description: 'All that needs no agent' },
    review: { review: 'reviewer', needs: ['check'], description: 'Review this branch' },
    fix: { develop: 'dev', until: ['review'], description: 'Edit until the review passes' },
    code: { develop: 'dev', prompt: '{{params.task}}', until: ['review'], description: 'Do -p task="…"' },
  },
})
