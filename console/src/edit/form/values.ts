// Between settings and the text that is typed for them.
import { type ScalarTag, stringify } from 'yaml'
import { Numeral, type Setting } from '../draft'
import { read } from '../text/read'
import { isSettings, type Settings } from '../text/settings'

export type Written = Setting | undefined

export const isNested = (value: Written): value is Settings | Setting[] => isSettings(value) || Array.isArray(value)
export const isGiven = (value: Written): value is NonNullable<Setting> => value !== undefined && value !== null

/** A stand-in for a secret that the server withholds. */
export const isHidden = (value: Written) => typeof value === 'string' && value.startsWith('secret-hidden-')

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

/** Reads YAML as it would be read as a setting in the file. It throws if that is not YAML. */
export const fromYaml = (text: string): Written => read(`setting:\n${text.replace(/^/gm, '  ')}\n`).value.setting ?? undefined
