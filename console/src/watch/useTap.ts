import { useEffect, useState } from 'react'
import { api, ApiError } from '../api/client'
import type { TapFilter, Tapped, Tree } from '../api/types'

export const MOST_TUPLES = 200
const DRAW_EVERY = 250
const RETRY_AFTER = 2000
const BAD_REQUEST = 400

export type Seen = (Tapped['tuples'][number] | Tree) & { id: number }

interface Heard extends Omit<Tapped, 'tuples' | 'trees'> {
  /** The last tuples or trees, newest first. */
  seen: Seen[]
  total: number
}

const nothing: Heard = { seen: [], total: 0, skipped: 0, tooLarge: 0, failed: 0, failure: '' }

function add(heard: Heard, news: Tapped): Heard {
  const all = [...news.tuples, ...news.trees]
  const total = heard.total + all.length
  const fresh = all.slice(-MOST_TUPLES).toReversed()
  return {
    seen: [...fresh.map((one, age) => ({ ...one, id: total - age })), ...heard.seen].slice(0, MOST_TUPLES),
    total,
    skipped: heard.skipped + news.skipped,
    tooLarge: heard.tooLarge + news.tooLarge,
    failed: heard.failed + news.failed,
    failure: news.failure || heard.failure,
  }
}

/** Taps a stream while `on`, and again after an outage. A tap that is off costs the workers nothing. */
export function useTap(name: string, { component, stream, where, show }: TapFilter, on: boolean) {
  const [heard, setHeard] = useState(nothing)
  const [link, setLink] = useState<{ listening?: boolean; refusal?: string; outage?: string }>({})
  useEffect(() => {
    if (!on) return
    const ending = new AbortController()
    let retry: number | undefined
    const waiting: Tapped[] = []
    const draw = () => {
      const batch = waiting.splice(0)
      if (batch.length > 0) setHeard((last) => batch.reduce(add, last))
    }
    const drawing = setInterval(draw, DRAW_EVERY)
    let why: string | undefined
    const ended = (error?: unknown) => {
      if (ending.signal.aborted) return
      if (error instanceof ApiError && error.status === BAD_REQUEST) {
        setLink({ refusal: error.message })
      } else {
        setLink({ outage: error instanceof ApiError ? error.message : (why ?? 'The tap was cut off.') })
        retry = window.setTimeout(connect, RETRY_AFTER)
      }
    }
    const hear = (news: Tapped) => {
      why = news.ended
      if (why !== undefined) return
      setLink((last) => (last.listening ? last : { listening: true }))
      // A tab in the background runs its timers once a minute, and a minute of tuples must not pile up.
      if (waiting.push(news) > MOST_TUPLES) draw()
    }
    const connect = () => void api.tap(name, { component, stream, where, show }, ending.signal, hear).then(ended, ended)
    connect()
    return () => {
      ending.abort()
      clearInterval(drawing)
      clearTimeout(retry)
      setLink({})
    }
  }, [name, component, stream, where, show, on])
  return { ...heard, ...link, clear: () => setHeard(nothing) }
}
