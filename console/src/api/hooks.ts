import { useCallback, useEffect, useState } from 'react'

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error))

export interface Loaded<R> {
  /** The last answer, which stays while an error lasts. */
  data?: R
  error?: string
  reload: () => void
}

/** Calls load, which must be memoised, and again `every` milliseconds after each answer while the tab is in view. */
export function useLoad<R>(load: () => Promise<R>, every?: number): Loaded<R> {
  const [result, setResult] = useState<{ of: () => Promise<R>; data?: R; error?: string }>()
  const [round, setRound] = useState(0)
  useEffect(() => {
    let timer: number | undefined
    let current = true
    const again = () => {
      if (current && every !== undefined) {
        timer = window.setTimeout(() => (document.hidden ? again() : ask()), every)
      }
    }
    const ask = () =>
      void load()
        .then((data) => {
          if (current) setResult({ of: load, data })
        })
        .catch((error: unknown) => {
          if (current) setResult((last) => ({ of: load, data: last?.of === load ? last.data : undefined, error: messageOf(error) }))
        })
        .finally(again)
    ask()
    return () => {
      current = false
      clearTimeout(timer)
    }
  }, [load, every, round])
  const reload = useCallback(() => setRound((n) => n + 1), [])
  return result?.of === load ? { data: result.data, error: result.error, reload } : { reload }
}

/** Runs something that the user asked for, and keeps whether it is under way and why it failed. */
export function useAction() {
  const [state, setState] = useState<{ busy: boolean; error?: string }>({ busy: false })
  const run = useCallback((action: () => Promise<unknown>) => {
    setState({ busy: true })
    action().then(
      () => setState({ busy: false }),
      (error: unknown) => setState({ busy: false, error: messageOf(error) }),
    )
  }, [])
  return { ...state, run }
}
