import { expect, test } from 'vitest'
import { createRepository, hold } from '../rig/index.js'

const SERVER = `require('http').createServer((_, response) => response.end(require('fs').readFileSync('page')))
  .listen(process.env.UNISON_PORT, '127.0.0.1', () => console.log('listening'))`
const CLIENT = `fetch('http://127.0.0.1:' + process.env.UNISON_PORT)
  .then((response) => response.text()).then((text) => process.exit(text === 'good' ? 0 : 1))`

test('a service starts once for its dependants, is ready first, stops after them, and is not started for hits', async () => {
  const repository = createRepository()
  const order = []
  const service = repository.standIn(async (call) => {
    order.push('started')
    call.ended.then(() => order.push('stopped'))
    await call.tell({ stdout: 'now listening\n' })
    return hold()
  })
  const client = repository.standIn(() => void order.push('client'))
  const last = repository.standIn(() => service.calls[0].ended.then(() => void order.push('last')))
  repository.configure({
    stages: {
      database: { run: `exec ${service.line}`, service: true, ready: { output: 'listening' } },
      one: { run: `${client.line} 1`, needs: ['database'], cache: true },
      two: { run: `${client.line} 2`, needs: ['database', 'one'], cache: true },
      after: { run: last.line, needs: ['two'], cache: true },
    },
  })
  expect((await repository.build('after -j 1')).code).toBe(0)
  expect(order).toEqual(['started', 'client', 'client', 'stopped', 'last'])
  expect((await repository.build('after')).code).toBe(0)
  expect(service.count).toBe(1)
})

test("a gate's service serves the candidate, and its files are in its dependant's key", async () => {
  const repository = createRepository({ page: 'bad', 'server.cjs': SERVER, 'client.cjs': CLIENT })
  const developer = repository.standIn((call) => call.write({ page: 'good' }))
  repository.configure({
    agents: { dev: developer.agent },
    stages: {
      server: { run: 'node server.cjs', service: true, ready: { output: 'listening' }, inputs: ['server.cjs', 'page'] },
      test: { run: 'node client.cjs', needs: ['server'], inputs: ['client.cjs'] },
      fix: { develop: 'dev', until: ['test'] },
    },
  })
  expect(await repository.build('fix')).toMatchObject({ code: 0, calls: 1 })
  expect((await repository.build('test')).code).toBe(1)
})

test.each([
  ['exits early', { run: 'exit 3', ready: { output: 'never' } }, 'exited with code 3'],
  ['is never ready', { run: 'sleep 60', ready: { command: 'false' }, timeout: '200ms' }, 'not ready in'],
])('a service that %s fails its dependant, which does not run', async (_what, service, message) => {
  const repository = createRepository()
  const client = repository.standIn()
  repository.configure({
    stages: { server: { ...service, service: true }, test: { run: client.line, needs: ['server'] } },
  })
  expect(await repository.build('test')).toMatchObject({ code: 1, output: expect.stringContaining(message) })
  expect(client.count).toBe(0)
})

test('a service that dies under its dependant fails it, and nothing is cached', async () => {
  const repository = createRepository()
  const service = repository.standIn(hold)
  const client = repository.standIn(async () => (await service.call(1)).finish({ exit: 1 }) ?? hold())
  repository.configure({
    stages: {
      server: { run: service.line, service: true },
      test: { run: client.line, needs: ['server'], cache: true },
    },
  })
  expect(await repository.build('test')).toMatchObject({
    code: 1,
    output: expect.stringContaining('The service server'),
  })
  expect((await repository.build('test -n')).stages.test.status).toBe('will-run')
})

test('a service as a target runs until Ctrl-C, and a second on the same port is refused', async () => {
  const repository = createRepository({ page: 'good', 'server.cjs': SERVER })
  const probe = repository.standIn()
  repository.configure({
    stages: { dev: { run: `${probe.line} && node server.cjs`, service: true, ready: { output: 'listening' } } },
  })
  const run = repository.start('build dev')
  await run.printed('Ready.')
  const port = Number(probe.calls[0].env.UNISON_PORT)
  expect(await (await fetch(`http://127.0.0.1:${port}`)).text()).toBe('good')
  repository.write({
    'other.json': JSON.stringify({ stages: { dev: { run: 'sleep 60', service: true, ready: port } } }),
  })
  expect((await repository.build('dev --config other.json')).output).toContain(`Port ${port} is in use`)
  run.child.kill('SIGINT')
  expect((await run.done).code).toBe(130)
  await expect(fetch(`http://127.0.0.1:${port}`)).rejects.toThrow()
})

test('a service that is ready when its port listens is waited for', async () => {
  const repository = createRepository({ page: 'good', 'server.cjs': SERVER, 'client.cjs': CLIENT })
  const probe = repository.standIn()
  repository.configure({ stages: { probe: { run: probe.line } } })
  await repository.build('probe --at HEAD')
  const env = { UNISON_PORT: probe.calls[0].env.UNISON_PORT }
  const withPort = (script) => `UNISON_PORT=${env.UNISON_PORT} node ${script}`
  repository.configure({
    stages: {
      server: { run: withPort('server.cjs'), service: true, ready: Number(env.UNISON_PORT) },
      test: { run: withPort('client.cjs'), needs: ['server'] },
    },
  })
  expect((await repository.build('test')).code).toBe(0)
})

test.each([
  [true, undefined],
  [false, 'other'],
])('for a dependant with cache: %s, the undeclared variable of a service is %s', async (cache, seen) => {
  const repository = createRepository()
  const service = repository.standIn(hold)
  const client = repository.standIn(async () => void (await service.call(1)))
  repository.configure({
    stages: { server: { run: service.line, service: true }, test: { run: client.line, needs: ['server'], cache } },
  })
  expect((await repository.build('test', { env: { MODE: 'other' } })).code).toBe(0)
  expect(service.calls[0].env.MODE).toBe(seen)
})
