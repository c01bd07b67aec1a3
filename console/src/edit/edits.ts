// What the canvas does to a topology, as functions from settings to settings.

import type { Renaming } from '../api/types'
import type { Setting } from './draft'
import type { TypeInfo } from './form/catalog'
import { type Change, changed, getIn, isSettings, listOf, type Settings, settingsOf, textOf } from './text/settings'
import { ANY, type Link, linksTo, parentsOf, type Section, sourceOf, type Task, tasksOf } from './topology'

/** An output port. */
export interface Source {
  from: string
  stream: string
}

type Kind = Pick<TypeInfo, 'type' | 'starter' | 'fields'>

const find = (root: Settings, ref: string) => tasksOf(root).find((task) => task.ref === ref)

export function freeName(wish: string, taken: string[]): string {
  let name = wish
  for (let n = 2; taken.includes(name); n++) name = `${wish}_${n}`
  return name
}

/** The tasks on a way from one task down to another, if there is one. */
function way(links: Link[], from: string, to: string, seen = new Set<string>()): string[] | undefined {
  if (from === to) return [to]
  if (seen.has(from)) return undefined
  seen.add(from)
  for (const link of links) {
    const rest = link.from === from && way(links, link.to, to, seen)
    if (rest) return [from, ...rest]
  }
  return undefined
}

/** Why that link cannot be made, or ''. */
export function linkFault(tasks: Task[], { from, stream }: Source, to: Task): string {
  const cycle = way(tasks.flatMap(linksTo), to.ref, from)
  if (cycle) return `That link would make a cycle: ${[...cycle, to.ref].join(' → ')}.`
  const links = linksTo(to)
  if (to.section === 'spouts') return links[0] ? `“${to.ref}” already starts after “${links[0].from}”. Delete that link first.` : ''
  if (stream === ANY) return 'This port carries no tuples, so it can only start a spout.'
  return links.some((link) => link.from === from && link.stream === stream) ? `“${to.ref}” already reads that stream of “${from}”.` : ''
}

function withInputs(root: Settings, task: Task, inputs: Setting[], joins = true): Settings {
  const path = ['bolts', task.ref]
  const [before, now] = [parentsOf(task).size, new Set(inputs.map((input) => sourceOf(input).from)).size]
  const changes: Change[] = [{ path: [...path, 'inputs'], value: inputs.length > 0 ? inputs : undefined }]
  if (now < 2) changes.push({ path: [...path, 'join'], value: undefined })
  else if (joins && before < 2 && !task.join) changes.push({ path: [...path, 'join'], value: true })
  return changed(root, changes)
}

/** A second parent makes a join, if the bolt `joins`. Throws if the link cannot be made. */
export function addLink(root: Settings, source: Source, to: string, joins = true): Settings {
  const task = find(root, to)
  if (!task) return root
  const fault = linkFault(tasksOf(root), source, task)
  if (fault) throw new Error(fault)
  const spelt = (implied: string) => (source.stream === implied ? source.from : `${source.from}.${source.stream}`)
  if (task.section === 'spouts') return changed(root, [{ path: ['spouts', to, 'after'], value: spelt(ANY) }])
  return withInputs(root, task, [...listOf(task.settings.inputs), spelt('default')], joins)
}

function dropLinks(root: Settings, task: Task, drop: (link: Link) => boolean): Settings {
  const dropped = linksTo(task).map(drop)
  if (!dropped.includes(true)) return root
  if (task.section === 'spouts') return changed(root, [{ path: ['spouts', task.ref, 'after'], value: undefined }])
  return withInputs(root, task, listOf(task.settings.inputs).filter((_, index) => !dropped[index]))
}

export function removeLink(root: Settings, { to, index }: Link): Settings {
  const task = find(root, to)
  return task ? dropLinks(root, task, (link) => link.index === index) : root
}

