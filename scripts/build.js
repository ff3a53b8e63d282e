// Bundles the command line, the library entries and their types into dist/.
import { execFileSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import { chmodSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { Ajv } from 'ajv'
import standalone from 'ajv/dist/standalone/index.js'
import { build } from 'esbuild'

const readJson = (file) => JSON.parse(readFileSync(file, 'utf8'))
const manifest = readJson('package.json')

/** One validator for the top level and one for each kind, so that an error speaks of the kind the user meant. */
function validatorSource() {
  const { definitions, ...settings } = readJson('schema/config.schema.json')
  settings.properties.stages.additionalProperties = { type: 'object' }
  const schemas = { ...definitions, settings }
  const ajv = new Ajv({ code: { source: true, esm: true }, allErrors: true, verbose: true, strict: false })
  for (const [name, schema] of Object.entries(schemas)) ajv.addSchema(schema, name)
  return standalone(ajv, Object.fromEntries(Object.keys(schemas).map((name) => [name, name])))
}

const validators = {
  name: 'validators',
  setup(bundler) {
    bundler.onResolve({ filter: /^virtual:validators$/ }, ({ path }) => ({ path, namespace: 'virtual' }))
    bundler.onLoad({ filter: /./, namespace: 'virtual' }, () => ({ contents: validatorSource(), resolveDir: '.' }))
  },
}

function licenceNotices(metafile) {
  const folders = Object.keys(metafile.inputs).map((input) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0])
  const notices = [...new Set(folders.filter(Boolean))].sort().map((folder) => {
    const { name, version, license } = readJson(`${folder}/package.json`)
    const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry))
    return `${name} ${version} (${license})\n\n${file ? readFileSync(`${folder}/${file}`, 'utf8') : ''}`
  })
  return notices.join('\n\n')
}

rmSync('dist', { recursive: true, force: true })
const common = { bundle: true, platform: 'node', target: 'node20', logLevel: 'warning' }
const { metafile } = await build({
  ...common,
  entryPoints: ['src/cli/main.ts'],
  outfile: 'dist/main.cjs',
  format: 'cjs',
  external: Object.keys(manifest.dependencies),
  // The launcher compiles this file from a code cache, where import() is not available.
  supported: { 'dynamic-import': false },
  mainFields: ['module', 'main'],
  define: {
    'import.meta.dirname': '__dirname',
    'import.meta.url': '__filename',
    UNISON_VERSION: JSON.stringify(manifest.version),
  },
  minifyWhitespace: true,
  minifySyntax: true,
  legalComments: 'none',
  plugins: [validators],
  metafile: true,
})
const buildId = createHash('sha256').update(readFileSync('dist/main.cjs')).digest('hex').slice(0, 16)
await build({
  ...common,
  entryPoints: ['src/cli/launcher.ts'],
  outfile: 'dist/unison.cjs',
  format: 'cjs',
  define: { UNISON_BUILD_ID: JSON.stringify(buildId) },
})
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
chmodSync('dist/unison.cjs', 0o755)
writeFileSync('dist/THIRD-PARTY-LICENSES.txt', licenceNotices(metafile))
execFileSync(
  'node_modules/.bin/tsc',
  ['--declaration', '--emitDeclarationOnly', '--noCheck', '--outDir', 'dist/types'],
  {
    stdio: 'inherit',
  },
)
