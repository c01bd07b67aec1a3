// What the canvas shows of a topology, as plain data that changes only when the picture does.

import type { Check } from '../../api/types'
import type { Role } from '../../graph/icons'
import { type Catalog, takesJoin } from '../form/catalog'
import type { Settings } from '../text/settings'
import { ANY, hasOneStream, type Link, linksTo, parentsOf, type Port, portsOf, problemsAt, roleOf, tasksOf } from '../topology'

/** No reference can be this. */
export const START = '(start)'

export type Card = {
  ref: string
  type: string
  title: string
  role: Role
  ports: Port[]
  /** Undefined where there is no such choice, as with one parent. */
  meeting?: 'join' | 'merge'
  /** A bolt that reads nothing. */
  called: boolean
  /** Nothing in the topology calls it either. */
  idle: boolean
  problems: string[]
}

/** `keyed` says that the bolt which it leads to routes by a key of its own, in the place of a shuffle. */
export type Line = Link & { id: string; bad: boolean; keyed: boolean }

export interface Drawing {
  cards: Card[]
  lines: Line[]
}

export const START_SIZE = { width: 92, height: 36 }

/** As graph.css and edit.css make it. */
export const sizeOf = (card: Card) => ({ width: 200, height: 61 + 22 * card.ports.length + (card.meeting ? 35 : 0) })

/** How far below a card's top its input is, and an output port. */
export const INPUT_Y = 26
export const portY = (card: Card, stream: string) => sizeOf(card).height - 16 - 22 * (card.ports.length - 1 - card.ports.findIndex((port) => port.stream === stream))

/** The words on a link. */
export function labelOf({ grouping, fields, keyed }: Line): string {
  if (grouping === 'shuffle' && keyed) return 'by key'
  return grouping === 'fields' && fields.length > 0 ? `by ${fields.join(', ')}` : grouping
}

export function draw(root: Settings, check: Check, catalog: Catalog): Drawing {
  const tasks = tasksOf(root)
  const refs = new Set(tasks.map((task) => task.ref))
  const links = tasks
    .flatMap(linksTo)
    .filter((link) => refs.has(link.from))
    .map((link) => (link.stream === ANY && hasOneStream(check, link.from) ? { ...link, stream: 'default' } : link))
  const cards = tasks.map((task): Card => {
    const parents = parentsOf(task).size
    return {
      ref: task.ref,
      type: task.type,
      title: task.title,
      role: roleOf(task, check),
      ports: portsOf(task, check, links),
      meeting: task.section === 'spouts' || ((parents < 2 || !takesJoin(catalog, task.type)) && !task.join) ? undefined : task.join ? 'join' : 'merge',
      called: task.section === 'bolts' && parents === 0,
      idle: parents === 0 && (check.idle?.includes(task.ref) ?? false),
      problems: problemsAt(check.problems, task.section, task.ref).map((problem) => problem.message),
    }
  })
  const starts = tasks
    .filter((task) => task.section === 'spouts' && linksTo(task).length === 0)
    .map((task): Link => ({ from: START, stream: ANY, to: task.ref, grouping: '', fields: [], durable: false }))
  const keyed = new Set(tasks.filter((task) => catalog.bolts.some(({ type, stateful }) => stateful && type === task.type)).map(({ ref }) => ref))
  const lines = [...starts, ...links].map((link) => {
    const path = link.index === undefined ? ['spouts', link.to, 'after'] : ['bolts', link.to, 'inputs', String(link.index)]
    return { ...link, id: [link.from, link.stream, link.to, link.index].join(' '), bad: problemsAt(check.problems, ...path).length > 0, keyed: keyed.has(link.to) }
  })
  return { cards, lines }
}
