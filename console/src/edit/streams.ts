// Keeps links on a stream whose name a form changes.

import type { Path } from '../api/types'
import type { Setting } from './draft'
import { changed, getIn, isSettings, listOf, type Settings, settingsOf, textOf } from './text/settings'
import { linksTo, sourceOf, tasksOf } from './topology'

export const isRouteStream = (path: Path) => path.length === 5 && path[2] === 'routes' && path[4] === 'stream'

/** The old and the new name, if the change at that path took the one from its task and gave the other. */
function renaming(before: Settings, after: Settings, path: Path): (string | undefined)[] {
  if (isRouteStream(path)) {
    const [from, to] = [before, after].map((root) => textOf(getIn(root, path)))
    return listOf(getIn(after, path.slice(0, 3))).some((route) => textOf(getIn(route, ['stream'])) === from) ? [] : [from, to]
  }
  if (path.length !== 3 || path[2] !== 'streams') return []
  const keysOf = (root: Settings) => Object.keys(settingsOf(getIn(root, path)))
  const [old, now] = [keysOf(before), keysOf(after)]
  const [gone, added] = [old.filter((key) => !now.includes(key)), now.filter((key) => !old.includes(key))]
  return gone.length === 1 && added.length === 1 ? [...gone, ...added] : []
}

/** Completes a change at a path: if it renamed a stream, the links from that stream follow, and so do a type's `inputSettings`. */
export function followStream(before: Settings, after: Settings, path: Path, inputSettings: (type: string) => string[] = () => []): Settings {
  const [from, to] = renaming(before, after, path)
  if (!from || !to || from === 'error') return after // every task keeps its error stream
  const moved = (input: Setting): Setting => {
    const task = sourceOf(input).from
    const dotted = textOf(getIn(input, ['from'])).includes('.') && getIn(input, ['stream']) === undefined
    if (to.includes('.') || (isSettings(input) && !dotted)) return { ...settingsOf(input), from: task, stream: to }
    return isSettings(input) ? { ...input, from: `${task}.${to}` } : `${task}.${to}`
  }
  const changes = tasksOf(after).flatMap((task) => {
    const key = task.section === 'spouts' ? 'after' : 'inputs'
    const old = task.settings[key]
    const streams = linksTo(task).map((link) => link.from === path[1] && link.stream)
    if (!streams.includes(from)) return []
    // A task that reads the new stream already needs no second link.
    const inputs = listOf(old).flatMap((input, index) => (streams[index] !== from ? [input] : streams.includes(to) ? [] : [moved(input)]))
    const named = inputSettings(task.type).map((name) => {
      const follow = (input: Setting) => (input === `${path[1]}.${from}` ? moved(input) : input)
      const value = task.settings[name]
      return { path: [task.section, task.ref, name], value: Array.isArray(value) ? value.map(follow) : value && follow(value) }
    })
    return [{ path: [task.section, task.ref, key], value: Array.isArray(old) ? inputs : inputs[0] }, ...named]
  })
  return changed(after, changes)
}
