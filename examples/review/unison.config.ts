import { defineConfig } from 'unison-build'

export default defineConfig({
  agents: { reviewer: { runtime: 'command', command: ['node', 'scripted-agent.mjs'] } },
  stages: {
    test: { run: 'node test.mjs', cache: true },
    review: { review: 'reviewer', needs: ['test'], prompt: 'Prices come from users. Treat them as untrusted.' },
  },
})
