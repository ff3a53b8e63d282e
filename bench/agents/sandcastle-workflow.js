// The agent cases as a user of sandcastle would write them. It is copied into that tool's repository and run there.
import { execFileSync } from 'node:child_process'
import { createSandbox, run } from '@ai-hero/sandcastle'
import { noSandbox } from '@ai-hero/sandcastle/sandboxes/no-sandbox'

const ROUNDS = 5
const [workflow, seconds, ...features] = process.argv.slice(2)

const standIn = (role) => ({
  name: 'stand-in',
  env: {},
  captureSessions: false,
  buildPrintCommand: ({ prompt }) => ({ command: `sh stand-in.sh ${role} ${seconds}`, stdin: prompt }),
  parseStreamLine: (line) => [{ type: 'result', result: line }],
})

async function loop() {
  const sandbox = await createSandbox({ branch: 'loop', sandbox: noSandbox() })
  try {
    let feedback = ''
    for (let round = 0; round < ROUNDS; round++) {
      await sandbox.run({ agent: standIn('count'), prompt: `Count to three\n${feedback}` })
      feedback = (await sandbox.run({ agent: standIn('judge'), prompt: 'Review the change' })).stdout
      if (JSON.parse(feedback).verdict === 'pass') return
    }
    throw new Error('The reviewer never passed the change.')
  } finally {
    await sandbox.close()
  }
}

// Its own template pays a fifth agent to merge. Git does that here, which is the quicker way.
async function parallel() {
  const develop = (branch) =>
    run({
      agent: standIn('feature'),
      sandbox: noSandbox(),
      branchStrategy: { type: 'branch', branch },
      prompt: `Add ${branch}`,
    })
  await Promise.all(features.map(develop))
  execFileSync('git', ['merge', '--no-edit', ...features])
}

await (workflow === 'loop' ? loop() : parallel())
