import { Cli, type CommandClass } from 'clipanion'
import { NO_USAGE } from '../agents/usage.js'
import { inheritedEnvironment } from '../process/environment.js'
import { REAP_FLAG } from '../process/exit.js'
import { Redactor } from '../process/redactor.js'
import { plainJson } from '../report/plain.js'
import { screenOn } from '../report/screen.js'
import { codeOf, isDiskFull, isUserError, messageOf, UserError } from '../support/errors.js'
import { suggest } from '../support/suggest.js'
import { shellWord } from '../support/words.js'
import type { Context } from './base.js'

// Only the command that is asked for is loaded.
const COMMANDS: Record<string, () => Promise<CommandClass<Context>>> = {
  build: async () => (await import('./build.js')).BuildCommand,
  init: async () => (await import('./init.js')).InitCommand,
  why: async () => (await import('./why.js')).WhyCommand,
  diff: async () => (await import('./diff.js')).DiffCommand,
  apply: async () => (await import('./apply.js')).ApplyCommand,
  approve: async () => (await import('./approve.js')).ApproveCommand,
  dismiss: async () => (await import('./dismiss.js')).DismissCommand,
  graph: async () => (await import('./graph.js')).GraphCommand,
  runs: async () => (await import('./runs.js')).RunsCommand,
  logs: async () => (await import('./logs.js')).LogsCommand,
  cache: async () => (await import('./cache.js')).CacheCommand,
  doctor: async () => (await import('./doctor.js')).DoctorCommand,
}

async function main(argv: string[]): Promise<number> {
  const [name = '--help', ...rest] = argv
  if (name === REAP_FLAG) return (await import('../process/watchdog.js')).reap(rest).then(() => 0)
  if (['--version', '-v'].includes(name)) return print(`${UNISON_VERSION}\n`)
  if (['--help', '-h', 'help'].includes(name))
    return rest[0] && name === 'help' ? main([rest[0], '--help']) : print(await overview())
  const load = Object.hasOwn(COMMANDS, name) ? COMMANDS[name] : undefined
  if (!load) return runPluginCommand(name, rest)
  // A config or a plugin that logs must not break the document on stdout.
  if (rest.some((word) => /^--(json|report|format)\b/.test(word)))
    globalThis.console = new console.Console(process.stderr)
  const dashes = argv.includes('--') ? argv.indexOf('--') : argv.length
  const cli = new Cli<Context>({ binaryName: 'unison', enableColors: screenOn(process.stdout).colors.isColorSupported })
  cli.register(await load())
  const context = { ...Cli.defaultContext, words: argv.slice(0, dashes), extraWords: argv.slice(dashes + 1) }
  const command = parse(cli, context)
  return command.help ? print(cli.usage(command, { detailed: true })) : command.validateAndExecute()
}

function parse(cli: Cli<Context>, context: Context) {
  try {
    const asksForHelp = context.words.some((word) => word === '--help' || word === '-h')
    const command = cli.process(
      asksForHelp ? [...context.words.slice(0, 1), '--help'] : context.words.flatMap(detached),
      context,
    )
    return Object.assign(command, { context, cli: { usage: cli.usage.bind(cli) } })
  } catch (error) {
    throw new UserError(usageProblem(cli, context.words, messageOf(error)), `unison ${context.words[0]} --help`)
  }
}

/** As Make takes it: `-j4`. */
const detached = (word: string) => /^(-j)(\d+)$/.exec(word)?.slice(1) ?? word

/** The parser's own words speak of commands that it could not find, where the user mistyped an option. */
function usageProblem(cli: Cli<Context>, words: string[], message: string): string {
  const [command] = cli.definitions()
  const known = command?.options.flatMap(({ definition }) => definition.split(' ')[0]?.split(',') ?? []) ?? []
  const isUnknown = (word: string) =>
    word.startsWith('--') ? !known.includes(word) : /^-[a-z]/i.test(word) && !known.includes(word.slice(0, 2))
  const unknown = words.map((word) => word.split('=')[0] as string).find(isUnknown)
  if (unknown) return `There is no option ${unknown}. ${suggest(unknown, known)}`
  const last = words.at(-1) as string
  if (command?.options.some(({ definition }) => definition.includes(' ') && definition.split(/[ ,]/).includes(last)))
    return `${last} needs a value.`
  const problem = /^Command not found/.test(message) ? 'An option lacks its value.' : message.split('\n')[0]
  return `${problem}\nUsage: ${command?.usage}`
}

async function overview(): Promise<string> {
  const lines = await Promise.all(
    Object.entries(COMMANDS).map(async ([name, load]) => `  ${name.padEnd(9)}${(await load()).usage?.description}`),
  )
  return `Unison: Make for work done by commands and coding agents.\n\n${lines.join('\n')}\n\nFor a command's options: unison COMMAND --help\n`
}

async function runPluginCommand(name: string, args: string[]): Promise<number> {
  const { loadProject } = await import('../graph/project.js')
  const project = name.startsWith('-')
    ? undefined
    : await loadProject({}).catch((error) => (error.problems ? Promise.reject(error) : undefined))
  const commands = new Map(project?.plugins.all.flatMap((plugin) => Object.entries(plugin.commands ?? {})))
  const command = commands.get(name)
  if (project && command)
    return (await command.run(args, { root: project.repository.root, directory: project.unit.directory })) ?? 0
  if (project?.stages.has(name)) throw new UserError(`"${name}" is a stage, not a command.`, `unison build ${name}`)
  throw new UserError(
    `There is no command "${name}". ${suggest(name, [...Object.keys(COMMANDS), ...commands.keys()])}`,
    'unison --help',
  )
}

function print(text: string): number {
  process.stdout.write(text)
  return 0
}

function reportError(error: unknown, argv: string[]): number {
  const redactor = new Redactor()
  redactor.learn(inheritedEnvironment())
  const isExpected = isUserError(error) || /^E[A-Z]+$/.test(codeOf(error) ?? '')
  const details = isExpected || !(error instanceof Error) ? messageOf(error) : `${error.stack}`
  const message = redactor.text(
    isDiskFull(error) ? `The disk is full. Free some space: nothing was lost.\n${details}` : details,
  )
  const next = redactor.text((isUserError(error) && error.next) || ['unison', ...argv.map(shellWord)].join(' '))
  screenOn(process.stderr).say(message, `Next: ${next}`)
  // Whoever asked for JSON gets one document, whatever happened.
  if (argv.includes('--json'))
    print(
      plainJson({
        run: null,
        status: 'failed',
        halt: null,
        calls: 0,
        usage: NO_USAGE,
        stages: {},
        error: message,
        next,
      }),
    )
  return isDiskFull(error) ? 2 : 1
}

// A reader that goes away, as `head` does, must not take the run and its processes with it.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {})

// Until main has returned, an event loop that runs dry must not look like success.
process.exitCode = 1
const argv = process.argv.slice(2)
void main(argv)
  .catch((error) => reportError(error, argv))
  .then((code) => {
    process.exitCode = code
    // A config or a plugin may have left a timer or a socket open. Exit once all output has been taken.
    process.stdout.write('', () => process.stderr.write('', () => process.exit(code)))
  })
