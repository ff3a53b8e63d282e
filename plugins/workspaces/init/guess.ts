// Tasks for a workspace that has no turbo.json, from the usual names of scripts.
import { spawnSync } from 'node:child_process'
import type { Tasks } from '../task.js'
import { type Package, scriptOf, type Workspace } from '../workspace.js'
import type { Proposal } from './proposal.js'

const OUTPUT_FOLDERS = ['dist', 'build', 'lib', 'out', '.next', '.output', '.svelte-kit']

export function guessTasks({ directory, packages, root }: Workspace): Proposal {
  const members = [...packages.values()].filter((member) => member !== root)
  const having = (script: string) => members.filter((member) => scriptOf(member, script))
  const builders = having('build')
  const afterBuilds = builders.length > 0 ? { needs: ['^build'] } : {}
  const outputs = ignoredOutputs(directory, builders)
  const usual: Tasks = {
    build: { needs: ['^build'], outputs },
    typecheck: afterBuilds,
    'check-types': afterBuilds,
    lint: {},
    dev: { ...afterBuilds, service: true },
  }
  const tasks = Object.fromEntries(Object.entries(usual).filter(([script]) => having(script).length > 0))
  Object.assign(tasks, testTasks(root, having('test'), builders))
  const notes = builders.length > 0 ? [`Check that the builds write only ${outputs.join(', ')}: it is a guess.`] : []
  return { tasks, options: {}, notes }
}

/** The packages' own tests or, if they have none, the root's. */
function testTasks(root: Package, testers: Package[], builders: Package[]): Tasks {
  // `npm init` writes a test script that only fails.
  const isReal = (member: Package) => scriptOf(member, 'test')?.includes('no test specified') === false
  const after = (needs: string[]) => (builders.length > 0 ? { needs } : {})
  if (!testers.some(isReal))
    return isReal(root) ? { '//#test': after(builders.map(({ name }) => `${name}#build`)) } : {}
  const leftOut = testers.filter((member) => !isReal(member)).map(({ name }) => [`${name}#test`, false])
  return { test: after(['build']), ...Object.fromEntries(leftOut) }
}

/** Of the folders that builds often write, those that git ignores. The others may hold sources. */
function ignoredOutputs(directory: string, builders: Package[]): string[] {
  const input = builders.flatMap(({ folder }) => OUTPUT_FOLDERS.map((name) => `${folder}/${name}/\0`)).join('')
  const { stdout } = spawnSync('git', ['check-ignore', '-z', '--stdin'], { cwd: directory, input, encoding: 'utf8' })
  const ignored = OUTPUT_FOLDERS.filter((name) => stdout?.includes(`/${name}/\0`))
  const globs = (ignored.length > 0 ? ignored : ['dist']).map((name) => `${name}/**`)
  return ignored.includes('.next') ? [...globs, '!.next/cache/**'] : globs
}
