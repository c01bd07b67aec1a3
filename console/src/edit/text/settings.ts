// Settings as plain values. Nothing here changes its arguments.

import type { Path } from '../../api/types'
import { Numeral, type Setting } from '../draft'

export type Settings = Record<string, Setting>

export interface Change {
  path: Path
  value: Setting | undefined
}

export const isSettings = (value: Setting | undefined): value is Settings =>
  typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof Numeral)

export const settingsOf = (value: Setting | undefined): Settings => (isSettings(value) ? value : {})

/** A lone value counts as a list of one. */
export const listOf = (value: Setting | undefined): Setting[] => (Array.isArray(value) ? value : value === undefined || value === null ? [] : [value])

export function textOf(value: Setting | undefined): string {
  if (value instanceof Numeral) return value.text
  return value === undefined || typeof value === 'object' ? '' : String(value)
}

export function getIn(root: Setting | undefined, path: Path): Setting | undefined {
  return path.reduce((value, key) => (Array.isArray(value) ? value[Number(key)] : isSettings(value) && Object.hasOwn(value, key) ? value[key] : undefined), root)
}

/** The order of a map's keys does not count. */
export function same(a: Setting | undefined, b: Setting | undefined): boolean {
  if (Array.isArray(a) && Array.isArray(b)) return a.length === b.length && a.every((item, index) => same(item, b[index]))
  if (isSettings(a) && isSettings(b)) return Object.keys(a).length === Object.keys(b).length && Object.entries(a).every(([key, value]) => same(value, getIn(b, [key])))
  const numeric = (value: Setting | undefined) => value instanceof Numeral || typeof value === 'number'
  return numeric(a) && numeric(b) ? textOf(a) === textOf(b) : a === b
}

/** Where a new key goes: of the file, and of a task. Any other goes last. */
const usualOrder: Record<number, string[]> = {
  0: ['name', 'integrations', 'spouts', 'bolts'],
  2: ['type', 'title', 'integration', 'parallelism', 'after', 'inputs', 'join'],
}

function put(old: Setting | undefined, path: Path, value: Setting | undefined, depth: number): Setting | undefined {
  const key = path[depth]
  if (key === undefined) return value
  const child = put(getIn(old, [key]), path, value, depth + 1)
  if (Array.isArray(old) || (!isSettings(old) && depth > 2 && key === '0')) {
    const list = Array.isArray(old) ? old : []
    // An item goes only if it is what was removed, so that the others keep their indexes.
    const items = child !== undefined ? [child] : depth + 1 < path.length ? [{}] : []
    return list.toSpliced(Number(key), 1, ...items)
  }
  const entries = Object.entries(settingsOf(old))
  const at = entries.findIndex(([name]) => name === key)
  if (child === undefined) {
    const isEntry = depth === 2
    return entries.length > 1 || isEntry ? Object.fromEntries(entries.toSpliced(at, 1)) : undefined
  }
  if (at >= 0) return Object.fromEntries(entries.with(at, [key, child]))
  const order = usualOrder[depth] ?? []
  const before = order.slice(0, order.indexOf(key))
  const place = order.includes(key) ? entries.findLastIndex(([name]) => before.includes(name)) + 1 : entries.length
  return Object.fromEntries(entries.toSpliced(place, 0, [key, child]))
}

/** Makes the changes in order, as Draft.set describes them. */
export function changed(root: Settings, changes: Change[]): Settings {
  return changes.reduce((now, { path, value }) => (value === undefined && getIn(now, path) === undefined ? now : settingsOf(put(now, path, value, 0))), root)
}

/** Gives an entry of a section another key, in the same place. */
export function rekeyed(root: Settings, section: string, from: string, to: string): Settings {
  const entries = Object.entries(settingsOf(root[section])).map(([key, value]) => [key === from ? to : key, value] as const)
  return { ...root, [section]: Object.fromEntries(entries) }
}
