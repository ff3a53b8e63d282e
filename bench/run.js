// The benchmark. `npm run bench -- --help` lists its options.
import { existsSync } from 'node:fs'
import { agentCases } from './cases/agents.js'
import { buildCases } from './cases/builds.js'
import { overheadCases } from './cases/overheads.js'
import { scaleCases } from './cases/scale.js'
import { readOptions } from './options.js'
import { describeSetting } from './setting.js'
import { installPeers, unisonCommand } from './support/install.js'
import { runIsolated } from './support/isolate.js'
import { Workshop } from './support/workshop.js'

const SUITES = [buildCases, overheadCases, scaleCases, agentCases]

try {
  process.exitCode = await main(readOptions(SUITES.flatMap((suite) => suite.names)))
} catch (error) {
  console.error(error.message)
  process.exitCode = 1
}

async function main(options) {
  if (!existsSync(unisonCommand)) throw new Error('Unison is not built. Run: npm run build')
  installPeers(options.tools)
  return (await runIsolated()) ?? (await runSuites(options))
}

/** A missed target is a result. Only a run that failed, or left wrong outputs, makes the exit code 1. */
async function runSuites(options) {
  const workshop = new Workshop(options)
  for (const signal of ['SIGINT', 'SIGTERM'])
    process.on(signal, () => workshop.close().finally(() => process.exit(130)))
  try {
    console.log(describeSetting(options))
    for (const suite of SUITES.filter(({ tools }) => tools.some((name) => options.tools.includes(name)))) {
      const chosen = suite.names.filter((name) => options.cases.includes(name))
      if (chosen.length > 0) console.log(`\n${await suite.run(workshop, chosen)}`)
    }
  } finally {
    await workshop.close()
  }
  if (workshop.failures.length > 0) console.log(`\n## What failed\n\n${workshop.failures.join('\n\n')}`)
  console.log(`\nThe benchmark took ${Math.round(process.uptime())} s.`)
  return workshop.failures.length > 0 ? 1 : 0
}
