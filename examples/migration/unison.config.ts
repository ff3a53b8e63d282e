import { defineConfig } from 'unison-build'

export default defineConfig({
  agents: { dev: { runtime: 'command', command: ['node', 'scripted-agent.mjs'] } },
  stages: {
    migrate: {
      each: ['src/*.js'],
      develop: 'dev',
      prompt: 'Convert {{item}} from CommonJS to an ES module with a default export. Keep its name.',
      // With these, an edit to one file costs one call and not forty.
      inputs: ['{{item}}'],
      only: ['{{item}}'],
      until: ['loads'],
    },
    loads: { run: ['node', 'check.mjs', '{{item}}'], inputs: ['{{item}}', 'check.mjs'] },
    all: { run: 'node check.mjs src/*.js', needs: ['migrate'], cache: true },
  },
})
