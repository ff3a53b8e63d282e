// What a generated repository holds, as data. The same name always gives the same repository.
import { createHash } from 'node:crypto'

const LAYERS = 5
const MOST_DEPENDENCIES = 3
const DIRTY_EVERY = 5

export const OUTPUT = 'dist/sum.txt'

const flatPath = (file) => `src/module-${file}.js`

const SHAPES = {
  wide: { folder: () => 'packages', files: (stages) => (stages <= 10 ? 20 : 50), bytes: 2000, path: flatPath },
  deep: {
    folder: (index) => `packages/area-${index % 4}/team-${index % 3}`,
    files: () => 3,
    bytes: 32_000,
    path: (file) => `src/main/feature-${file}/domain/model/internal/generated/module.js`,
    isDirty: true,
  },
  // 10,000 wide packages would be half a million files, and would measure the disk.
  slim: { folder: () => 'packages', files: () => 2, bytes: 2000, path: flatPath },
}

export function layoutOf(shapeName, stages) {
  const shape = SHAPES[shapeName]
  const sources = Array.from({ length: shape.files(stages) }, (_, file) => shape.path(file))
  const packages = []
  for (let index = 0; index < stages; index++) {
    const name = `package-${index}`
    const dependencies = dependencyIndexes(index, stages / LAYERS).map((other) => packages[other])
    packages.push({ name, directory: `${shape.folder(index)}/${name}`, dependencies, sources })
  }
  return {
    name: `${shapeName}-${stages}`,
    packages,
    bytes: shape.bytes,
    workspaces: [`${shape.folder(0).replace(/\/[^/]+/g, '/*')}/*`],
    uncommitted: shape.isDirty ? uncommittedFiles(packages, shape.bytes) : {},
    /** Nothing depends on it. */
    leaf: packages.at(-1),
  }
}

function dependencyIndexes(index, width) {
  const layer = Math.floor(index / width)
  if (layer === 0) return []
  const dice = createHash('sha256').update(`${index}`).digest()
  const picks = Array.from({ length: MOST_DEPENDENCIES }, (_, pick) => {
    const from = pick === 0 ? layer - 1 : dice[pick] % layer
    return from * width + (dice.readUInt32BE(4 + pick * 4) % width)
  })
  return [...new Set(picks)].sort((a, b) => a - b)
}

function uncommittedFiles(packages, bytes) {
  const paths = packages.flatMap(({ directory, sources }, index) => [
    ...(index % DIRTY_EVERY === 0 ? [`${directory}/${sources[0]}`] : []),
    ...(index % DIRTY_EVERY === 2 ? [`${directory}/src/drafts/new/untracked.js`] : []),
  ])
  return Object.fromEntries(paths.map((path) => [path, sourceText(`uncommitted ${path}`, bytes)]))
}

/** Lines of 80 bytes. No two files are alike, and they compress about as well as code does. */
export function sourceText(seed, bytes) {
  const noise = createHash('shake128', { outputLength: (bytes / 80) * 12 }).update(seed)
  return noise.digest('hex').replace(/(.{12})(.{12})/g, "export const value_$1 = await resolve(registry, 'entry-$2')\n")
}

export function describeLayout({ packages, bytes, uncommitted }) {
  const [{ directory, sources }] = packages
  const edges = packages.reduce((sum, { dependencies }) => sum + dependencies.length, 0)
  const [stages, files] = [packages.length, packages.length * sources.length].map((count) =>
    count.toLocaleString('en-US'),
  )
  const dirty = Object.keys(uncommitted).length
  return (
    `${stages} packages, ${edges.toLocaleString('en-US')} dependencies, ${files} source files of ${bytes / 1000} kB, ` +
    `${`${directory}/${sources[0]}`.split('/').length - 1} folders down` +
    (dirty > 0 ? `; ${dirty / 2} files modified and ${dirty / 2} untracked` : '')
  )
}

export const GRAPH_DESCRIPTION =
  `The packages form ${LAYERS} equal layers. Above the lowest, each depends on one package of the layer below and on up ` +
  `to ${MOST_DEPENDENCIES - 1} more of any lower layer.`
