import { execFileSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { availableParallelism, cpus, loadavg, machine, release, totalmem, type } from 'node:os'
import { join } from 'node:path'
import { installedVersion, projectRoot } from './support/install.js'
import { isIsolated } from './support/isolate.js'
import { table } from './support/markdown.js'
import { BUILD_TOOLS } from './tools/index.js'
import { sandcastle } from './tools/sandcastle.js'

/** The head of the report: what a reader needs to judge the figures, or to repeat them. */
export function describeSetting({ tools, jobs, repetitions, seconds }) {
  const chosen = [...BUILD_TOOLS, sandcastle].filter((tool) => tools.includes(tool.name))
  return [
    '# Benchmark',
    `${cpus()[0]?.model}, ${availableParallelism()} cores, ${Math.round(totalmem() / 2 ** 30)} GiB; ` +
      `${type()} ${release()} ${machine()}; Node ${process.versions.node}; git ${versionOf('git')}; npm ${versionOf('npm')}. ` +
      `Load average at the start: ${loadavg()[0].toFixed(2)}.`,
    `Every tool runs ${jobs} commands at once, in its own copy of the repository, with a temporary HOME and a cleared ` +
      `environment, ${isIsolated ? 'in a network namespace with only loopback' : 'on the open network (no namespace was available)'}. ` +
      'Tools take turns, after a warm-up run (which counts if it takes over 1 s). Times are medians, with the number of runs in brackets' +
      (repetitions ? '.' : `: as many as fit in ${seconds} s, and at least 3.`),
    table(
      ['Tool', 'Version', 'Settings'],
      chosen.map((tool) => [tool.title, toolVersion(tool), tool.settings]),
    ),
  ].join('\n\n')
}

function toolVersion({ name, packageName }) {
  if (name === 'unison') return JSON.parse(readFileSync(join(projectRoot, 'package.json'), 'utf8')).version
  return packageName ? (installedVersion(packageName) ?? 'not installed') : versionOf(name)
}

function versionOf(program) {
  try {
    return execFileSync(program, ['--version'], { encoding: 'utf8' }).match(/\d+(\.\d+)+/)[0]
  } catch {
    return 'not installed'
  }
}
