import { existsSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'

export const remove = (path) => rmSync(path, { recursive: true, force: true })

export const readIfThere = (path) => (existsSync(path) ? readFileSync(path, 'utf8') : '')

export const linesOf = (path) => readIfThere(path).split('\n').filter(Boolean)

export const json = (value) => `${JSON.stringify(value, null, 2)}\n`

export function writeFiles(root, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true })
    writeFileSync(join(root, path), content)
  }
}

export function writeLinks(root, links) {
  for (const [path, target] of Object.entries(links)) {
    mkdirSync(dirname(join(root, path)), { recursive: true })
    remove(join(root, path))
    symlinkSync(target, join(root, path))
  }
}
