import { useCallback, useEffect, useMemo, useState, useSyncExternalStore } from 'react'
import { api } from '../api/client'
import { messageOf, useLoad } from '../api/hooks'
import type { Check } from '../api/types'
import type { Draft } from './draft'
import { isDirty, type OpenFile } from './OpenFile'
import { followStream } from './streams'
import { type Change, changed, getIn, type Settings } from './text/settings'

/** As OpenFile.edit, but it tells the user of a refusal, and returns whether the edit was made. */
export type Edit = (edits: ((root: Settings) => Settings)[], subject?: string) => boolean

const CHECK_AFTER_MS = 120
const DISK_EVERY_MS = 1000
const unchecked: Check = { problems: [], streams: {} }

function useCheck(file: string, text: string) {
  const [result, setResult] = useState<{ check: Check; error?: string }>()
  const [tries, setTries] = useState(0)
  useEffect(() => {
    let current = true
    const ask = async () => {
      try {
        const check = await api.check({ file, text })
        // A text that does not parse has no streams, and the canvas still shows the last that did.
        if (current) setResult((last) => ({ check: last && Object.keys(check.streams).length === 0 ? { ...check, streams: last.check.streams } : check }))
      } catch (error) {
        if (!current) return
        setResult((last) => ({ check: last?.check ?? unchecked, error: messageOf(error) }))
        timer = setTimeout(() => setTries(tries + 1), 3 * DISK_EVERY_MS)
      }
    }
    let timer = setTimeout(() => void ask(), CHECK_AFTER_MS)
    return () => {
      current = false
      clearTimeout(timer)
    }
  }, [file, text, tries])
  return result
}

/** Follows an open file, the server's word on it, and the disk. */
export function useDraft(file: OpenFile, tell: (message: string, tone: 'bad' | 'warn') => void) {
  const state = useSyncExternalStore(file.subscribe, file.state)
  const { text, value } = state
  const checked = useCheck(file.name, text)
  const check = checked?.check ?? unchecked
  const disk = useLoad(useCallback(() => file.refresh(), [file]), DISK_EVERY_MS)

  const dirty = isDirty(state)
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
    const change = (changes: Change[], subject?: string) => void edit([(root) => changes.reduce((now, one) => followStream(now, changed(now, [one]), one.path), root)], subject)
    return { file: file.name, text, check, get: (path) => getIn(value, path), set: (path, to) => change([{ path, value: to }], JSON.stringify(path)), setAll: change }
  }, [file, text, value, check, edit])

  return { state, draft, edit, dirty, checked: checked !== undefined, trouble: disk.error ?? checked?.error }
}
