import { chmodSync, readFileSync, statSync } from 'node:fs'
import { expect, test } from 'vitest'
import { hold, pass } from '../rig/index.js'
import {
  answer,
  auditOf,
  lines,
  questions,
  savedFile,
  toolUse,
  withCommandAgent,
  withStreamingAgent,
} from './fixtures.js'

const RISK = { code: 2, halt: { reason: 'risk' }, change: null }
const bash = (command: string) => toolUse('Bash', { command })

test('sudo is denied up front, and seeing it ends the call and halts with the work saved', async () => {
  const events = lines(bash('ls'), bash('sudo make install'))
  const handler = (call) => {
    call.settings = JSON.parse(readFileSync(call.args[call.args.indexOf('--settings') + 1], 'utf8'))
    return call.write({ half: 'done' }) ?? call.tell({ stdout: events }).then(hold)
  }
  const { repository, agent } = withStreamingAgent(handler, { risk: { critical: ['deploy/**'] } })
  const result = await repository.build('code')
  expect(result).toMatchObject({ ...RISK, calls: 1 })
  const [{ settings, root }] = agent.calls
  expect(settings.permissions.deny).toEqual(expect.arrayContaining(['Bash(sudo *)', `Edit(/${root}/deploy/**)`]))
  expect(auditOf(repository, result.run)).toMatchObject([
    { stage: 'code', agent: 'dev', operation: 'execute', target: 'ls', decision: 'allow' },
    { target: 'sudo make install', decision: 'halt' },
  ])
  expect(savedFile(repository, 'partial', 'half')).toBe('done')
})

const FORBIDDEN = [
  'cd x && sudo ls',
  'echo a | sudo tee b',
  '/usr/bin/sudo ls',
  'A=1 sudo ls',
  'echo $(sudo ls)',
  "bash -lc 'sudo ls'",
  'if sudo ls; then :; fi',
  'while ! sudo ls; do :; done',
  'timeout 5 sudo ls',
  'nice -n 5 sudo ls',
  'find . -exec sudo rm {} +',
  'git  push origin',
  'git -C folder push',
]
const HARMLESS = [
  'echo pseudo sudoku',
  'cat sudo.txt',
  'grep -c sudo README.md',
  'command -v sudo',
  'git log --grep push',
  'git stash push',
  `node -e ${'a=f(b);'.repeat(15_000)}`,
]

test('a forbidden command is found wherever a shell would run it, and not where it is only named', async () => {
  const events = lines(...[...HARMLESS, ...FORBIDDEN].map(bash), answer('Done'))
  const { repository } = withStreamingAgent(() => events, { risk: { commands: ['git push'] } })
  const result = await repository.build('q1')
  expect(result).toMatchObject(RISK)
  const halting = auditOf(repository, result.run).filter(({ decision }) => decision === 'halt')
  expect(halting.map(({ target }) => target)).toEqual(FORBIDDEN)
})

test("a tool's path is judged by its operation and its scope", async () => {
  const uses = [
    ['Read', 'deploy/key', 'allow'],
    ['Write', 'deployment.md', 'allow'],
    ['Read', '../elsewhere', 'allow'],
    ['Edit', 'src/../deploy/key', 'halt'],
    ['Write', '../elsewhere', 'halt'],
  ]
  const events = lines(...uses.map(([name, path]) => toolUse(name, { file_path: path })), answer('Done'))
  const { repository } = withStreamingAgent(() => events, { risk: { critical: ['deploy'], outside: ['write'] } })
  const { run } = await repository.build('code')
  expect(auditOf(repository, run).map(({ decision }) => decision)).toEqual(uses.map((use) => use[2]))
})

test('a write to a critical path that no event shows is found on disk, and is not cached', async () => {
  const files = { 'deploy/key': 'old', '.gitignore': '*.local\n' }
  const { repository, agent } = withCommandAgent(undefined, { risk: { critical: ['deploy/**', '~/.ssh'] } }, files)
  const writes = {
    'deploy/key': (call) => call.write({ 'deploy/key': null }),
    'deploy/a.local': (call) => call.write({ 'deploy/a.local': 'ignored by git' }),
    '.ssh/config': () => repository.outside.write({ 'home/.ssh/config': 'new' }),
  }
  for (const [path, write] of Object.entries(writes)) {
    agent.handler = write
    const result = await repository.build('code')
    expect(result).toMatchObject({ ...RISK, calls: 1 })
    expect(result.halt.message).toContain(path)
  }
})

test('a rule added later also holds for a cached change', async () => {
  const { repository, configure } = withCommandAgent((call) => call.write({ 'deploy/key': 'new' }))
  expect(await repository.build('code')).toMatchObject({ code: 0 })
  configure({ risk: { critical: ['deploy/**'] } })
  expect(await repository.build('code')).toMatchObject({ ...RISK, calls: 0 })
})

