import { readlinkSync, realpathSync, type Stats } from 'node:fs'
import { join, posix, relative } from 'node:path'
import { escapeGlob, type GlobSet, globSet } from '../files/globs.js'
import type { Look } from '../files/look.js'
import type { Selection } from '../files/surveyor.js'
import { addFile, type Scan } from '../files/walk.js'
import { leavesRepository } from '../graph/template.js'
import { unlessMissing } from '../support/errors.js'
import type { Checkout } from './checkout.js'
import type { OwnOutputs } from './command-outputs.js'

/** The files that a command, or a file set, stands on. */
export interface InputSpec {
  /** Undefined stands for every file that git does not ignore. */
  patterns: string[] | undefined
  /** Wildcards pass over ignored files and products. */
  skipsIgnored: boolean
  /** The folders whose manifests, lockfiles and .env files count too. */
  folders: string[]
  outputs?: OwnOutputs | undefined
}

export const globsOf = ({ patterns }: InputSpec): GlobSet => globSet(patterns ?? ['**'])

export const skipsIgnored = (spec: InputSpec): boolean => spec.skipsIgnored || !spec.patterns

/** A source that the command rewrites is an input only if `inputs` says so. A product of its own never is. */
export const keepsOwnOutput = (spec: InputSpec, path: string, isSource: boolean): boolean =>
  isSource && spec.patterns !== undefined && globsOf(spec).matches(path)

export function inputSelection(checkout: Checkout, spec: InputSpec): Selection {
  const { patterns, folders, outputs } = spec
  // The root's own entries change too often to be a landmark, so the names that matter in it are in the key.
  const inRoot = folders.includes('') ? checkout.implicitInputs('') : []
  return {
    key: ['in', spec.skipsIgnored, patterns?.join('\0'), folders.join('\0'), inRoot.join('\0'), outputs?.key].join(
      '\n',
    ),
    // A pattern with no wildcard may name a product.
    seesProducts: !skipsIgnored(spec) || (patterns ?? []).some((pattern) => !pattern.includes('*')),
    async scan(look) {
      const scan = skipsIgnored(spec)
        ? await checkout.surveyor.visibility.walk(look, globsOf(spec))
        : look.walk(globsOf(spec))
      for (const folder of folders.filter(Boolean)) look.note(folder)
      for (const path of folders.flatMap((folder) => checkout.implicitInputs(folder))) look.file(scan, path)
      await followLinks(checkout.root, scan, linksOnDisk(look))
      const own = outputs && !outputs.isEmpty ? [...scan.keys()].filter((path) => outputs.matches(path)) : []
      const isProduct = own.length > 0 ? outputs?.productTest(await checkout.tracked()) : undefined
      for (const path of own) if (!keepsOwnOutput(spec, path, !isProduct?.(path))) scan.delete(path)
      return scan
    },
  }
}

export interface LinkSource<Entry> {
  targets(found: Map<string, Entry>): Promise<[path: string, text: string][]>
  select(target: string): Promise<Map<string, Entry>>
}

/** A command reads what a link points to, so that counts as well as the link. */
export async function followLinks<Entry>(
  root: string,
  found: Map<string, Entry>,
  source: LinkSource<Entry>,
): Promise<void> {
  const followed = new Set<string>()
  for (let fresh = found; fresh.size > 0; ) {
    const links = await source.targets(fresh)
    fresh = new Map()
    for (const [path, text] of links) {
      const target = relative(root, posix.resolve(root, posix.dirname(path), text))
      if (followed.has(target) || target === '') continue
      followed.add(target)
      for (const [other, entry] of await source.select(target)) if (!found.has(other)) fresh.set(other, entry)
    }
    for (const [path, entry] of fresh) found.set(path, entry)
  }
}

const linksOnDisk = (look: Look): LinkSource<Stats> => ({
  async targets(found) {
    const links: [string, string][] = []
    for (const [path, stats] of found) if (stats.isSymbolicLink()) links.push([path, linkText(look.root, path)])
    return links
  },
  async select(target) {
    look.hasLinks = true
    if (!leavesRepository(target)) return look.walk(globSet([escapeGlob(target)]))
    look.isRepeatable = false
    return outsideFile(look.root, target)
  },
})

export const linkText = (root: string, path: string): string =>
  unlessMissing(() => readlinkSync(join(root, path))) ?? ''

/** Outside the repository only a plain file is followed. A folder there could be any size. */
export function outsideFile(root: string, path: string): Scan {
  const scan: Scan = new Map()
  const real = unlessMissing(() => realpathSync(join(root, path)))
  if (real) addFile(scan, root, relative(root, real))
  return scan
}
