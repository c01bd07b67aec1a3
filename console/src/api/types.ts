// What the server's /api gives and takes. A tuple always travels as JSON text, so that
// JavaScript's numbers cannot damage it.

export type Json = null | boolean | number | string | Json[] | { [name: string]: Json }

/** The keys and indexes that lead to a setting, such as ['bolts', 'route', 'inputs', '0']. */
export type Path = string[]

export interface Session {
  version: string
  /** The file that the command named, which may not exist yet, or else ''. */
  file: string
  /** The topology files that can be opened: that one, or those in the working directory. */
  files: string[]
  /** The files, new ones too, whose unsaved edits are kept. */
  unsaved: string[]
  /** Under `gale run --console`, the topology's name. It can then be neither submitted nor steered. */
  running: string
  /** Where the fleet is, for people to read. */
  store: string
}

/** A file's text has a stand-in for each secret, which the server swaps back. */
export interface File {
  text: string
  /** Names what is on the disk. It is '' if nothing is. */
  revision: string
}

/** Edits that were never saved, and the text that they began from. */
export interface Unsaved {
  base: string
  text: string
}

export interface Problem {
  message: string
  /** Empty if it is about the whole file. */
  path: Path
  line: number
}

export interface Stream {
  name: string
  /** Null allows any. */
  fields: string[] | null
}

/** What is known of a draft, also of one that has problems. */
export interface Check {
  problems: Problem[]
  /** By reference. Each list ends with `error`. A component whose type is unknown is left out. */
  streams: Record<string, Stream[]>
  /** The bolts that nothing feeds or calls. */
  idle?: string[]
}

export interface Renaming {
  /** New values for settings that hold code or name the component. Their paths have the old reference. */
  edits: { path: Path; value: string }[]
  /** Places that may use the old name and were left as they are. */
  missed: { path: Path; why: string }[]
}

export interface Trial {
  /** What the bolt emitted, or for `error` what failed. */
  rows: { stream: string; tuple: string }[]
  logs: { line: number; text: string }[]
  /** The line is in the script, counted from 1, or 0 if it is not known. */
  errors: { line: number; message: string }[]
  /** What would have been written or sent. */
  withheld: { component: string; request: string }[]
}

/** What a submit or a rollback would do. */
export interface Difference {
  changes: string[]
  /** What is stored that it has no place for. If there is any, it needs `force`. */
  orphans: string[]
  /** What a user may not expect of the submit. */
  cautions?: string[]
}

/** One thing that is wrong, as Gale has judged it. One that is about no task has no condition either. */
export interface Finding {
  component?: string
  condition?: string
  severity: 'error' | 'warning'
  text: string
}

/** The first of `count` items. */
export interface Counted {
  count: number
  first?: string[]
}

/** What one task did in a run of the draft. */
export interface TaskRun {
  /** Where a spout's events came from, or why the task was left out. */
  note: string
  leftOut: boolean
  /** A spout that has no events unless it is given samples. */
  unfed: boolean
  streams: Record<string, Counted>
  checks: string[]
  /** Why rows failed a check. */
  rejected: Counted
  failures: Counted
  withheld: Counted
}

export interface Run {
  tasks: Record<string, TaskRun>
  logs: string[]
  /** Why it did not reach its end. */
  error: string
}

export interface Summary {
  name: string
  state: string
  /** Zero under `gale run`. */
  revision: number
  tasks: number
  workers: number
  findings: Finding[]
  /** How many are stored now. */
  deadLetters: number
}

export interface Worker {
  name: string
  state: string
  leader: boolean
  host: string
  labels: Record<string, string>
  tasks: number
  version: string
  since: string
}

/** One NATS server of a cluster. */
export interface Server {
  name: string
  state: string
  /** How many of the fleet's streams it has a copy of, and how many it leads. */
  streams: number
  leads: number
  problem?: string
}

/** A topology that no longer runs, and has left dead letters. */
export interface Stopped {
  name: string
  state: string
  deadLetters: number
}

