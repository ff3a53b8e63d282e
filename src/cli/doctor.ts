import { execFile } from 'node:child_process'
import { join, relative } from 'node:path'
import { promisify } from 'node:util'
import { Command, Option } from 'clipanion'
import { findInstalled } from '../agents/roster.js'
import { Git } from '../git/git.js'
import { findReviewBase } from '../git/review-base.js'
import { loadProject, type Project } from '../graph/project.js'
import { inheritedEnvironment } from '../process/environment.js'
import { plain, plainJson } from '../report/plain.js'
import { Ledger, localDate } from '../store/ledger.js'
import { tryToLock } from '../store/lock.js'
import { Store } from '../store/store.js'
import { isUserError, messageOf, UserError } from '../support/errors.js'
import { count } from '../support/words.js'
import { UnisonCommand } from './base.js'

interface Check {
  name: string
  isOk: boolean
  detail: string
  next?: string | undefined
}

export class DoctorCommand extends UnisonCommand {
  static override paths = [['doctor']]
  static override usage = Command.Usage({ description: 'Check git, the config, the agent CLIs and the store' })

  config = Option.String('--config', { description: 'The config file. By default, the nearest one upward' })
  json = Option.Boolean('--json', false, { description: 'Print JSON' })

  async execute(): Promise<number> {
    const loading = loadProject({ config: this.config })
    const basics = [
      check('node', async () => process.version),
      check('git', gitVersion),
      check('config', async () => describeConfig(await loading)),
    ]
    const checks = await Promise.all([...basics, ...(await loading.then(projectChecks, () => []))])
    const fault = checks.find(({ isOk }) => !isOk)
    const { colors } = this.screen
    if (this.json) this.screen.write(plainJson({ isOk: !fault, checks }))
    else {
      for (const { name, isOk, detail } of checks)
        this.screen.write(`${isOk ? colors.green('✓') : colors.red('✗')} ${plain(`${name}: ${detail}`)}\n`)
      if (fault) this.screen.say(`Next: ${fault.next ?? 'unison doctor'}`)
    }
    return fault ? 1 : 0
  }
}

const check = (name: string, probe: () => Promise<string>): Promise<Check> =>
  probe().then(
    (detail) => ({ name, isOk: true, detail }),
    (error) => ({ name, isOk: false, detail: messageOf(error), next: isUserError(error) ? error.next : undefined }),
  )

async function gitVersion(): Promise<string> {
  const version = await new Git(process.cwd()).text(['version'])
  const [major = 0, minor = 0] = version.match(/\d+/g)?.map(Number) ?? []
  if (major * 1000 + minor < 2039) throw new UserError(`${version} is too old. Unison needs 2.39 or later.`)
  return version
}

const describeConfig = ({ file, stages }: Project) =>
  file
    ? `${relative(process.cwd(), file)}, with ${count(stages.size, 'stage')}`
    : 'none, so only `unison build review` is available'

function projectChecks(project: Project): Promise<Check>[] {
  const { repository, agents, stages } = project
  const store = new Store(repository)
  const hasReview = [...stages.values()].some(({ kindName }) => kindName === 'review')
  const base = async () =>
    (
      await findReviewBase(repository.git, {
        head: await repository.git.resolve('HEAD'),
        asked: undefined,
        isElsewhere: false,
      })
    ).label
  return [
    ...[...agents.keys()].map((name) => check(`agent ${name}`, () => describeAgent(project, name))),
    ...(hasReview ? [check('review base', base)] : []),
    check('store', () => canLockIn(store.cacheDirectory)),
    check('worktrees', () => canLockIn(store.worktreesDirectory)),
    check('ledger', async () => `${count(new Ledger(store).calls(localDate()).length, 'call')} today`),
  ]
}

async function canLockIn(directory: string): Promise<string> {
  ;(await tryToLock(join(directory, 'doctor.lock')))?.()
  return directory
}

async function describeAgent(project: Project, name: string): Promise<string> {
  const { agent, runtime, executable } = await findInstalled(
    project,
    project.agents.get(name) as Parameters<typeof findInstalled>[1],
  )
  // The user's own program could do anything with --version.
  const version =
    runtime.install && (await promisify(execFile)(executable, ['--version'], { timeout: 20_000 })).stdout.trim()
  return [`${agent.runtime} at ${executable}`, version, runtime.caution?.(inheritedEnvironment())]
    .filter(Boolean)
    .join(', ')
}
