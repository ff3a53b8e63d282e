// The one definition of the config. `npm run schema` turns it into the JSON Schema, which the build compiles
// into the validators.

/** A length of time with its unit, such as `90s`, `30m` or `2h`. */
export type Duration = string

/** Globs relative to the config file. A folder stands for all it holds; `!` excludes. */
export type Globs = string[]

export type Severity = 'critical' | 'high' | 'medium' | 'low'

/**
 * @asType integer
 * @minimum 1
 */
export type Count = number

/** @minimum 0 */
export type Amount = number

/** @minLength 1 */
export type Text = string

/** @minItems 1 */
export type Argv = string[]

export type Readiness = Count | { command: Text } | { output: Text }

export interface CommonStage<Stage extends string = string, Agent extends string = string> {
  /** Stages that must pass first. */
  needs?: Stage[]
  /** Local names for values: `{{name}}` in a prompt, a param of a child pipeline, `$UNISON_NAME_FILE` for a command. */
  with?: Record<string, string | number | boolean>
  /** The longest that one command or agent call of this stage may take. */
  timeout?: Duration
  description?: string
  /** Stages that share this name never overlap. */
  lock?: Text
  /** One instance per item: a ref to a list, or globs. */
  each?: Text | Globs
  /** The agent that resolves conflicts between the changes merged here. */
  resolve?: Agent
}

export interface RunStage<Stage extends string = string, Agent extends string = string>
  extends CommonStage<Stage, Agent> {
  /** A shell line, or a program and its arguments. */
  run: Text | Argv
  /** The files that the command reads. By default, every file that git does not ignore. */
  inputs?: Globs
  /** Wildcards in `inputs` pass over the files that git ignores, and over declared outputs. */
  skipIgnored?: boolean
  /** The files that the command writes: a list (named `files`), or named lists. */
  outputs?: Globs | Record<string, Globs | Text>
  /** A pattern in `outputs` may match nothing. */
  optionalOutputs?: boolean
  cwd?: string
  /** Folders to put before `PATH`, such as `node_modules/.bin`. */
  path?: Text[]
  /** The command keeps running. It is started for the commands that need it, and stopped after them. */
  service?: boolean
  /** When a service is ready: a port that it listens on, a command that succeeds, or text that it prints. */
  ready?: Readiness
  /** Variables that are part of the key: their names, or a map that sets them. */
  env?: string[] | Record<string, string | number | boolean>
  /** Variables that the command sees, but that are not part of the key. `*` is a wildcard. */
  passEnv?: string[]
  /** Commands whose output is part of the key, such as `node --version`. */
  tools?: Text[]
  /** On by default when `inputs` or `outputs` is given. `local` keeps results to one checkout. */
  cache?: boolean | 'local'
  /** Off, the stages that need this one run again whenever its key changes, even if its outputs come out the same. */
  cutoff?: boolean
  /** When the command fails, let an agent propose a reviewed fix. */
  heal?: Agent | { agent: Agent; review?: Agent; rounds?: Count }
}

export interface AgentStage<Stage extends string = string, Agent extends string = string>
  extends CommonStage<Stage, Agent> {
  prompt?: string
  /** A file that holds the prompt. */
  promptFile?: Text
  /** Your promise that only these files matter to the agent. By default, the whole tree. */
  inputs?: Globs
}

export interface AskStage<Stage extends string = string, Agent extends string = string>
  extends AgentStage<Stage, Agent> {
  /** The agent to ask. It can read, but not write. */
  ask: Agent
  /** A JSON Schema that the answer must satisfy. */
  schema?: Record<string, unknown>
  /** Also save the answer to this file, as a change. */
  file?: Text
}

export interface ReviewStage<Stage extends string = string, Agent extends string = string>
  extends AgentStage<Stage, Agent> {
  /** The agent or agents that judge the diff. */
  review: Agent | [Agent, ...Agent[]]
  /** The lowest severity that rejects. By default, `high`. */
  blockOn?: Severity
  /** How many reviewers must pass. Either way, all must answer. By default, `all`. */
  quorum?: 'all' | 'majority'
}

export interface DevelopStage<Stage extends string = string, Agent extends string = string>
  extends AgentStage<Stage, Agent> {
  /** The agent that edits a worktree. */
  develop: Agent
  /** The gates that the change must pass. */
  until?: Stage[]
  /** The most rounds of editing. By default, 5. */
  rounds?: Count
  /** Files that the agent must not touch. */
  protect?: Globs
  /** The only files that the agent may touch. */
  only?: Globs
  /** Accept a first round that changes nothing, if the gates pass. */
  allowEmpty?: boolean
  /** Build the gates before the first round, and call no agent if they pass. Always so without a prompt. */
  checkFirst?: boolean
}

export interface PipelineStage<Stage extends string = string, Agent extends string = string>
  extends CommonStage<Stage, Agent> {
  /** Another config, as one stage. `with` fills its params. */
  pipeline: Text
}

