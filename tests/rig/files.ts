import { chmodSync, lstatSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'

/** A folder with helpers to set up and inspect its files. */
export class Folder {
  constructor(readonly root: string) {}

  path(name: string) {
    return join(this.root, name)
  }

  /** A value is the content, null to delete, `{ link }` for a symlink, or `{ executable }` for a script. */
  write(files: Record<string, unknown>) {
    for (const [name, value] of Object.entries(files)) {
      const path = this.path(name)
      const isLink = typeof value?.link === 'string'
      if (value === null || isLink) rmSync(path, { recursive: true, force: true })
      if (value === null) continue
      mkdirSync(dirname(path), { recursive: true })
      if (isLink) symlinkSync(value.link, path)
      else writeFileSync(path, value.executable ?? value)
      if (value.executable) chmodSync(path, 0o755)
    }
  }

  read(name: string) {
    return readFileSync(this.path(name), 'utf8')
  }

  exists(name: string) {
    try {
      return Boolean(lstatSync(this.path(name)))
    } catch {
      return false
    }
  }
}
