// Between settings and the text that is typed for them.
import { isMap, isScalar, isSeq, parseDocument, type ScalarTag, stringify } from 'yaml'
import { Numeral, type Setting } from '../draft'

export type Settings = Record<string, Setting>
export type Written = Setting | undefined

export const isSettings = (value: Written): value is Settings => typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof Numeral)
export const isNested = (value: Written): value is Settings | Setting[] => isSettings(value) || Array.isArray(value)
export const isGiven = (value: Written): value is NonNullable<Setting> => value !== undefined && value !== null
export const settingsOf = (value: Written): Settings => (isSettings(value) ? value : {})

/** Where a list belongs, a lone one counts as a list of one. */
export const itemsOf = (value: Written): Setting[] => (Array.isArray(value) ? value : isGiven(value) ? [value] : [])

/** A stand-in for a secret that the server withholds. */
export const isHidden = (value: Written) => typeof value === 'string' && value.startsWith('secret-hidden-')

export const textOf = (value: Written) => (value instanceof Numeral ? value.text : !isGiven(value) || isNested(value) ? '' : String(value))

/** Text as a number, with its digits, if JSON would spell one so. Any other stays text. */
export function numberOrText(text: string): Setting {
  if (!/^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/.test(text)) return text
  return String(Number(text)) === text ? Number(text) : new Numeral(text)
}

/** What text means in a file if it has no quotes, except that it is never null. */
export const literalOf = (text: string): Setting => (text === 'true' || text === 'false' ? text === 'true' : numberOrText(text))

/** The base, or that with the least number that makes it new. */
export function freshName(base: string, taken: string[]): string {
  let name = base
  for (let n = 2; taken.includes(name); n++) name = `${base}${n}`
  return name
}

const numeral: ScalarTag = {
  tag: 'tag:yaml.org,2002:float',
  default: true,
  identify: (value) => value instanceof Numeral,
  resolve: (text) => new Numeral(text),
  stringify: (node) => (node.value as Numeral).text,
}

export const toYaml = (value: Written) => (isGiven(value) ? stringify(value, { customTags: [numeral], lineWidth: 0, aliasDuplicateObjects: false }).replace(/^(.*)\n$/, '$1') : '')

function fromNode(node: unknown): Setting {
  if (isSeq(node)) return node.items.map(fromNode)
  if (isMap(node)) return Object.fromEntries(node.items.map(({ key, value }) => [String(key), fromNode(value)]))
  if (node === null) return null
  if (!isScalar(node)) throw new Error('An alias works only in the file itself.')
  const text = String(node.value)
  if (node.type !== 'PLAIN' || node.tag) return text
  return ['', '~', 'null'].includes(text) ? null : literalOf(text)
}

/** Reads YAML by the rules of a topology file. It throws if that is not YAML. */
export function fromYaml(text: string): Written {
  const document = parseDocument(text, { schema: 'failsafe', prettyErrors: false })
  if (document.errors[0]) throw document.errors[0]
  return fromNode(document.contents) ?? undefined
}
