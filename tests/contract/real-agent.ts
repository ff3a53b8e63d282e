// Puts one pinned agent CLI on a test repository's PATH, with a scripted model behind it.
import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { onTestFinished } from 'vitest'
import { startMock } from '../fixtures/mock-model.mjs'
import { createRepository, PROJECT } from '../rig/index.js'

const PINNED = join(PROJECT, '.tools/agents/node_modules/.bin')

export class RealAgent {
  readonly #cli
  readonly #outside
  readonly #model
  readonly #steps

  constructor(cli, outside, model, steps) {
    this.#cli = cli
    this.#outside = outside
    this.#model = model
    this.#steps = steps
  }

  /** Sets what the model does from its next request on. The last step repeats. */
  script(...steps) {
    this.#steps.splice(0, Infinity, ...this.requests, ...steps)
  }

  /** The bodies of the requests that the model got. */
  get requests() {
    return this.#model.requests.filter(({ scripted }) => scripted).map(({ body }) => body)
  }

  /** What the model was told about its tool calls, in the latest conversation. */
  get toolResults() {
    return this.#cli.toolResultsOf(this.requests.at(-1))
  }

  /** The arguments of each start of the CLI, as one line. */
  get starts() {
    return this.#outside.read('starts').split('\0').slice(0, -1)
  }

  /** The command lines of the live processes that have this test's home folder. */
  get processes() {
    const home = `HOME=${this.#outside.path('home')}`
    return readdirSync('/proc')
      .filter((id) => /^\d+$/.test(id) && processFile(id, 'environ').includes(home))
      .map((id) => processFile(id, 'cmdline').join(' '))
  }

  /** Keeps the CLI's events from Unison until the CLI has ended. What is then prevented, the CLI prevented. */
  holdBackEvents() {
    const [name, events] = [`bin/${this.#cli.runtime}`, this.#outside.path('events')]
    const held = this.#outside.read(name).replace(/^exec (.*)/m, (_, line) => `${line} > '${events}'\ncat '${events}'`)
    this.#outside.write({ [name]: { executable: held } })
  }

  closeModel() {
    return this.#model.close()
  }
}

function processFile(id, name) {
  try {
    return readFileSync(`/proc/${id}/${name}`, 'utf8').split('\0')
  } catch {
    return []
  }
}

export async function connectAgent(repository, cli) {
  const program = join(PINNED, cli.runtime)
  if (!existsSync(program)) throw new Error(`${program} is missing. Run these tests with: npm run test:contract`)
  const { outside } = repository
  const steps = []
  const model = await startMock(steps)
  onTestFinished(model.close)
  const { files, env } = cli.connect(model.url)
  const recorder = `#!/bin/sh\nprintf '%s\\0' "$*" >> '${outside.path('starts')}'\nexec '${program}' "$@"\n`
  outside.write({ ...files, starts: '', [`bin/${cli.runtime}`]: { executable: recorder } })
  Object.assign(repository.env, env, { PATH: outside.path('bin') + delimiter + repository.env.PATH })
  return new RealAgent(cli, outside, model, steps)
}

/** A repository whose config has the CLI as the agent `real`. */
export async function projectWith(cli, { agent: settings = {}, files = {}, folder = '.', ...config }) {
  const repository = createRepository({
    'a.txt': 'a\n',
    [join(folder, 'unison.json')]: JSON.stringify({
      agents: { real: { runtime: cli.runtime, ...settings } },
      ...config,
    }),
    ...files,
  })
  return { repository, agent: await connectAgent(repository, cli) }
}

export const asking = (cli, stage = {}, config = {}) =>
  projectWith(cli, { stages: { question: { ask: 'real', prompt: 'What is here?', ...stage } }, ...config })

/** The stage `code`, with a gate that by default wants the file `done`. */
export const developing = (cli, { gate = 'test -f done', ...config } = {}) =>
  projectWith(cli, {
    stages: { gate: { run: gate }, code: { develop: 'real', prompt: 'Finish it', until: ['gate'], rounds: 1 } },
    ...config,
  })
