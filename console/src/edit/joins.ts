import type { Setting } from './draft'
import { changed, type Settings, settingsOf } from './text/settings'
import { tasksOf } from './topology'

/** What each task's `join` said when an edit took it out of the file. */
export type Joins = ReadonlyMap<string, Setting>

/**
 * Completes an edit: a task that joins again gets the settings that it last joined with.
 * `dropped` names the tasks whose join settings the edit takes out.
 */
export function keepJoins(kept: Joins, before: Settings, after: Settings): { value: Settings; joins: Joins; dropped: string[] } {
  const [old, now] = [tasksOf(before), tasksOf(after)]
  const gone = old.find(({ ref }) => !now.some((task) => task.ref === ref))
  const joins = new Map(kept)
  const dropped: string[] = []
  let value = after
  for (const { ref, section, join, settings } of now) {
    const was = old.find((task) => task.ref === ref)
    if (!was) {
      // A task that comes as another goes is that one, renamed.
      joins.set(ref, (gone && kept.get(gone.ref)) ?? true)
    } else if (was.join && !join) {
      joins.set(ref, was.settings.join ?? true)
      if (Object.keys(settingsOf(was.settings.join)).length > 0) dropped.push(ref)
    } else if (!was.join && settings.join === true) {
      value = changed(value, [{ path: [section, ref, 'join'], value: kept.get(ref) ?? true }])
    }
  }
  return { value, joins, dropped }
}
