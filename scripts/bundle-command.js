// Bundles the command line: one file for what every run needs, and one for each large library, read only when used.
import { createHash } from 'node:crypto'
import { chmodSync, cpSync, readFileSync, writeFileSync } from 'node:fs'
import { Ajv } from 'ajv'
import standalone from 'ajv/dist/standalone/index.js'
import { build } from 'esbuild'

export const readJson = (file) => JSON.parse(readFileSync(file, 'utf8'))
export const common = { bundle: true, platform: 'node', target: 'node20', logLevel: 'warning' }

const manifest = readJson('package.json')
const LATE_LIBRARIES = ['yaml', 'ajv', 'execa', 'simple-git', 'tinyglobby', 'log-update', 'picomatch', 'semver']
const PLATFORMS = ['linux-x64', 'linux-arm64', 'darwin-x64', 'darwin-arm64']

/** One validator for the top level and one for each kind, so that an error speaks of the kind the user meant. */
function validatorSource() {
  const { definitions, ...settings } = readJson('schema/config.schema.json')
  settings.properties.stages.additionalProperties = { type: 'object' }
  const schemas = { ...definitions, settings }
  const ajv = new Ajv({ code: { source: true, esm: true }, allErrors: true, verbose: true, strict: false })
  for (const [name, schema] of Object.entries(schemas)) ajv.addSchema(schema, name)
  return standalone(ajv, Object.fromEntries(Object.keys(schemas).map((name) => [name, name])))
}

// The library's own search for its binary takes longer than a small build does.
const LOCK_BINDING = `process.dlopen(module, [__dirname, 'native', process.platform + '-' + process.arch + '.node'].join('/'))`

const substitutes = {
  name: 'substitutes',
  setup(bundler) {
    bundler.onResolve({ filter: /^virtual:validators$/ }, ({ path }) => ({ path, namespace: 'virtual' }))
    bundler.onLoad({ filter: /./, namespace: 'virtual' }, () => ({ contents: validatorSource(), resolveDir: '.' }))
    bundler.onLoad({ filter: /fs-native-extensions\/binding\.js$/ }, () => ({ contents: LOCK_BINDING }))
    bundler.onResolve({ filter: new RegExp(`^(${LATE_LIBRARIES.join('|')})$`) }, ({ path, importer }) =>
      importer.includes('/node_modules/') || !importer ? undefined : { path: `./${path}.cjs`, external: true },
    )
  },
}

/** Writes a bundle as the launcher wants it: one function expression, in ASCII. */
async function bundle(entry, name) {
  const { outputFiles, metafile } = await build({
    ...common,
    entryPoints: [entry],
    format: 'cjs',
    external: Object.keys(manifest.dependencies),
    // The launcher compiles from a code cache, where import() is not available.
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
    plugins: [substitutes],
    metafile: true,
    write: false,
  })
  // The bundler has escaped all but the regular expressions.
  const ascii = outputFiles[0].text.replace(
    /[^\0-\x7f]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  )
  const code = `(function (require, module, exports, __filename, __dirname) {${ascii}})`
  writeFileSync(`dist/${name}.cjs`, code)
  return { code, inputs: Object.keys(metafile.inputs) }
}

/** Returns the files that went into the bundles. */
export async function bundleCommand() {
  for (const platform of PLATFORMS) {
    cpSync(
      `node_modules/fs-native-extensions/prebuilds/${platform}/fs-native-extensions.node`,
      `dist/native/${platform}.node`,
    )
  }
  const bundles = await Promise.all([
    bundle('src/cli/main.ts', 'main'),
    ...LATE_LIBRARIES.map((name) => bundle(name, name)),
  ])
  const buildId = createHash('sha256')
    .update(bundles.map(({ code }) => code).join())
    .digest('hex')
    .slice(0, 16)
  await build({
    ...common,
    entryPoints: ['src/cli/launcher.ts'],
    outfile: 'dist/unison.cjs',
    format: 'cjs',
    define: {
      UNISON_BUILD_ID: JSON.stringify(buildId),
      UNISON_BUNDLES: JSON.stringify(LATE_LIBRARIES.map((name) => `${name}.cjs`)),
    },
  })
  chmodSync('dist/unison.cjs', 0o755)
  return bundles.flatMap(({ inputs }) => inputs)
}
