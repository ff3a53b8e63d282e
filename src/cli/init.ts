import { writeFileSync } from 'node:fs'
import { basename } from 'node:path'
import { Command } from 'clipanion'
import { knownPrograms } from '../agents/roster.js'
import { type WorkspaceConfig, workspaceSetup } from '../config/bundled.js'
import { Plugins } from '../config/plugins.js'
import { configsIn } from '../config/source.js'
import { openRepository } from '../git/repository.js'
import { loadProject } from '../graph/project.js'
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
    const workspace = (await workspaceSetup()).configureWorkspace(directory)
    const programs = await knownPrograms(new Plugins())
    const installed = programs.filter(({ executable }) => executable).map(({ name }) => name)
    writeFileSync('unison.config.ts', configText(toolchain, workspace, installed), { flag: 'wx' })
    const review = freeName('review', workspace)
    const tests = workspace.groups.includes('test') ? 'unison build test' : toolchain?.test
    this.screen.say(
      `Wrote unison.config.ts${workspace.origin ? `, from ${workspace.origin}` : ''}.`,
      `  Project: ${toolchain?.name ?? 'not recognised'}`,
      ...(workspace.groups.length > 0 ? [`  Tasks:   ${workspace.groups.join(', ')}`] : []),
      `  Tests:   ${tests ?? `none found; add a \`test\` stage, and list it in the \`needs\` of \`${review}\``}`,
      `  Agents:  ${installed.join(', ') || `none installed; try ${programs[0]?.runtime.install}`}`,
      ...workspace.notes,
    )
    // Converted tasks can break rules that Turborepo does not have. The user should learn of that now.
    if (workspace.groups.length > 0) await loadProject({})
    this.screen.say(`Next: unison build ${workspace.groups.includes('build') ? 'build' : review}`)
    return 0
  }
}

const quoted = (text: string) => `'${text.replace(/[\\']/g, '\\$&')}'`

/** A task of the workspace keeps its name, and the agent's stage gives way. */
const freeName = (name: string, { groups }: WorkspaceConfig) => (groups.includes(name) ? `agent_${name}` : name)

/** Where two CLIs are installed, the second reviews the work of the first. */
function configText(
  { setup, test }: Partial<Toolchain> = {},
  workspace: WorkspaceConfig,
  [developer = 'auto', reviewer = developer]: string[],
): string {
  const lines = [
    "import { defineConfig } from 'unison-build'",
    workspace.lines.length > 0 && "import { workspaces } from 'unison-build/workspaces'",
    '\nexport default defineConfig({',
    "  params: { task: { description: 'What to build' } },",
    '  agents: {',
    `    dev: { runtime: ${quoted(developer)} },`,
    `    reviewer: { runtime: ${quoted(reviewer)} },`,
    '  },',
    setup && `  worktree: { setup: ${quoted(setup)} },`,
    '  stages: {',
    ...stageLines(test, workspace).map((line) => `    ${line}`),
    '  },',
    '})\n',
  ]
  return lines.filter(Boolean).join('\n')
}

function stageLines(test: string | undefined, workspace: WorkspaceConfig): string[] {
  const [review, fix, code] = ['review', 'fix', 'code'].map((name) => freeName(name, workspace))
  const hasTestTask = workspace.groups.includes('test')
  return [
    ...workspace.lines,
    ...(test && !hasTestTask ? [`test: { run: ${quoted(test)}, cache: true },`] : []),
    `${review}: { review: 'reviewer',${test || hasTestTask ? " needs: ['test']," : ''} description: 'Review this branch' },`,
    `${fix}: { develop: 'dev', until: ['${review}'], description: 'Edit until the review passes' },`,
    `${code}: { develop: 'dev', prompt: '{{params.task}}', until: ['${review}'], description: 'Do -p task="…"' },`,
  ]
}
