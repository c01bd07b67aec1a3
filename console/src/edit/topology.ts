// Reads the tasks and links out of a file's settings, however unfinished it is.

import type { Check, Problem } from '../api/types'
import type { Role } from '../graph/icons'
import type { Setting } from './draft'
import { getIn, isSettings, listOf, type Settings, settingsOf, textOf } from './text/settings'

export type Section = 'spouts' | 'bolts'

/** The port for a task's first event of any kind, which only a spout's `after` can wait for. */
export const ANY = '*'

export interface Task {
  ref: string
  section: Section
  type: string
  title: string
  join: boolean
  settings: Settings
}

export interface Link {
  from: string
  stream: string
  to: string
  /** Its place in the bolt's inputs, or undefined if it is a spout's `after`. */
  index?: number
  grouping: string
  fields: string[]
  durable: boolean
}

export interface Port {
  stream: string
  label: string
  declared: boolean
}

export function tasksOf(root: Settings): Task[] {
  const tasks = (['spouts', 'bolts'] as const).flatMap((section) =>
    Object.entries(settingsOf(root[section])).map(([ref, value]) => {
      const settings = settingsOf(value)
      return { ref, section, type: textOf(settings.type), title: textOf(settings.title), join: Boolean(settings.join), settings }
    }),
  )
  return tasks.filter((task, index) => tasks.findIndex((other) => other.ref === task.ref) === index)
}

/** Reads an input or an `after`. The stream is '' if none is named. */
export function sourceOf(input: Setting | undefined): { from: string; stream: string } {
  const [from = '', stream = ''] = textOf(isSettings(input) ? input.from : input).split('.')
  return { from, stream: textOf(getIn(input, ['stream'])) || stream }
}

export function linksTo({ ref: to, section, settings }: Task): Link[] {
  if (section === 'spouts') {
    const { from, stream } = sourceOf(settings.after)
    return from ? [{ from, stream: stream || ANY, to, grouping: 'after', fields: [], durable: false }] : []
  }
  return listOf(settings.inputs).map((input, index) => {
    const { from, stream } = sourceOf(input)
    const { grouping, fields, durable } = settingsOf(input)
    const keys = listOf(fields).map(textOf)
    return { from, stream: stream || 'default', to, index, grouping: textOf(grouping) || (keys.length > 0 ? 'fields' : 'shuffle'), fields: keys, durable: durable === true }
  })
}

export const parentsOf = (task: Task) => new Set(linksTo(task).map((link) => link.from))

export const streamsOf = (check: Check, ref: string) => (Object.hasOwn(check.streams, ref) ? check.streams[ref] : undefined)

/** Whether its first event can only be on its default stream, so that the two ports are one. */
export const hasOneStream = (check: Check, ref: string) => streamsOf(check, ref)?.map(({ name }) => name).join() === 'default,error'

export function roleOf(task: Task, check: Check): Role {
  if (task.section === 'spouts') return 'spout'
  return streamsOf(check, task.ref)?.every(({ name }) => name === 'error' || name === 'unmatched') ? 'sink' : 'bolt'
}

const events: Record<Section, Map<string, string>> = {
  spouts: new Map(Object.entries({ kafka: 'record', file: 'line', http: 'request', cron: 'time', start: 'start' })),
  bolts: new Map(Object.entries({ kafka: 'record', http: 'response', sql: 'row', window: 'window', dedupe: 'first', throttle: 'allowed', delay: 'due', match: 'pair' })),
}

export function portLabel(task: Task, stream: string): string {
  const spout = task.section === 'spouts'
  if (stream === 'default' && task.type !== 'filter') return `on ${events[task.section].get(task.type) ?? (spout ? 'message' : 'result')}`
  if (stream === ANY) return 'on first event'
  return stream === 'error' || (spout && stream === 'end') ? `on ${stream}` : stream
}

/** Its declared streams, and any other that a link reads, so that a wrong link can be seen and removed. */
export function portsOf(task: Task, check: Check, links: Link[]): Port[] {
  const known = streamsOf(check, task.ref)?.map(({ name }) => name)
  const sink = roleOf(task, check) === 'sink'
  const used = links.filter((link) => link.from === task.ref).map((link) => link.stream)
  const streams = new Set([...(sink ? [ANY] : []), ...(known ?? []), ...used].filter((stream) => stream !== 'error'))
  return [...streams, 'error'].map((stream) => ({
    stream,
    label: sink && stream === ANY ? 'on done' : portLabel(task, stream),
    declared: stream === ANY || (known?.includes(stream) ?? true),
  }))
}

export const problemsAt = (problems: Problem[], ...path: string[]) => problems.filter((problem) => path.every((key, index) => problem.path[index] === key))

/** Why a name cannot be given, or ''. */
export function nameFault(name: string, kind: 'reference' | 'name', taken: string[]): string {
  if (kind === 'reference' && !/^\w{1,64}$/.test(name)) return 'A reference has 1 to 64 letters, digits and _.'
  if (!/^\w[\w-]{0,63}$/.test(name)) return 'A name has 1 to 64 letters, digits, _ and -, and does not start with -.'
  return taken.includes(name) ? `“${name}” is already in use.` : ''
}
