// What the script editor offers for Gale's own names. CodeMirror adds JavaScript's.
import type { Completion, CompletionSource } from '@codemirror/autocomplete'
import { type Step, stepsText } from '../form/expression'
import type { Parent } from '../form/parents'

export interface Names {
  /** The references and titles of the bolts that can be called. */
  bolts: string[]
  streams: string[]
  parents: Parent[]
  /** The paths in a row. */
  row: Step[][]
}

const described = (details: Record<string, string>): Completion[] => Object.entries(details).map(([label, detail]) => ({ label, detail }))

const GLOBALS = described({ bolt: 'calls another bolt', script: 'logs' })

const MEMBERS = new Map([
  ['bolt', described({ withName: '(reference or title)' })],
  ['script', described({ log: '(...values)' })],
  ['context', described({
    source: "the parents' events", parameters: 'of the call', emit: '(stream, row)', state: "of the tuple's key",
    id: "the tuple's id", task: 'the task that runs it', timers: "of the tuple's key", time: 'in a tick or a timer', ended: 'in a tick or a timer',
  })],
  ['context.state', described({ get: '()', set: '(value)', delete: '()', key: "the grouping's field", keys: '() in a tick', of: '(key) in a tick' })],
  ['context.timers', described({ set: '(name, time)', clear: '(name)' })],
  ['context.task', ['topology', 'component', 'index', 'parallelism'].map((label) => ({ label }))],
])

const CALL = described({
  withParameter: '(name, value)', withParameters: '(object)', sourceIntegration: '(name)', rowLimit: '(rows)', batchSize: '(rows)',
  list: '() reads all rows', mono: '() reads the first row', execute: '() runs it, also if it writes',
})
const RESPONSE = ['status', 'ok', 'meta', 'results', 'result', 'error'].map((label) => ({ label }))

function membersOf(object: string, names: Names): Completion[] {
  const paths: Step[][] = [
    ...names.row.map((path) => ['row', ...path]),
    ...names.parents.flatMap(({ ref, paths }) => [[], ...paths].map((path) => ['context', 'source', ref, ...path])),
  ]
  const members = paths.filter((path) => stepsText(path.slice(0, -1)) === `.${object}`).map((path) => stepsText(path.slice(-1)))
  return MEMBERS.get(object) ?? [...new Set(members)].filter((member) => member.startsWith('.')).map((member) => ({ label: member.slice(1) }))
}

/** What may follow that text, and how many of its last characters are the start of it. */
export function offers(before: string, names: Names): { typed: number; options: Completion[] } {
  const quoted = /\b(withName|emit)\(\s*(["'`])([^"'`\n]*)$/.exec(before)
  if (quoted) {
    const escaped = (name: string) => name.replaceAll('\\', '\\\\').replaceAll(quoted[2] ?? '', '\\$&')
    return { typed: quoted[3]?.length ?? 0, options: (quoted[1] === 'emit' ? names.streams : names.bolts).map((label) => ({ label, apply: escaped(label) })) }
  }
  const typed = /[\w$]*$/.exec(before)?.[0].length ?? 0
  const rest = before.slice(0, before.length - typed)
  if (/\bwithName\(\s*$/.test(rest)) return { typed, options: names.bolts.map((label) => ({ label, apply: JSON.stringify(label) })) }
  if (!rest.endsWith('.')) return { typed, options: typed > 0 ? GLOBALS : [] }
  const method = /\.(\w+)\((?:[^()]|\([^()]*\))*\)\s*\.$/.exec(rest)?.[1] ?? ''
  if (['list', 'mono', 'execute'].includes(method)) return { typed, options: RESPONSE }
  if (['withName', 'batch', ...CALL.map(({ label }) => label)].includes(method)) return { typed, options: CALL }
  return { typed, options: membersOf(/([\w$.[\]]*)\.$/.exec(rest)?.[1]?.replace(/^\.\.\./, '') ?? '', names) }
}

const LOOK_BACK = 400

export const completer = (names: Names): CompletionSource => ({ state, pos }) => {
  const { typed, options } = offers(state.sliceDoc(Math.max(0, pos - LOOK_BACK), pos), names)
  return options.length > 0 ? { from: pos - typed, options } : null
}
