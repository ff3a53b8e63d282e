import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { closeSync, cpSync, mkdirSync, openSync, writeSync } from 'node:fs'
import { expect, onTestFinished, test } from 'vitest'
import { Folder } from '../rig/files.js'
import { CLI, createRepository, follow, pass, type Repository } from '../rig/index.js'

const PAGE = 4096

/** Copies the repository to a small tmpfs, which a process holds in a mount namespace of its own. */
async function onSmallDisk(repository: Repository) {
  const mountPoint = repository.outside.path('disk')
  mkdirSync(mountPoint)
  const mount = 'mount -t tmpfs -o size=4m small "$0" && echo mounted && exec cat'
  const holder = spawn('unshare', ['-rm', 'sh', '-c', mount, mountPoint], { stdio: ['pipe', 'pipe', 'inherit'] })
  onTestFinished(() => void holder.kill('SIGKILL'))
  expect(`${await Promise.race([once(holder.stdout, 'data'), once(holder, 'exit')])}`).toBe('mounted\n')
  const disk = new Folder(`/proc/${holder.pid}/root${mountPoint}`)
  cpSync(repository.root, disk.path('repository'), { recursive: true })
  const variables = Object.entries({ ...repository.env, XDG_CACHE_HOME: `${mountPoint}/cache` })
  const enter = ['--target', `${holder.pid}`, '--user', '--mount', '--preserve-credentials', 'env', '-i', '-C']
  const prefix = [...enter, `${mountPoint}/repository`, ...variables.map((pair) => pair.join('='))]
  const run = (...words) => follow(spawn('nsenter', [...prefix, ...words])).done
  const build = async (target) => {
    const { code, stdout, stderr } = await run('node', CLI, 'build', '--json', target)
    return { ...JSON.parse(stdout), code, output: stderr }
  }
  return { disk, run, build }
}

function fill(disk: Folder, sparePages = 0) {
  disk.write({ spare: 'x'.repeat(sparePages * PAGE) })
  const descriptor = openSync(disk.path('filler'), 'a')
  expect(() => {
    for (;;) writeSync(descriptor, Buffer.alloc(PAGE))
  }).toThrow('ENOSPC')
  closeSync(descriptor)
  disk.write({ spare: null })
}

function expectClearHalt(result) {
  expect(result.code, result.output).toBe(2)
  expect(result.output).toContain('The disk is full')
  expect(result.output).not.toMatch(/^\s+at .*:\d+:\d+/m)
}

function plannedChange() {
  const repository = createRepository()
  const planner = repository.standIn(() => 'The plan')
  const developer = repository.standIn()
  const reviewer = repository.standIn(() => pass())
  repository.configure({
    agents: {
      planner: planner.agent,
      dev: { runtime: 'command', command: editThen(developer) },
      critic: reviewer.agent,
    },
    stages: {
      plan: { ask: 'planner', prompt: 'Plan' },
      test: { run: 'cp work.txt tested', outputs: ['tested'] },
      review: { review: 'critic', needs: ['test'] },
      code: { develop: 'dev', prompt: '{{plan.text}}', until: ['review'] },
    },
  })
  return { repository, planner, developer, reviewer }
}

const editThen = (standIn) => ['sh', '-c', `echo work > work.txt && exec ${standIn.line}`]

test("a disk that fills during a call halts clearly, and the agent's work and earlier answers are kept", async () => {
  const { repository, planner, developer } = plannedChange()
  const { disk, run, build } = await onSmallDisk(repository)
  developer.handler = (call) => (call.number === 1 ? fill(disk) : 'Done')
  expectClearHalt(await build('code'))
  disk.write({ filler: null })
  const again = await build('code')
  expect(again).toMatchObject({ code: 0, change: { files: ['work.txt'] } })
  expect(planner.count).toBe(1)
  const [saved] = /refs\/unison\/\S+interrupted\S*/.exec(again.output)
  expect((await run('git', 'show', `${saved}:work.txt`)).stdout).toBe('work\n')
})

test('an answer that cannot be stored is still shown, and the run does not pass', async () => {
  const { repository, planner } = plannedChange()
  const { disk, build } = await onSmallDisk(repository)
  planner.handler = () => fill(disk) ?? 'The plan'
  const result = await build('plan')
  expectClearHalt(result)
  expect(result.stages.plan.outputs.text).toBe('The plan')
})

test('wherever the disk runs out, a build halts clearly, and its change can be applied once there is space', async () => {
  let hasPassed = false
  for (let pages = 0; !hasPassed; pages += 2) {
    const { repository } = plannedChange()
    const { disk, run, build } = await onSmallDisk(repository)
    fill(disk, pages)
    const cramped = await build('code')
    hasPassed = cramped.code === 0
    disk.write({ filler: null })
    if (!hasPassed) {
      expectClearHalt(cramped)
      expect(await build('code')).toMatchObject({ code: 0 })
    }
    expect(await run('node', CLI, 'apply')).toMatchObject({ code: 0 })
    expect(disk.read('repository/work.txt')).toBe('work\n')
    expect(await run('git', 'fsck', '--connectivity-only')).toMatchObject({ code: 0 })
  }
})
