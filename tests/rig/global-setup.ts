import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { delimiter, join } from 'node:path'

// Tests get a PATH of these programs alone, so that `runtime: 'auto'` can never find an agent CLI of the machine's.
const TOOLS =
  `git git-lfs sh bash env cat cp mv rm ln ls mkdir rmdir touch chmod echo printf test true false sleep grep sed
  tr head tail wc sort cut seq yes dd find xargs dirname basename uname pwd setsid nohup script readlink stat`.split(
    /\s+/,
  )

export default function setup({ provide }) {
  const base = realpathSync(mkdtempSync(join(tmpdir(), 'unison-test-')))
  const bin = join(base, 'bin')
  mkdirSync(bin)
  symlinkSync(process.execPath, join(bin, 'node'))
  for (const tool of TOOLS) {
    const found = process.env.PATH.split(delimiter)
      .map((folder) => join(folder, tool))
      .find(existsSync)
    if (found) symlinkSync(found, join(bin, tool))
  }
  provide('base', base)
  return () => rmSync(base, { recursive: true, force: true })
}
