import { finalStages } from '../graph/compiler.js'
import type { Builder } from './builder.js'
import { Call } from './call.js'
import { Command } from './command.js'
import { bindGates, checkGates } from './gates.js'
import type { Job } from './job.js'
import type { StageContext } from './kind.js'
import { causesOf, failed, gravestFirst, hasPassed, StageEnded } from './outcome.js'
import { gateScope } from './scope.js'
import type { Bound, Tree } from './tree.js'

/** What a kind's function is given. Caching, limits, retries and redaction all live behind it. */
export function createContext(builder: Builder, job: Job, gates: Bound[]): StageContext {
  const { session, name, judging, tally } = job
  const tree = (): Tree => {
    if (!job.tree) throw new Error(`${name} runs in the checkout, so it has no tree`)
    return job.tree
  }
  return {
    name,
    judging,
    get tree() {
      return tree()
    },
    git: session.trees.tools(),
    exec: (request) => new Command(job, request).run(),
    agent: (request) => new Call(job, tree(), request).answer(),
    recall: (request) => new Call(job, tree(), request).recall(),
    build: (names, onTree, how) => checkGates(builder, names ? namedGates(builder, job, names) : gates, onTree, how),
    expand: (stages) => expand(builder, job, tree(), stages),
    question: (question) => session.questions.ask(job, tree(), question),
    emit: (message) => session.emit({ type: 'progress', stage: name, message }),
    findings(reported) {
      const entered = reported.map((finding) => session.findings.enter(finding))
      tally.findings.push(...entered)
      return entered
    },
  }
}

function namedGates(builder: Builder, { stage, scope }: Job, names: string[]): Bound[] {
  const fullNames = names.map((name) => stage.unit.stages.get(name) ?? name)
  const misfit = fullNames.find((name) => !builder.stages.get(name)?.traits.followsTree)
  if (misfit) throw failed(`"${misfit}" is not a stage that can be built on a tree.`)
  return bindGates(builder, fullNames, gateScope(scope))
}

async function expand(builder: Builder, job: Job, tree: Tree, raw: Parameters<StageContext['expand']>[0]) {
  const { session, stage, name, scope } = job
  const added = await session.project.extend(stage, name, raw)
  const final = new Set(finalStages(added))
  const targets = added.filter((each) => final.has(each.name))
  const { results, placement } = await builder.targets({ name, stage, resolver: stage.resolve }, targets, scope)
  const [cause] = gravestFirst(causesOf(results))
  if (cause) throw new StageEnded({ ...cause.outcome, message: `${cause.name}: ${cause.outcome.message}`, outputs: {} })
  const prefix = `${name}/`
  const built = builder.results.filter((result) => result.name.startsWith(prefix) && hasPassed(result))
  return {
    tree: placement.tree ?? tree,
    outputs: Object.fromEntries(built.map((result) => [result.name.slice(prefix.length), result.outputs])),
  }
}