test('snapshots.paths are put back as they were, and nothing beyond them is touched', async () => {
  const paths = ['~/tool', '~/.profile', '~/absent']
  const { repository, agent } = withCommandAgent(() => 'Yes', { snapshots: { paths }, stages: questions(2) })
  const home = repository.at(repository.env.HOME)
  const original = { 'tool/a': 'a', 'tool/b': 'b', 'tool/sub/c': 'c', 'dotfiles/profile': 'mine', 'other/c': 'other' }
  home.write({ ...original, '.profile': { link: 'dotfiles/profile' } })
  chmodSync(home.path('tool/a'), 0o600)
  expect(await repository.build('q1')).toMatchObject({ code: 0 })
  const edits = { 'tool/a': 'x', 'tool/b': null, 'tool/new': 'x', 'tool/sub': { link: '../other' }, '.profile': 'x' }
  agent.handler = () => home.write({ ...edits, absent: 'x', unguarded: 'x' }) ?? 'Yes'
  const result = await repository.build('q2')
  expect(result).toMatchObject(RISK)
  expect(Object.fromEntries(Object.keys(original).map((name) => [name, home.read(name)]))).toEqual(original)
  expect(['tool/new', 'absent', 'unguarded'].filter((name) => home.exists(name))).toEqual(['unguarded'])
  expect(statSync(home.path('tool/a')).mode & 0o777).toBe(0o600)
  expect(auditOf(repository, result.run)).toMatchObject([{ decision: 'restore', rule: 'snapshots.paths' }])
  const [, kept] = /Its version is in (.*)/.exec(result.halt.message)
  expect(readFileSync(`${kept}/1${home.path('tool/a')}`, 'utf8')).toBe('x')
})

test("a run that starts during another's call does not take that agent's edit for the original", async () => {
  const { repository, agent } = withCommandAgent(hold, { snapshots: { paths: ['~/.profile'] }, stages: questions(2) })
  repository.outside.write({ 'home/.profile': 'mine' })
  const first = repository.build('q1')
  await agent.call(1)
  repository.outside.write({ 'home/.profile': 'edited by the first agent' })
  const second = repository.build('q2')
  await agent.call(2)
  agent.calls[0].finish('Yes')
  expect(await first).toMatchObject(RISK)
  agent.calls[1].finish('Yes')
  expect(await second).toMatchObject({ code: 0 })
  expect(repository.outside.read('home/.profile')).toBe('mine')
})

test('after kill -9, the next run says where the copy of snapshots.paths is', async () => {
  const { repository, agent } = withCommandAgent(hold, { snapshots: { paths: ['~/.profile'] } })
  repository.outside.write({ 'home/.profile': 'mine' })
  const run = repository.start('build q1')
  const call = await agent.call(1)
  repository.outside.write({ 'home/.profile': 'edited since' })
  run.child.kill('SIGKILL')
  await call.ended
  agent.handler = () => 'Yes'
  const { code, output } = await repository.build('q1')
  const [, copy] = /Its copy of them is in (.*)/.exec(output)
  expect(readFileSync(`${copy}${repository.outside.path('home/.profile')}`, 'utf8')).toBe('mine')
  expect([code, repository.outside.read('home/.profile')]).toEqual([0, 'edited since'])
})

test("a reader's writes are discarded and written down", async () => {
  const stages = { ...questions(1), code: { develop: 'dev', prompt: '{{q1.text}}' } }
  const reply = (call) => call.write(call.stage === 'q1' ? { 'README.md': 'x', stray: 'x' } : { work: 'x' }) ?? 'Yes'
  const { repository } = withCommandAgent(reply, { stages })
  const result = await repository.build('code')
  expect(result).toMatchObject({ code: 0, change: { files: ['work'] } })
  const [entry] = auditOf(repository, result.run)
  expect(entry).toMatchObject({ stage: 'q1', decision: 'discard', target: expect.stringMatching(/README.md.*stray/) })
})

test('an agent that edits the checkout is reported even when its call fails', async () => {
  const { repository, agent } = withCommandAgent()
  agent.handler = () => repository.write({ 'README.md': 'From the agent' }) ?? { exit: 1 }
  expect((await repository.build('code')).output).toContain('The checkout changed during the run: README.md')
})

function brokenCommand(fix) {
  const made = withCommandAgent((call) => (call.env.UNISON_ACCESS === 'read' ? pass() : fix(call)))
  const heal = (setting) => made.configure({ stages: { test: { run: 'test -f fixed', heal: setting } } })
  return { ...made, heal }
}

test('heal is off by default, and when on it offers a reviewed fix and pushes nothing', async () => {
  const { repository, agent, heal } = brokenCommand((call) => call.write({ fixed: 'yes' }))
  const remote = repository.outside.path('remote')
  repository.git('init', '--bare', remote)
  repository.git('remote', 'add', 'origin', remote)
  heal(undefined)
  expect(await repository.build('test')).toMatchObject({ code: 1, calls: 0 })
  heal('dev')
  const before = repository.state()
  expect(await repository.build('test')).toMatchObject({
    code: 2,
    halt: { reason: 'healed' },
    change: { files: ['fixed'] },
  })
  expect(agent.calls.map(({ env }) => env.UNISON_ACCESS)).toEqual(['write', 'read'])
  expect(repository.state()).toEqual(before)
  expect(repository.git('ls-remote', 'origin')).toBe('')
  expect((await repository.unison('apply')).code).toBe(0)
  expect(await repository.build('test')).toMatchObject({ code: 0, calls: 0 })
})

test('a heal that finds no fix stops at its rounds, and the run fails', async () => {
  const { repository, heal } = brokenCommand((call) => call.write({ attempt: `${call.number}` }))
  heal({ agent: 'dev', rounds: 2 })
  expect(await repository.build('test')).toMatchObject({ code: 1, calls: 2, change: null })
})