export interface Link {
  from: string
  stream: string
  to: string
  /** As in a file, or 'after' for a spout that starts at the other's event. */
  grouping: string
  fields: string[]
  durable: boolean
}

export interface Shape {
  ref: string
  title: string
  type: string
  spout: boolean
  /** It cannot have more than one task. */
  single: boolean
  join: boolean
  /** It keeps state, which can be read. */
  state?: boolean
  parallelism: number
  streams: string[]
}

/** One key's state. Each text is JSON, or the start of some. */
export interface StateEntry {
  key: string
  value: string
  /** All of it, as gale state prints it. */
  entry: string
  /** `entry` is only the start. */
  cut: boolean
}

export interface StatePage {
  entries: StateEntry[]
  /** Where the next page begins, or empty on the last. */
  next: string
}

/** Rates are a second, over the last seconds. */
export interface Measures {
  component: string
  workers: string[]
  ackedRate: number
  callRate: number
  streamRates: Record<string, number> | null
  /** From 0 to 1. */
  capacity: number
  latencySeconds: number
  callLatencySeconds?: number
  /** The age of its oldest unfinished tuple. */
  oldestSeconds: number
  /** How long its longest try under way has given nothing. */
  silentSeconds?: number
  oldestCallSeconds?: number
  calls: number
  failedCalls: number
  acked: number
  failed: number
  retried: number
  deadLetters: number
  pending: number
  queued: number
  held: number
  running: number
  lag: number
  /** The messages that a listening spout has accepted and not finished. */
  stored?: number
  backlog?: number
  stateKeys?: number
  timers?: number
  /** In Unix milliseconds. */
  watermark?: number
  /** The waiting tuples that it has stored, so that their source can go on. */
  stragglers?: number
  cacheHits?: number
  cacheMisses?: number
  /** The part of `failed` that ended or hung a worker, or took too much memory. */
  contained?: number
}

export interface Live {
  name: string
  state: string
  revision: number
  /** It is to be paused, whatever its state is now. */
  paused: boolean
  /** The gravest first. */
  findings: Finding[]
  shapes: Shape[]
  links: Link[]
  components: Measures[]
  /** How many are stored now. */
  deadLetters: number
}

export interface Revision {
  revision: number
  time: string
  state: string
  note: string
  reason?: string
}

export interface Letter {
  id: string
  time: string
  component: string
  from: string
  /** Where the message that it derives from is in its source. */
  source?: string
  reason: string
  /** Why it first failed, if this is the failure of a replay. */
  firstReason?: string
  undecoded: boolean
  tuple: string
  /** The tuple is too large for a list, and was cut short. */
  cut: boolean
}

export interface Letters {
  letters: Letter[]
  /** How many match, and how many each component has. */
  total: number
  byComponent: Record<string, number>
  /** The components that can take a replay. While the topology is not running there are none, and the command replays. */
  targets: string[]
  command: string
}

/** All tries of one tuple at one component. */
export interface Step {
  depth: number
  kind: 'receive' | 'process' | 'call' | 'queue' | 'join'
  component: string
  worker: string
  stream: string
  waitNanos: number
  durationNanos: number
  retries: number
  outcome: 'done' | 'dropped' | 'repeat' | 'failed' | 'retry' | 'unavailable' | 'parked' | 'waiting'
  summary: string
}

/** What became of one message. Each step comes before its children. */
export interface Tree {
  trace: string
  time: string
  source: string
  message: string
  steps: Step[]
  complete: boolean
}

export interface TapFilter {
  component: string
  stream: string
  where: string
  /** Traces are of the messages of the spouts that feed the component. */
  show: 'tuples' | 'traces'
}

export interface Tapped {
  tuples: { time: string; stream: string; worker: string; tuple: string }[]
  trees: Tree[]
  skipped: number
  tooLarge: number
  failed: number
  failure: string
  /** On the last line, why the tap cannot go on. */
  ended?: string
}
