import { useCallback, useEffect, useMemo, useState, useSyncExternalStore } from 'react'
import { api } from '../api/client'
import { messageOf, useLoad } from '../api/hooks'
import type { Check } from '../api/types'
import type { Draft } from './draft'
import { type Catalog, inputSettingsOf } from './form/catalog'
import { isDirty, type OpenFile } from './OpenFile'
import { followStream } from './streams'
import { type Change, changed, getIn, type Settings } from './text/settings'

/** As OpenFile.edit, but it tells the user of a refusal, and returns whether the edit was made. */
export type Edit = (edits: ((root: Settings) => Settings)[], subject?: string) => boolean

const CHECK_AFTER_MS = 120
const KEEP_AFTER_MS = 250
const DISK_EVERY_MS = 1000
const AGAIN_MS = 2000
const unchecked: Check = { problems: [], streams: {} }

/** Runs a job, which must be memoised, a moment after it changes, and then again and again. It is told whether it is still the current one. */
function useRepeated(job: (isCurrent: () => boolean) => Promise<void>, after: number) {
  useEffect(() => {
    let current = true
    const again = () => {
      if (current) timer = setTimeout(() => (document.hidden ? again() : run()), AGAIN_MS)
    }
    const run = () => void job(() => current).finally(again)
    let timer = setTimeout(run, after)
    return () => {
      current = false
      clearTimeout(timer)
    }
  }, [job, after])
}

/** The same text is checked again, because the script and schema files that it names can change. */
function useCheck(file: string, text: string) {
  const [result, setResult] = useState<{ check: Check; error?: string }>()
  const ask = useCallback(
    async (isCurrent: () => boolean) => {
      try {
        const answer = await api.check({ file, text })
        if (!isCurrent()) return
        setResult((last) => {
          // A text that does not parse has no streams, and the canvas still shows the last that did.
          const next = { check: last && Object.keys(answer.streams).length === 0 ? { ...answer, streams: last.check.streams } : answer }
          return JSON.stringify(next) === JSON.stringify(last) ? last : next
        })
      } catch (error) {
        if (isCurrent()) setResult((last) => ({ check: last?.check ?? unchecked, error: messageOf(error) }))
      }
    },
    [file, text],
  )
  useRepeated(ask, CHECK_AFTER_MS)
  return result
}

/** Has the server keep the unsaved text, and returns what to tell the user if it cannot. */
function useKeeping(file: OpenFile, unsaved: string | undefined) {
  const [failure, setFailure] = useState<string>()
  const keep = useCallback(
    () => file.keep().then(() => setFailure(undefined), (error: unknown) => setFailure(unsaved === undefined ? undefined : messageOf(error))),
    [file, unsaved],
  )
  useRepeated(keep, KEEP_AFTER_MS)
  return failure && `${failure} Your latest edits are only in this page: save them, or copy them from the YAML panel, before you close it.`
}

/** Follows an open file, the server's word on it, and the disk. */
export function useDraft(file: OpenFile, catalog: Catalog, tell: (message: string, tone: 'bad' | 'warn') => void) {
  const state = useSyncExternalStore(file.subscribe, file.state)
  const { text, value } = state
  const checked = useCheck(file.name, text)
  const check = checked?.check ?? unchecked
  const disk = useLoad(useCallback(() => file.refresh(), [file]), DISK_EVERY_MS)

  const dirty = isDirty(state)
  const unkept = useKeeping(file, dirty ? text : undefined)
  useEffect(() => {
    if (!dirty) return
    const warn = (event: Event) => event.preventDefault()
    addEventListener('beforeunload', warn)
    return () => removeEventListener('beforeunload', warn)
  }, [dirty])

  const edit = useCallback<Edit>(
    (edits, subject) => {
      try {
        const dropped = file.edit(edits, subject)
        if (dropped.length > 0) tell(`The join settings of ${dropped.join(', ')} were taken out of the file. Joining again brings them back, while this page is open.`, 'warn')
        return true
      } catch (error) {
        tell(messageOf(error), 'bad')
        return false
      }
    },
    [file, tell],
  )

  const draft = useMemo<Draft>(() => {
    const inputSettings = (type: string) => inputSettingsOf(catalog, type)
    const change = (changes: Change[], subject?: string) => void edit([(root) => changes.reduce((now, one) => followStream(now, changed(now, [one]), one.path, inputSettings), root)], subject)
    return { file: file.name, text, check, get: (path) => getIn(value, path), set: (path, to) => change([{ path, value: to }], JSON.stringify(path)), setAll: change }
  }, [file, catalog, text, value, check, edit])

  const trouble = unkept ?? (disk.error && dirty ? `${disk.error} Your unsaved edits are kept, and offered when this file is next opened.` : disk.error) ?? checked?.error
  return { state, draft, edit, dirty, checked: checked !== undefined, trouble }
}
