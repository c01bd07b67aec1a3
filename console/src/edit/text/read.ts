// Reads a topology's text by Gale's rules for values, keeping where each one is written.

import { type Alias, isAlias, isMap, isScalar, isSeq, type Pair, type ParsedNode, parseDocument, type Scalar } from 'yaml'
import { Numeral, type Setting } from '../draft'
import { isSettings, listOf, type Settings, settingsOf } from './settings'

export type Entry = Pair<ParsedNode, ParsedNode | null>

export interface Reading {
  text: string
  /** Null if the text has only comments. */
  root: ParsedNode | null
  value: Settings
  /** Each alias, with the node that it stands for. */
  aliases: Map<Alias.Parsed, ParsedNode>
}

/** Above Gale's own limit, which has the better message. It stops aliases that multiply. */
const MOST_VALUES = 50_000
const DEEPEST = 100

export const keyOf = (entry: Entry) => (isScalar(entry.key) ? entry.key.source : '')

export const isMerge = (entry: Entry) => isScalar(entry.key) && entry.key.type === 'PLAIN' && entry.key.source === '<<'

function scalar({ source, type, tag }: Scalar.Parsed): Setting {
  if (type !== 'PLAIN' || tag) return source
  if (/^(|~|null)$/.test(source)) return null
  if (source === 'true' || source === 'false') return source === 'true'
  if (!/^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$/.test(source)) return source
  return String(Number(source)) === source ? Number(source) : new Numeral(source)
}

function parse(text: string): Reading {
  const document = parseDocument(text, { schema: 'failsafe' })
  const [error] = document.errors
  if (error) throw new Error(error.message.split('\n')[0]?.replace(/:$/, ''))
  const anchors = new Map<string, ParsedNode>()
  const aliases: Reading['aliases'] = new Map()
  let count = 0

  function valueOf(node: ParsedNode | null, depth: number, copy: boolean): Setting {
    if (++count > MOST_VALUES || depth > DEEPEST) throw new Error('The file is too large or too deep, counting each use of an alias')
    if (node === null) return null
    if (isAlias(node)) {
      const target = aliases.get(node) ?? anchors.get(node.source)
      if (!target) throw new Error(`The alias *${node.source} has no anchor before it`)
      aliases.set(node, target)
      return valueOf(target, depth + 1, true)
    }
    if (node.anchor && !copy) anchors.set(node.anchor, node)
    if (isSeq(node)) return node.items.map((item) => valueOf(item, depth + 1, copy))
    if (!isMap(node)) return scalar(node)
    const entries = new Map<string, Setting>()
    for (const entry of node.items) {
      const value = valueOf(entry.value, depth + 1, copy)
      if (!isMerge(entry)) entries.set(keyOf(entry), value)
      else for (const [key, merged] of listOf(value).flatMap((map) => Object.entries(settingsOf(map)))) if (!entries.has(key)) entries.set(key, merged)
    }
    return Object.fromEntries(entries)
  }

  const value = valueOf(document.contents, 0, false)
  if (value !== null && !isSettings(value)) throw new Error('A topology is a map, with the keys name, integrations, spouts and bolts')
  return { text, root: value === null ? null : document.contents, value: value ?? {}, aliases }
}

let last: Reading | undefined

/** Throws if the text is not a map in YAML or JSON. An edit reads the same text several times, so the last reading is kept. */
export function read(text: string): Reading {
  return last?.text === text ? last : (last = parse(text))
}
