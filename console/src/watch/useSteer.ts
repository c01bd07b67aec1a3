import { useEffect, useState } from 'react'
import type { Outcome } from '../api/client'
import { messageOf } from '../api/hooks'

const GOOD_NEWS_LASTS = 8000

/** Runs a change to a topology, and answers, without ever failing, whether it was made. */
export type Steer = (change: () => Promise<Outcome>) => Promise<boolean>

/** Keeps how the last change ended. That outlasts the tab or panel that asked for it, since a change can take a minute. */
export function useSteer(changed: () => void) {
  const [result, setResult] = useState<{ outcome?: Outcome; error?: string }>()
  useEffect(() => {
    if (result?.outcome?.warnings.length !== 0) return
    const timer = setTimeout(() => setResult(undefined), GOOD_NEWS_LASTS)
    return () => clearTimeout(timer)
  }, [result])
  const steer: Steer = async (change) => {
    setResult(undefined)
    try {
      setResult({ outcome: await change() })
      return true
    } catch (error) {
      setResult({ error: messageOf(error) })
      return false
    } finally {
      changed()
    }
  }
  return { steer, result, dismiss: () => setResult(undefined) }
}