/** Sets how a link delivers. What it says besides stays. */
export function changeLink(root: Settings, link: Link, how: Partial<Pick<Link, 'grouping' | 'fields' | 'durable'>>): Settings {
  const inputs = listOf(getIn(root, ['bolts', link.to, 'inputs']))
  const old = inputs[link.index ?? -1]
  if (link.index === undefined || old === undefined) return root
  const { from, stream } = sourceOf(old)
  const { grouping, fields, durable } = { ...link, ...how }
  const keyed = grouping === 'fields' || grouping === 'partial_key'
  const wanted: Record<string, Setting | undefined> = isSettings(old) ? { ...old } : { from, stream: stream || undefined }
  if (how.grouping !== undefined || how.fields) {
    wanted.grouping = grouping === 'shuffle' ? undefined : grouping
    wanted.fields = keyed && fields.length > 0 ? fields : undefined
  }
  if (how.durable !== undefined) Object.assign(wanted, durable ? { durable } : { durable: undefined, max_backlog: undefined })
  const input = Object.fromEntries(Object.entries(wanted).filter((entry): entry is [string, Setting] => entry[1] !== undefined))
  const plain = Object.keys(input).every((key) => key === 'from' || key === 'stream')
  return changed(root, [{ path: ['bolts', link.to, 'inputs'], value: inputs.with(link.index, plain ? [from, stream].filter(Boolean).join('.') : input) }])
}

export function removeTask(root: Settings, ref: string): Settings {
  const unlinked = tasksOf(root).reduce((now, task) => dropLinks(now, task, (link) => link.from === ref), root)
  return changed(unlinked, [{ path: [find(root, ref)?.section ?? 'bolts', ref], value: undefined }])
}

export const integrationsOf = (root: Settings) => Object.entries(settingsOf(root.integrations)).map(([name, value]) => ({ name, type: textOf(getIn(value, ['type'])) }))

/** Its address and whatever else it requires come from variables named after it, so that no secret starts out in the file. */
export function addIntegration(root: Settings, name: string, { type, starter, fields }: Kind): Settings {
  const variables = fields
    .filter((field) => (field.required || field.name === 'url') && (field.item ?? field).variables)
    .map((field) => {
      const variable = `\${${`${name}_${field.name}`.toUpperCase().replace(/\W/g, '_')}${field.preset && `:-${field.preset}`}}`
      return [field.name, field.kind === 'list' ? [variable] : variable] as [string, Setting]
    })
  return changed(root, [{ path: ['integrations', name], value: { type, ...Object.fromEntries(variables), ...starter } }])
}

/** It gets the first integration of the kind that it needs, or a new one. */
export function addTask(root: Settings, section: Section, ref: string, { type, starter }: Kind, needs?: Kind): Settings {
  if (!needs) return changed(root, [{ path: [section, ref], value: { type, ...starter } }])
  const all = integrationsOf(root)
  const existing = all.find((one) => one.type === needs.type)?.name
  const integration = existing ?? freeName(needs.type, all.map((one) => one.name))
  return changed(existing ? root : addIntegration(root, integration, needs), [{ path: [section, ref], value: { type, integration, ...starter } }])
}

/** Points the links, and the code that the server has rewritten, at a reference that was just changed. */
export function followRename(root: Settings, from: string, to: string, edits: Renaming['edits']): Settings {
  const follow = (input: Setting): Setting => {
    if (sourceOf(input).from !== from) return input
    return isSettings(input) ? { ...input, from: follow(input.from ?? null) } : to + textOf(input).slice(from.length)
  }
  const coded = changed(root, edits.map(({ path, value }) => ({ path: path[0] !== 'integrations' && path[1] === from ? path.with(1, to) : path, value })))
  const links = tasksOf(coded).map(({ ref, section, settings }) => {
    const key = section === 'spouts' ? 'after' : 'inputs'
    const old = settings[key]
    return { path: [section, ref, key], value: Array.isArray(old) ? old.map(follow) : old === undefined ? old : follow(old) }
  })
  return changed(coded, links)
}

export const usersOf = (root: Settings, integration: string) => tasksOf(root).filter((task) => textOf(task.settings.integration) === integration)

/** The tasks whose script has that name in quotes, or is in a file and so may have. */
export const mentioning = (root: Settings, name: string) =>
  tasksOf(root).filter(({ settings }) => settings.script_file ?? textOf(settings.script).split(/["'`]/).includes(name)).map((task) => task.ref)

/** Has the tasks that use one integration use another, or none. */
export function switchIntegration(root: Settings, from: string, to: string | undefined): Settings {
  return changed(root, usersOf(root, from).map(({ section, ref }) => ({ path: [section, ref, 'integration'], value: to })))
}
