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
  const after = (need: string) => (builders.length > 0 ? { needs: [need] } : {})
  const outputs = ignoredOutputs(directory, builders)
  const usual: Tasks = {
    build: { needs: ['^build'], outputs },
    test: after('build'),
    typecheck: after('^build'),
    'check-types': after('^build'),
    lint: {},
    dev: { ...after('^build'), service: true },
  }
  const tasks = Object.fromEntries(Object.entries(usual).filter(([script]) => having(script).length > 0))
  for (const member of having('test')) {
    if (scriptOf(member, 'test')?.includes('no test specified')) tasks[`${member.name}#test`] = false
  }
  if (!tasks.test || having('test').every(({ name }) => tasks[`${name}#test`] === false)) {
    for (const name of Object.keys(tasks)) if (/(^|#)test$/.test(name)) delete tasks[name]
    if (scriptOf(root, 'test')?.includes('no test specified') === false) {
      // The root's tests can reach into every package.
      tasks['//#test'] = builders.length > 0 ? { needs: builders.map(({ name }) => `${name}#build`) } : {}
    }
  }
  const notes = builders.length > 0 ? [`Check that the builds write only ${outputs.join(', ')}: it is a guess.`] : []
  return { tasks, options: {}, notes }
}

/** Of the folders that builds often write, those that git ignores. The others may hold sources. */
function ignoredOutputs(directory: string, builders: Package[]): string[] {
  const input = builders.flatMap(({ folder }) => OUTPUT_FOLDERS.map((name) => `${folder}/${name}/\0`)).join('')
  const { stdout } = spawnSync('git', ['check-ignore', '-z', '--stdin'], { cwd: directory, input, encoding: 'utf8' })
  const ignored = OUTPUT_FOLDERS.filter((name) => stdout?.includes(`/${name}/\0`))
  const globs = (ignored.length > 0 ? ignored : ['dist']).map((name) => `${name}/**`)
  return ignored.includes('.next') ? [...globs, '!.next/cache/**'] : globs
}
