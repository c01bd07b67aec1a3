import type * as T from './types'

/** A refusal by the server. A status of 0 says that it could not be reached. */
export class ApiError extends Error {
  readonly status: number

  constructor(status: number, message: string) {
    super(message)
    this.status = status
  }
}

export const CONFLICT = 409

/** The token moves from the address to the tab's storage, so that it stays out of history and screenshots. */
function takeToken(): string {
  const url = new URL(location.href)
  const given = url.searchParams.get('token')
  if (given !== null) {
    sessionStorage.setItem('token', given)
    url.searchParams.delete('token')
    history.replaceState(null, '', url)
  }
  return sessionStorage.getItem('token') ?? ''
}

const token = takeToken()

type Query = Record<string, string | number>

async function send(method: string, path: string, query: Query, body?: unknown, signal?: AbortSignal): Promise<Response> {
  const search = new URLSearchParams(Object.entries(query).map(([name, value]) => [name, String(value)]))
  const response = await fetch(`/api/${path}?${search.toString()}`, {
    method,
    headers: { Authorization: `Bearer ${token}`, 'Content-Type': 'application/json' },
    body: JSON.stringify(body),
    signal,
  }).catch((error: unknown) => {
    throw signal?.aborted ? error : new ApiError(0, 'Gale does not answer. Is the command still running?')
  })
  if (!response.ok) {
    throw new ApiError(response.status, (await response.text()).trim())
  }
  return response
}

const get = async <R>(path: string, query: Query = {}) => (await send('GET', path, query)).json() as Promise<R>
const post = async <R>(path: string, body: unknown, signal?: AbortSignal) => (await send('POST', path, {}, body, signal)).json() as Promise<R>
const of = (name: string, rest = '') => `topologies/${encodeURIComponent(name)}${rest}`

/** A file as it is being edited. */
export interface Text {
  file: string
  text: string
}

/** What the fleet did, in words. */
export interface Outcome {
  message: string
  warnings: string[]
}

export const api = {
  session: () => get<T.Session>('session'),
  /** The JSON Schema of a topology file. */
  schema: () => get<T.Json>('schema'),

  /** With `script`, it is that script_file of the topology. */
  read: (file: string, script = '') => get<T.File>('file', { file, script }),
  /** Fails with CONFLICT unless the disk still has that revision. */
  save: (text: Text, revision: string, script = '') => post<T.File>('file', { ...text, revision, script }),
  unsaved: (file: string) => get<T.Unsaved | null>('unsaved', { file }),
  /** Keeps edits for a later page. A text that equals its base drops them. */
  keep: (text: Text, base: string) => post<object>('unsaved', { ...text, base }),
  check: (text: Text) => post<T.Check>('check', text),
  rename: (text: Text, from: string, to: string) => post<T.Renaming>('rename', { ...text, from, to }),
  /** Runs a bolt's script, as given, on rows that come as if from a parent. Each row is the text of an object. */
  try: (text: Text, component: string, script: string, from: string, rows: string[]) => post<T.Trial>('try', { ...text, component, script, from, rows }),
  /** Runs the whole draft by the rules of `try`, with sample events by spout, until the signal is aborted. */
  run: (text: Text, samples: Record<string, string[]>, signal: AbortSignal) => post<T.Run>('run', { ...text, samples }, signal),
  difference: (text: Text) => post<T.Difference>('difference', text),
  submit: (text: Text, force: boolean) => post<T.Summary & Outcome>('submit', { ...text, force }),

  topologies: () => get<T.Summary[]>('topologies'),
  workers: () => get<T.Worker[]>('workers'),
  /** None unless NATS is a cluster. */
  servers: () => get<T.Server[]>('servers'),
  stopped: () => get<T.Stopped[]>('stopped'),
  live: (name: string) => get<T.Live>(of(name)),
  history: (name: string) => get<T.Revision[]>(of(name, '/history')),
  pause: (name: string, paused: boolean) => post<Outcome>(of(name, '/pause'), { paused }),
  /** Fires a cron spout, or without one runs a finished topology afresh. */
  trigger: (name: string, spout = '') => post<Outcome>(of(name, '/trigger'), { spout }),
  scale: (name: string, component: string, tasks: number) => post<Outcome>(of(name, '/scale'), { component, tasks }),
  rollbackDifference: (name: string, revision: number) => get<T.Difference>(of(name, '/rollback'), { revision }),
  rollback: (name: string, revision: number, force: boolean) => post<Outcome>(of(name, '/rollback'), { revision, force }),

  /** One key's entry, or without a key the page that begins at `from`. */
  state: (name: string, component: string, key: string, from: string) => get<T.StatePage>(of(name, '/state'), { component, key, from }),

  /** Oldest first. An empty component means all. */
  letters: (name: string, component: string, offset: number, limit: number) => get<T.Letters>(of(name, '/dead'), { component, offset, limit }),
  letter: (name: string, id: string) => get<T.Letter>(of(name, `/dead/${encodeURIComponent(id)}`)),
  /** Those ids, or with null all of the component's. They go to `to`, or if that is empty, back to where they failed. `tuple` takes the place of a single letter's. */
  replay: (name: string, component: string, ids: string[] | null, to: string, tuple = '') => post<Outcome>(of(name, '/replay'), { component, ids, to, tuple }),

  /** Calls hear until the signal is aborted. The first news, which may be empty, says that the tap is on. */
  async tap(name: string, filter: T.TapFilter, signal: AbortSignal, hear: (news: T.Tapped) => void) {
    const response = await send('GET', of(name, '/tap'), { ...filter }, undefined, signal)
    const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader()
    for (let rest = '', part = await reader?.read(); part?.value !== undefined; part = await reader?.read()) {
      const lines = (rest + part.value).split('\n')
      rest = lines.pop() ?? ''
      lines.forEach((line) => hear(JSON.parse(line) as T.Tapped))
    }
  },
}
