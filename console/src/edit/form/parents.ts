// What is known of the tuples that a bolt gets.
import type { Json } from '../../api/types'
import type { Sample } from '../../watch/samples'
import type { Draft } from '../draft'
import { isSettings, listOf, textOf } from '../text/settings'
import type { Step } from './expression'

export interface Input {
  from: string
  stream: string
}

export interface Parent {
  ref: string
  /** The paths of its event's fields, each after the one that holds it. */
  paths: Step[][]
}

export function inputsOf(draft: Draft, bolt: string): Input[] {
  return listOf(draft.get(['bolts', bolt, 'inputs'])).map((input) => {
    const [from = '', stream = ''] = textOf(isSettings(input) ? input.from : input).split('.')
    return { from, stream: (isSettings(input) && textOf(input.stream)) || stream || 'default' }
  })
}

/** The members of the fields that have the same shape wherever they come from. */
const SHAPES = new Map([
  ['record', ['key', 'value', 'headers', 'topic', 'partition', 'offset', 'timestamp']],
  ['httpResponse', ['body', 'code', 'headers', 'responseSizeBytes', 'callDurationMillis']],
])

const DEEPEST = 6
const MOST = 300

function pathsIn(json: Json | undefined, at: Step[]): Step[][] {
  if (typeof json !== 'object' || json === null || at.length >= DEEPEST) return []
  const members: [Step, Json][] = Array.isArray(json) ? json.slice(0, 1).map((item) => [0, item]) : Object.entries(json).slice(0, MOST)
  return members.flatMap(([step, member]) => [[...at, step], ...pathsIn(member, [...at, step])])
}

/** Only the names are used, so it does no harm that parsing rounds the numbers. */
function sampledPaths(tuple: string): Step[][] {
  try {
    return pathsIn(JSON.parse(tuple) as Json, [])
  } catch {
    return [] // a dead letter may hold what is not JSON
  }
}

/** Without repeats, and with each path's members straight after it. */
function asTree(paths: Step[][], depth = 0): Step[][] {
  const groups = new Map<Step, Step[][]>()
  for (const path of paths) {
    const step = path[depth]
    if (step !== undefined) groups.set(step, [...(groups.get(step) ?? []), path])
  }
  return [...groups.values()].flatMap((group) => [group[0]?.slice(0, depth + 1) ?? [], ...asTree(group, depth + 1)])
}

export function parentsOf(draft: Draft, bolt: string, samples: Sample[]): Parent[] {
  const seen = new Map<string, Step[][]>()
  function pathsOf({ from, stream }: Input): Step[][] {
    const key = `${from}.${stream}`
    const known = seen.get(key)
    if (known) return known
    seen.set(key, []) // a draft may have a cycle
    const fields = draft.check.streams[from]?.find(({ name }) => name === stream)?.fields
    // A filter declares no fields, since it passes its tuples on as they are.
    const passed = !fields && draft.get(['bolts', from, 'type']) === 'filter' ? inputsOf(draft, from) : []
    const joined = Boolean(draft.get(['bolts', from, 'join']))
    const paths = asTree([
      ...(fields ?? []).flatMap((field) => [[field], ...(SHAPES.get(field) ?? []).map((member) => [field, member])]),
      ...passed.flatMap((input) => (joined ? [[input.from], ...pathsOf(input).map((path) => [input.from, ...path])] : pathsOf(input))),
      ...samples.filter((sample) => sample.component === from && [stream, ''].includes(sample.stream)).flatMap((sample) => sampledPaths(sample.tuple)),
    ]).slice(0, MOST)
    seen.set(key, paths)
    return paths
  }
  const inputs = inputsOf(draft, bolt)
  return [...new Set(inputs.map(({ from }) => from))].map((ref) => ({ ref, paths: asTree(inputs.filter(({ from }) => from === ref).flatMap(pathsOf)) }))
}