export interface ApproveStage<Stage extends string = string, Agent extends string = string>
  extends CommonStage<Stage, Agent> {
  /** The question to put to a person. */
  approve: Text
  /** Text that the person may change. It becomes the stage's `text`. */
  edit?: string
}

export interface GroupStage<Stage extends string = string, Agent extends string = string>
  extends CommonStage<Stage, Agent> {
  needs: Stage[]
}

/** Files under a name. It is never built: a cached command that needs it has these files in its key. */
export interface FileSetStage<Stage extends string = string> {
  inputs: Globs
  /** Wildcards in `inputs` pass over the files that git ignores, and over declared outputs. */
  skipIgnored?: boolean
  /** Other file sets that are part of this one. */
  needs?: Stage[]
  description?: string
}

export type McpServer =
  { command: Text; args?: string[]; env?: Record<string, string> } | { url: Text; headers?: Record<string, string> }

export interface AgentConfig<Agent extends string = string> {
  /** `claude`, `codex`, `command`, one from a plugin, or `auto` for the first CLI installed. */
  runtime: Text
  /** Passed to the CLI as it is. */
  model?: Text
  effort?: Text
  /** A file that holds a system prompt. */
  system?: Text
  /** Commands that the agent may run as a developer, beside those of its gates. */
  allow?: Text[]
  mcp?: Record<string, McpServer>
  /** `bypass` turns the CLI's own permission checks off for a developer. */
  permissions?: 'default' | 'bypass'
  /** For `runtime: 'command'`: the program and its arguments. */
  command?: Argv
  /** US dollars per million tokens, for runtimes that report no cost. */
  price?: { input: Amount; output: Amount; cachedInput?: Amount }
  /** The agent that takes over near a limit, or when this one's provider is down. */
  fallback?: Agent
}

export interface ParamConfig {
  description?: string
  /** Without a default, the param is required by the stages that use it. */
  default?: string | number | boolean
}

export interface WorktreeConfig {
  /** A shell line that makes a worktree usable, such as `npm ci`. */
  setup?: Text
  /** A shell line that undoes `setup`. */
  teardown?: Text
  /** `setup` runs again when these files differ. By default, manifests and lockfiles. */
  inputs?: Globs
  /** Ignored files to copy from the checkout, such as `.env`. */
  copy?: Globs
}

export interface LimitsConfig {
  /**
   * Agent calls in one run. By default, 200.
   * @asType integer
   * @minimum 0
   */
  calls?: number
  /** Agent calls at once. By default, 4. */
  agents?: Count
  /** The longest that a run may take. */
  time?: Duration
  tokens?: Amount
  usd?: Amount
  /** Limits for all runs in this repository on one local date. */
  daily?: { calls?: Amount; tokens?: Amount; usd?: Amount }
  /** The longest that one agent call may take. By default, 30 minutes. */
  timeout?: Duration
  /** The longest that an agent may show no progress. By default, 15 minutes for CLIs that stream events. */
  idle?: Duration
  /** How long a CLI may stay alive after its answer. By default, 5 seconds. */
  afterResult?: Duration
  /**
   * Further tries after a rate limit or a server error. By default, 3.
   * @asType integer
   * @minimum 0
   */
  retries?: number
  /** The wait before the first retry; it doubles each time. By default, 2 seconds. */
  backoff?: Duration
  /**
   * The size cap of the cache, such as `500MB`. By default, 10 GB.
   * @pattern ^\d+(\.\d+)? ?[kKMGT]?B$
   */
  cache?: string
}

export interface RiskConfig {
  /** Any write to these paths halts the run. Globs may start with `/` or `~/`. */
  critical?: Globs
  /** Commands that halt the run, beside `sudo`, such as `git push`. */
  commands?: Text[]
  /** Operations on files outside the worktree that halt the run. By default, none. */
  outside?: ('read' | 'write')[]
}

export interface Settings<Agent extends string = string> {
  $schema?: string
  /** Values given with `-p name=value`, or by a parent pipeline's `with`. */
  params?: Record<string, ParamConfig>
  worktree?: WorktreeConfig
  limits?: LimitsConfig
  risk?: RiskConfig
  /** Paths outside the repository that are restored if an agent changes them. */
  snapshots?: { paths: Text[] }
  /** What this config gives to a parent that uses it as a pipeline. */
  outputs?: Record<string, string>
  /** The agent that resolves conflicts between the targets of one run. */
  resolve?: Agent
}

/** A config file as data, for the schema. Each stage is checked against the schema of its kind. */
export interface ConfigFile extends Settings {
  agents?: Record<string, AgentConfig>
  stages: Record<string, Record<string, unknown>>
  /** The targets of a bare `unison build`. */
  default?: string[]
  /** Plugins, or the modules that export them. */
  plugins?: (Text | Record<string, unknown>)[]
}

/** The built-in kinds, for the schema. */
export interface BuiltinStages {
  run: RunStage
  ask: AskStage
  review: ReviewStage
  develop: DevelopStage
  pipeline: PipelineStage
  approve: ApproveStage
  group: GroupStage
  files: FileSetStage
}
