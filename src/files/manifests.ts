import { namesIn } from '../support/disk.js'

/** Files that say which dependencies and toolchain a project uses. */
const MANIFESTS = new Set(
  `package.json package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml pnpm-workspace.yaml bun.lock bun.lockb
  .npmrc .yarnrc.yml .nvmrc .node-version deno.json deno.lock pyproject.toml setup.py setup.cfg Pipfile Pipfile.lock
  poetry.lock uv.lock pdm.lock .python-version go.mod go.sum go.work Cargo.toml Cargo.lock rust-toolchain.toml
  Gemfile Gemfile.lock composer.json composer.lock pom.xml build.gradle build.gradle.kts mix.exs mix.lock
  .tool-versions`.split(/\s+/),
)

export const isManifestName = (name: string): boolean => MANIFESTS.has(name) || /^requirements.*\.txt$/.test(name)

/** Files that count toward the key of every cached command whose folder, or whose root, holds them. */
export const isImplicitInputName = (name: string): boolean => isManifestName(name) || name.startsWith('.env')

/** Those files in one folder of a checkout, by their path from its root. */
export const implicitInputsIn = (root: string, folder: string): string[] =>
  namesIn(`${root}/${folder}`)
    .filter(isImplicitInputName)
    .map((name) => (folder ? `${folder}/${name}` : name))
