// What differs between npm, pnpm and Yarn.
import { existsSync } from 'node:fs'
import { UserError } from 'unison-build/plugin'
import { type Data, parseYaml, readData, readText } from './files.js'
import { isRecord, isTextList } from './task.js'

export interface Manager {
  /** Where the packages are. Undefined if the folder is not the root of a workspace. */
  patterns: string[] | undefined
  runsPreAndPost: boolean
  /** Yarn 2 or later. */
  isModernYarn: boolean
}

export function readManager(root: string, manifest: Data): Manager {
  const declared = typeof manifest.packageManager === 'string' ? manifest.packageManager : undefined
  const pnpm = /^(npm|yarn)@/.test(declared ?? '') ? undefined : readData(root, 'pnpm-workspace.yaml', parseYaml)
  if (pnpm?.packages !== undefined) {
    const isTurnedOff = /^\s*enable-pre-post-scripts\s*=\s*false/m.test(readText(root, '.npmrc') ?? '')
    return {
      patterns: patternsIn(pnpm, 'pnpm-workspace.yaml'),
      runsPreAndPost: Boolean(pnpm.enablePrePostScripts ?? !isTurnedOff),
      isModernYarn: false,
    }
  }
  const isModernYarn = declared ? /^yarn@(?![01]\.)/.test(declared) : existsSync(`${root}/.yarnrc.yml`)
  return { patterns: patternsIn(manifest.workspaces, 'package.json'), runsPreAndPost: !isModernYarn, isModernYarn }
}

/** A list of folders, as it is or under `packages`. */
export function patternsIn(value: unknown, file: string): string[] | undefined {
  const patterns = isRecord(value) ? value.packages : value
  if (patterns === undefined || isTextList(patterns)) return patterns
  throw new UserError(`Expected the packages in ${file} to be a list of folders, but got ${JSON.stringify(patterns)}.`)
}

export const NO_PLUG_AND_PLAY =
  "workspaces() does not support Yarn Plug'n'Play. Install into node_modules: set `nodeLinker: node-modules` in .yarnrc.yml."

/** Under Plug'n'Play only Yarn can find a package's programs, and scripts are run without it. */
export function usesPlugAndPlay(root: string, { isModernYarn }: Manager): boolean {
  if (!isModernYarn) return existsSync(`${root}/.pnp.js`)
  return !/^["']?nodeLinker["']?\s*:\s*["']?(node-modules|pnpm)\b/m.test(readText(root, '.yarnrc.yml') ?? '')
}
