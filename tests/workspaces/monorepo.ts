import { existsSync, readFileSync, rmSync } from 'node:fs'
import { createRepository } from '../rig/index.js'

/** A script that notes that it ran, and in which order, in a file outside the repository. */
export const NOTE = 'echo "$npm_package_name#$npm_lifecycle_event" >> "$HOME/ran"'
export const BUILD = `${NOTE}; mkdir -p dist; cat src/* > dist/out`

export const configText = (tasks, options = {}, more = {}) => `
import { workspaces } from 'unison-build/workspaces'
export default { stages: { ...workspaces(${JSON.stringify(tasks)}, ${JSON.stringify(options)}), ...${JSON.stringify(more)} } }
`

/** The files of packages in `packages/`. `uses` lists the names of dependencies. */
export function packageFiles(packages) {
  const files = Object.entries(packages).flatMap(([name, { uses = [], folder = `packages/${name}`, ...manifest }]) => {
    const dependencies = Object.fromEntries(uses.map((other) => [other, '*']))
    return [
      [`${folder}/package.json`, JSON.stringify({ name, version: '1.0.0', dependencies, ...manifest })],
      [`${folder}/src/index.js`, `${name}\n`],
    ]
  })
  return Object.fromEntries(files)
}

export function createMonorepo(packages, tasks?, { options = {}, stages = {}, files = {} } = {}) {
  const repository = createRepository({
    '.gitignore': 'dist\nnode_modules\n*.log\n',
    'package.json': JSON.stringify({ name: 'root', workspaces: ['packages/*'] }),
    ...(tasks && { 'unison.config.ts': configText(tasks, options, stages) }),
    ...packageFiles(packages),
    ...files,
  })
  /** Builds, and gives the scripts that really ran, in order. */
  const ran = async (words, settings?) => {
    const log = repository.outside.path('home/ran')
    rmSync(log, { force: true })
    const args = typeof words === 'string' ? words.split(' ') : words
    const { code, output } = await repository.unison(['build', ...args], settings)
    if (code !== 0) throw new Error(`The build exited with ${code}:\n${output}`)
    return existsSync(log) ? readFileSync(log, 'utf8').trimEnd().split('\n') : []
  }
  return { repository, ran, ranSorted: async (words, settings?) => (await ran(words, settings)).sort() }
}
