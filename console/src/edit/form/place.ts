// A place is one setting of the draft, with the problems at it and within it.
import type { Path } from '../../api/types'
import type { Draft, Setting } from '../draft'
import { isSettings, listOf, settingsOf } from '../text/settings'
import { isGiven, type Written } from './values'

/** A problem, whose path starts from the place that has it. */
export interface Fault {
  path: Path
  text: string
}

export interface Place {
  draft: Draft
  path: Path
  /** The accessible name: its path within the task, as Gale's messages give it. */
  label: string
  value: Written
  faults: Fault[]
  /** Undefined says that it was cleared. What that leaves in the file is up to what holds it. */
  set: (value: Written) => void
}

/** A message without the task and the setting that it begins by naming, or a list of the settings that the form shows. */
export function wording(message: string, within: Path): string {
  let text = message.replace(/^(spout|bolt|integration) "[^"]*":? /, '').replace(/; the settings are .*/, '')
  const setting = `${within.join('.')}: `
  if (text.startsWith(setting)) text = text.slice(setting.length)
  return text.replace(/^is (?=required)/, '').replace(/^(?!jq\b|js\b)[a-z](?=[a-z]*( |$))/, (first) => first.toUpperCase())
}

/** A task or an integration. */
export function entryOf(draft: Draft, section: string, name: string): Place {
  const path = [section, name]
  const faults = draft.check.problems
    .filter((problem) => problem.path[0] === section && problem.path[1] === name)
    .map((problem) => ({ path: problem.path.slice(2), text: wording(problem.message, problem.path.slice(2)) }))
  return { draft, path, label: '', value: draft.get(path), faults, set: (value) => draft.set(path, value) }
}

function within(parent: Place, key: string, value: Written): Place {
  const path = [...parent.path, key]
  return {
    draft: parent.draft,
    path,
    label: parent.label ? `${parent.label}.${key}` : key,
    value,
    faults: parent.faults.filter((fault) => fault.path[0] === key).map((fault) => ({ ...fault, path: fault.path.slice(1) })),
    set: (next) => parent.draft.set(path, next),
  }
}

/**
 * A setting of an object. Clearing the last one leaves `bare` in the object's place,
 * since an object may mean something by being there: `tls: {}` turns TLS on.
 */
export function memberOf(parent: Place, key: string, bare: Written = {}): Place {
  const settings = settingsOf(parent.value)
  const place = within(parent, key, Object.hasOwn(settings, key) ? settings[key] : undefined)
  const set = (next: Written) => {
    if (next === undefined && Object.keys(settings).every((other) => other === key)) parent.set(bare)
    else if (next !== undefined && !isSettings(parent.value)) parent.set({ [key]: next })
    else place.set(next)
  }
  return { ...place, set }
}

/** An item of a list or an entry of a map, which stays, as `blank`, when it is cleared. */
export function elementOf(parent: Place, key: string, value: Setting, blank: Setting): Place {
  const place = within(parent, key, value)
  return { ...place, set: (next) => place.set(next ?? blank) }
}

/** The item of a list that has one or none, written with or without brackets. Clearing it clears the list. A new one has brackets unless it is `bare`. */
export function loneOf(list: Place, bare = false): Place {
  const bracketed = Array.isArray(list.value) && list.value.length === 1
  return {
    ...list,
    path: bracketed ? [...list.path, '0'] : list.path,
    value: listOf(list.value)[0],
    faults: list.faults.map((fault) => (fault.path[0] === '0' ? { ...fault, path: fault.path.slice(1) } : fault)),
    set(next) {
      if (next !== undefined && bracketed) list.draft.set([...list.path, '0'], next)
      else list.set(next !== undefined && (Array.isArray(next) || (!bare && (!isGiven(list.value) || Array.isArray(list.value)))) ? [next] : next)
    },
  }
}

/** The faults that none of those keys has, for the place itself to show. */
export const faultsBeside = (place: Place, keys: string[]) => place.faults.filter(({ path: [key] }) => key === undefined || !keys.includes(key))
