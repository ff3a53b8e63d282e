#!/usr/bin/env node
// Starts the bundles from V8's code cache, which saves most of the time that compiling them would take.
import { mkdirSync, openSync, readFileSync, renameSync, writeFileSync } from 'node:fs'
import { dirname, isAbsolute, join } from 'node:path'
import { Script } from 'node:vm'
import { ifPossible } from '../support/optional.js'

const { XDG_CACHE_HOME = '', HOME = '' } = process.env
const cacheHome = isAbsolute(XDG_CACHE_HOME) ? XDG_CACHE_HOME : join(HOME, '.cache')
// A cache holds only the functions that a run used, so builds have their own.
const use = process.argv[2] === 'build' ? 'build' : 'other'
// A stage may delete this very package, as `npm ci` does. What is open stays readable.
const bundles = new Map(UNISON_BUNDLES.map((name) => [join(__dirname, name), openSync(join(__dirname, name), 'r')]))
const loaded = new Map<string, { exports: unknown }>()

function load(name: string): unknown {
  if (!name.startsWith('./')) return require(name)
  const module = loaded.get(name) ?? { exports: {} }
  if (!loaded.has(name)) {
    loaded.set(name, module)
    const file = join(__dirname, name)
    compile(file, `${UNISON_BUILD_ID}-${process.version}-${process.arch}-${use}-${name.slice(2)}.bin`)(
      load,
      module,
      module.exports,
      file,
      __dirname,
    )
  }
  return module.exports
}

function compile(file: string, cacheName: string): (...parameters: unknown[]) => void {
  const cacheFile = join(cacheHome, 'unison', 'compiled', cacheName)
  const cachedData = isAbsolute(cacheFile) ? ifPossible(() => readFileSync(cacheFile)) : undefined
  // Each bundle is one function expression in ASCII, so it needs neither decoding nor wrapping.
  const script = new Script(readFileSync(bundles.get(file) ?? file, 'latin1'), { filename: file, cachedData })
  const save = () => {
    mkdirSync(dirname(cacheFile), { recursive: true })
    writeFileSync(`${cacheFile}.${process.pid}`, script.createCachedData())
    renameSync(`${cacheFile}.${process.pid}`, cacheFile)
  }
  if (isAbsolute(cacheFile) && (!cachedData || script.cachedDataRejected)) process.once('exit', () => ifPossible(save))
  return script.runInThisContext()
}

process.setMaxListeners(20)
load('./main.cjs')
