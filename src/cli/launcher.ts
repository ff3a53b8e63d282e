#!/usr/bin/env node
// Starts the bundle from V8's code cache, which saves most of the time that compiling it would take.
import { mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs'
import { dirname, isAbsolute, join } from 'node:path'
import { Script } from 'node:vm'

const { XDG_CACHE_HOME = '', HOME = '' } = process.env
const cacheHome = isAbsolute(XDG_CACHE_HOME) ? XDG_CACHE_HOME : join(HOME, '.cache')
const bundle = join(__dirname, 'main.cjs')
// The cache holds only the functions that a run used, so builds have one of their own.
const use = process.argv[2] === 'build' ? 'build' : 'other'
const cacheFile = join(
  cacheHome,
  'unison',
  'compiled',
  `${UNISON_BUILD_ID}-${process.version}-${process.arch}-${use}.bin`,
)

/** The cache only saves time, so a folder that cannot be read or written is no error. */
function ifPossible<Value>(operation: () => Value): Value | undefined {
  try {
    return isAbsolute(cacheHome) ? operation() : undefined
  } catch {
    return undefined
  }
}

const cachedData = ifPossible(() => readFileSync(cacheFile))
const script = new Script(`(function (require, module, __filename, __dirname) {${readFileSync(bundle, 'utf8')}\n})`, {
  filename: bundle,
  cachedData,
})

if (!cachedData || script.cachedDataRejected) {
  process.once('exit', () =>
    ifPossible(() => {
      mkdirSync(dirname(cacheFile), { recursive: true })
      writeFileSync(`${cacheFile}.${process.pid}`, script.createCachedData())
      renameSync(`${cacheFile}.${process.pid}`, cacheFile)
    }),
  )
}

script.runInThisContext()(require, { exports: {} }, bundle, __dirname)
