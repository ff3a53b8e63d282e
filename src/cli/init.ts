import { writeFileSync } from 'node:fs'
import { basename } from 'node:path'
import { Command } from 'clipanion'
import { knownPrograms } from '../agents/roster.js'
import { Plugins } from '../config/plugins.js'
import { configsIn } from '../config/source.js'
import { openRepository } from '../git/repository.js'
import { UnisonCommand } from './base.js'
import { detectToolchain, type Toolchain } from './detect.js'

export class InitCommand extends UnisonCommand {
  static override paths = [['init']]
  static override usage = Command.Usage({ description: 'Write a config for this project' })

  async execute(): Promise<number> {
    const directory = process.cwd()
    await openRepository(directory)
    const [existing] = configsIn(directory)
    if (existing) {
      this.screen.say(`${basename(existing)} is already here, and was left as it is.`, 'Next: unison build')
      return 0
    }
    const toolchain = detectToolchain(directory)
    const programs = await knownPrograms(new Plugins())
    const installed = programs.filter(({ executable }) => executable).map(({ name }) => name)
    writeFileSync('unison.config.ts', configText(toolchain, installed), { flag: 'wx' })
    this.screen.say(
      'Wrote unison.config.ts.',
      `  Project: ${toolchain?.name ?? 'not recognised'}`,
      `  Tests:   ${toolchain?.test ?? 'none found; add a `test` stage, and list it in the `needs` of `review`'}`,
      `  Agents:  ${installed.join(', ') || `none installed; try ${programs[0]?.runtime.install}`}`,
      'Next: unison build review',
    )
    return 0
  }
}

const quoted = (text: string) => `'${text.replace(/[\\']/g, '\\$&')}'`

/** Where two CLIs are installed, the second reviews the work of the first. */
function configText(
  { setup, test }: Partial<Toolchain> = {},
  [developer = 'auto', reviewer = developer]: string[],
): string {
  const lines = [
    "import { defineConfig } from 'unison-build'\n",
    'export default defineConfig({',
    "  params: { task: { description: 'What to build' } },",
    '  agents: {',
    `    dev: { runtime: ${quoted(developer)} },`,
    `    reviewer: { runtime: ${quoted(reviewer)} },`,
    '  },',
    setup && `  worktree: { setup: ${quoted(setup)} },`,
    '  stages: {',
    test && `    test: { run: ${quoted(test)}, cache: true },`,
    `    review: { review: 'reviewer',${test ? " needs: ['test']," : ''} description: 'Review this branch' },`,
    "    fix: { develop: 'dev', until: ['review'], description: 'Edit until the review passes' },",
    "    code: { develop: 'dev', prompt: '{{params.task}}', until: ['review'], description: 'Do -p task=\"…\"' },",
    '  },',
    '})\n',
  ]
  return lines.filter(Boolean).join('\n')
}
