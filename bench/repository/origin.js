import { once } from 'node:events'
import { join } from 'node:path'
import { pipeline } from 'node:stream/promises'
import { readIfThere, remove, writeFiles } from '../support/files.js'
import { Place } from '../support/place.js'
import { sourceText } from './layout.js'

/** A bare repository of the sources, as one pack. Cloning it for each tool is far quicker than `git add`. */
export async function originOf(directory, layout, stamp) {
  const origin = new Place(join(directory, 'origin'))
  if (readIfThere(join(origin.directory, 'stamp')) === stamp) return origin.root
  remove(origin.directory)
  origin.create()
  await origin.git('init', '--bare')
  const importer = origin.start(['git', 'fast-import', '--quiet', '--depth=0'], {
    stdio: ['pipe', 'ignore', 'inherit'],
  })
  const [[code]] = await Promise.all([once(importer, 'exit'), pipeline(importStream(layout), importer.stdin)])
  if (code !== 0) throw new Error(`git fast-import ended with ${code}.`)
  writeFiles(origin.directory, { stamp })
  return origin.root
}

function* importStream({ packages, bytes }) {
  yield 'commit refs/heads/main\ncommitter Benchmark <benchmark@example.invalid> 1700000000 +0000\ndata 7\nSources\n'
  for (const { directory, sources } of packages) {
    const paths = sources.map((source) => `${directory}/${source}`)
    yield paths.map((path) => `M 100644 inline ${path}\ndata ${bytes}\n${sourceText(path, bytes)}\n`).join('')
  }
}
