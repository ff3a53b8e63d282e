import { readFileSync } from 'node:fs'
import { peerPath } from '../support/install.js'

export const sandcastle = {
  name: 'sandcastle',
  title: 'sandcastle',
  packageName: '@ai-hero/sandcastle',
  settings:
    'A script over its API, with `noSandbox()` and named branches, so that a second run finds the earlier commits.',
  links: { 'node_modules/@ai-hero/sandcastle': peerPath('@ai-hero/sandcastle') },
  ignored: ['.sandcastle'],
  files: () => ({ 'workflow.mjs': readFileSync(new URL('../agents/sandcastle-workflow.js', import.meta.url), 'utf8') }),
}
