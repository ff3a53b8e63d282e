// What a kind of stage is, and what it may ask of the engine. The built-in kinds use nothing else.
import type { Access } from '../agents/runtime.js'
import type { Readiness } from '../config/types.js'
import type { FileChange } from '../git/objects.js'
import type { Finding, ReportedFinding } from './findings.js'
import type { Outcome, Outputs } from './outcome.js'
import type { Tree } from './tree.js'

/**
 * How the engine prepares the strings under a key. `text`: refs are filled in. `globs` and `path`: the same, and made
 * relative to the repository's root. `command`: a shell line is left alone, a list is filled in. `agent` and `gates`:
 * names, checked at load.
 */
export type FieldRole = 'text' | 'globs' | 'path' | 'command' | 'agent' | 'gates'

// biome-ignore lint/suspicious/noExplicitAny: a table of kinds holds many definitions, each checked by its schema
export interface StageKind<Definition = any> {
  /** The JSON Schema of the kind's own keys. The keys that every stage takes are added to it. */
  schema?: { properties: Record<string, unknown>; required?: string[] }
  fields: Record<string, FieldRole>
  /** It is built on the tree of whichever stage needs it, so it can be a gate. Other kinds are built once per run. */
  isGate?: boolean
  /** It only runs commands, so it needs no snapshot, and runs in the checkout when no change is upstream. */
  usesCheckout?: boolean
  // The next five get the definition at load, when a string that holds a ref is still an object.
  outputs(definition: Definition): string[]
  yieldsChange?(definition: Definition): boolean
  /** Problems by key. */
  check?(definition: Definition): Record<string, string | undefined> | Promise<Record<string, string | undefined>>
  /** The problem with a ref that reaches into an output, as `json.a.b` does. */
  checkPath?(definition: Definition, output: string, path: string[]): string | undefined
  /** For a dry run. `gateCalls` is the most that one check of its gates can make. */
  mostCalls?(definition: Definition, gateCalls: number): number
  run(definition: Definition, context: StageContext): Promise<Outcome>
}

/** Its methods throw when the stage cannot go on, as at a spent limit. Let that pass through. */
export interface StageContext {
  /** With its item, if it has one. */
  name: string
  /** The tree that the stage is built on. A kind with `usesCheckout` has none when it runs in the checkout. */
  readonly tree: Tree
  /** Set when the stage is a gate of a loop. */
  judging: Judging | undefined
  git: TreeTools
  /** Runs a command, or takes its result from the cache. A command that fails ends the stage. */
  exec(request: CommandRequest): Promise<Outputs>
  /** Calls an agent, or takes its answer from the cache. */
  agent(request: AgentRequest): Promise<Answer>
  /** The cached answer, if there is one. It never calls. */
  recall(request: AgentRequest): Promise<Answer | undefined>
  /** Builds gates on a tree: the named stages, or by default this stage's own gates. */
  build(stages: string[] | undefined, tree: Tree, judging?: Judging): Promise<GateReport>
  /** Adds stages below this one and builds them. If one does not pass, this stage ends. */
  expand(stages: Record<string, Record<string, unknown>>): Promise<{ tree: Tree; outputs: Record<string, Outputs> }>
  /** Asks a person. With nobody there, the stage halts until `unison approve` has the answer. */
  question(question: Question): Promise<Decision>
  /** Numbers findings, applies dismissals, and puts them in the run's reports. */
  findings(findings: ReportedFinding[]): Finding[]
  /** Tells the user how the stage is getting on. */
  emit(message: string): void
}

export interface CommandRequest {
  command: string | string[]
  cwd?: string | undefined
  inputs?: string[] | undefined
  outputs?: Record<string, string[]> | undefined
  env?: string[] | Record<string, string | number | boolean> | undefined
  passEnv?: string[] | undefined
  tools?: string[] | undefined
  cache?: boolean | 'local' | undefined
  cutoff?: boolean | undefined
  skipIgnored?: boolean | undefined
  optionalOutputs?: boolean | undefined
  path?: string[] | undefined
  service?: boolean | undefined
  ready?: Readiness | undefined
}

export interface AgentRequest {
  agent: string
  /** By default, `read`. */
  access?: Access
  /** Tells this call from the stage's others, as `round 2` does. */
  label?: string
  /** Standing instructions, put first. Not part of the key, so that rewording them costs users nothing. */
  briefing?: string
  /** The keyed parts of the prompt, in order. `unison why` names the one that changed. */
  prompt: Record<string, string>
  /** Put last, and not part of the key. It is asked for only if the call is made. */
  context?(): Promise<string>
  schema?: Record<string, unknown> | undefined
  /** More values for the key. */
  key?: Record<string, unknown>
  /** What a writer finds in its worktree, if that is not the stage's tree. Not part of the key. */
  startFrom?: Tree
  /** Stored with the answer. */
  note?: unknown
  /** False keeps a well-formed answer out of the cache. */
  isFinal?(json: unknown): boolean
}

export interface Answer {
  /** Differs for every call that was made. */
  id: string
  text: string
  json: unknown
  note: unknown
  /** Tool calls that the CLI refused. */
  denials: string[]
  /** What differs from the stage's tree. Empty for a reader. */
  files: FileChange[]
  /** The paths that this call itself changed. */
  touched: string[]
  /** The stage's tree with `files` in it. */
  tree(): Promise<Tree>
}

export interface Judging {
  /** With a base, reviews judge only what differs from it, and are told the task. */
  base?: Tree | undefined
  task?: string | undefined
  /** What reviewers said of earlier candidates. */
  earlier?(): Promise<string>
}

export interface GateFailure {
  stage: string
  message: string
  feedback: string
  signature: string
  isReview: boolean
}

export interface GateReport {
  /** The tree that was judged: the given one, with any files that gates regenerated. */
  tree: Tree
  failures: GateFailure[]
}

export interface Question {
  text: string
  /** Text that the person may change. */
  edit?: string | undefined
}

export interface Decision {
  isApproved: boolean
  text: string
}

export interface Diff {
  files: FileChange[]
  /** One patch for each file or rename. */
  patches: string[]
  /** Config, prompt and dismissal files that changed. They are in neither list. */
  leftOut: string[]
}

export interface TreeTools {
  /** The tree where the branch under review began. */
  branchBase(): Promise<{ id: string; label: string }>
  diff(from: string, to: string): Promise<Diff>
  changedPaths(from: string, to: string): Promise<string[]>
  read(tree: Tree, paths: string[]): Promise<(string | undefined)[]>
  write(tree: Tree, files: Record<string, string>): Promise<Tree>
  /** True for config, prompt and dismissal files. */
  isOwnFile(path: string): boolean
  matches(globs: string[], path: string): boolean
  /** The folder that agents start in, from the repository's root. */
  agentFolder: string
}
