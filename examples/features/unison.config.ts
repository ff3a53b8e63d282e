import { defineConfig } from 'unison-build'

export default defineConfig({
  agents: { dev: { runtime: 'command', command: ['node', 'scripted-agent.mjs'] } },
  stages: {
    slug: {
      develop: 'dev',
      prompt: 'Add src/slug.mjs. It exports slug(title), which makes a title fit for a URL.',
      until: ['test-slug'],
      protect: ['test'],
    },
    minutes: {
      develop: 'dev',
      prompt: 'Add src/minutes.mjs. It exports minutes(text): the reading time at 200 words a minute, rounded up.',
      until: ['test-minutes'],
      protect: ['test'],
    },
    'test-slug': { run: 'node test/slug.mjs', inputs: ['src/slug.mjs', 'test'] },
    'test-minutes': { run: 'node test/minutes.mjs', inputs: ['src/minutes.mjs', 'test'] },
    // It needs both changes, so it runs on their merge.
    ship: { run: 'node test/post.mjs', needs: ['slug', 'minutes'], cache: true },
  },
})
