// Builds dist/: the command line, the library entries, their types, and the licences of what is bundled.
import { execFileSync } from 'node:child_process'
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { build } from 'esbuild'
import { bundleCommand, common, readJson } from './bundle-command.js'

function licenceNotices(inputs) {
  const folders = inputs.map((input) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0])
  const notices = [...new Set(folders.filter(Boolean))].sort().map((folder) => {
    const { name, version, license } = readJson(`${folder}/package.json`)
    const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry))
    return `${name} ${version} (${license})\n\n${file ? readFileSync(`${folder}/${file}`, 'utf8') : ''}`
  })
  return notices.join('\n\n')
}

rmSync('dist', { recursive: true, force: true })
const inputs = await bundleCommand()
await build({ ...common, entryPoints: ['src/index.ts', 'src/plugin.ts'], outdir: 'dist', format: 'esm' })
await build({
  ...common,
  entryPoints: ['plugins/workspaces/index.ts'],
  outfile: 'dist/workspaces.js',
  format: 'esm',
  external: ['unison-build/plugin'],
  // Some of its libraries are CommonJS, and require Node's own modules.
  banner: { js: "const require = process.getBuiltinModule('node:module').createRequire(import.meta.url);" },
})
writeFileSync('dist/THIRD-PARTY-LICENSES.txt', licenceNotices(inputs))
execFileSync(
  'node_modules/.bin/tsc',
  ['--declaration', '--emitDeclarationOnly', '--noCheck', '--outDir', 'dist/types'],
  {
    stdio: 'inherit',
  },
)
