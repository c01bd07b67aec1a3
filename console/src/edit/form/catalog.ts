// Reads the JSON Schema of a topology file into what forms need. The Go package
// internal/authoring/schema describes its keywords.
import type { Json } from '../../api/types'
import type { Setting } from '../draft'

/** A setting, or the items of a list or a map. */
export interface Spec {
  name: string
  /** As in x-gale-kind, but 'object' for whatever has named settings, and 'any' where that is not said. */
  kind: string
  help: string
  required: boolean
  /** The default, as a file would give it, or ''. */
  preset: string
  choices: (string | number)[]
  /** A ${VAR} expands in it. */
  variables: boolean
  /** Gale applies it, not the type. */
  common: boolean
  /** The type of integration that it names. */
  integration: string
  /** An object's settings, or the options of an aggregate's function, in written order. */
  fields: Spec[]
  /** What may stand in an object's place: a word, or true. */
  short: (string | true)[]
  /** What a list or a map holds. */
  item?: Spec
}

export interface TypeInfo {
  type: string
  summary: string
  /** The type of integration that it needs, or ''. */
  integration: string
  /** The least settings of a new one, without `type` and `integration`. */
  starter: Record<string, Setting>
  /** Every setting but `type`, in written order. */
  fields: Spec[]
  /** It does nothing but run its script. */
  scripted: boolean
  /** It always keeps state, and so its tuples are routed by their key. */
  stateful: boolean
}

export interface Catalog {
  spouts: TypeInfo[]
  bolts: TypeInfo[]
  integrations: TypeInfo[]
}

/** The settings of a type of bolt that name its inputs. */
export const inputSettingsOf = (catalog: Catalog, type: string) =>
  catalog.bolts.find((info) => info.type === type)?.fields.filter((field) => (field.item ?? field).kind === 'input').map(({ name }) => name) ?? []

/** A type with such settings tells its inputs apart itself. */
export const takesJoin = (catalog: Catalog, type: string) => inputSettingsOf(catalog, type).length === 0

type Node = Record<string, Json | undefined>

const node = (json: Json | undefined): Node => (typeof json === 'object' && json !== null && !Array.isArray(json) ? json : {})
const list = (json: Json | undefined): Json[] => (Array.isArray(json) ? json : json === undefined ? [] : [json])
const text = (json: Json | undefined) => (typeof json === 'string' ? json : '')

/** A schema, and all its alternatives. */
const formsOf = (schema: Node): Node[] => [schema, ...list(schema.anyOf).flatMap((form) => formsOf(node(form)))]

export const plainSpec = (kind: string, more: Partial<Spec> = {}): Spec => ({
  name: '', kind, help: '', required: false, preset: '', choices: [], variables: false, common: false, integration: '', fields: [], short: [], ...more,
})

function readFields(object: Node, definitions: Node): Spec[] {
  const properties = node(object.properties)
  return list(object['x-gale-order'] ?? Object.keys(properties)).map(text).map((name) => ({
    ...readSpec(node(properties[name]), definitions),
    name,
    required: list(object.required).includes(name),
  }))
}

function readSpec(written: Node, definitions: Node): Spec {
  const schema = written.$ref === undefined ? written : node(definitions[decodeURIComponent(text(written.$ref).replace('#/definitions/', ''))])
  const spec = plainSpec(text(schema['x-gale-kind']) || 'any', {
    help: text(schema.description),
    preset: schema.default === undefined ? '' : text(schema.default) || JSON.stringify(schema.default),
    choices: list(schema['x-gale-enum']).filter((choice) => typeof choice === 'string' || typeof choice === 'number'),
    variables: schema['x-gale-variables'] === true,
    common: schema['x-gale-common'] === true,
    integration: text(schema['x-gale-integration']),
  })
  const forms = formsOf(schema)
  if (spec.kind === 'list' || spec.kind === 'map' || spec.kind === 'aggregates') {
    const keyword = spec.kind === 'list' ? 'items' : 'additionalProperties'
    return { ...spec, item: readSpec(node(forms.find((form) => keyword in form)?.[keyword]), definitions) }
  }
  const object = forms.find((form) => 'properties' in form)
  if (spec.kind === 'selector') return { ...spec, fields: readFields(node(schema['x-gale-options']), definitions) }
  if (object === undefined) return spec.kind === 'object' ? { ...spec, kind: 'any' } : spec
  const short = forms.flatMap((form): (string | true)[] => (typeof form.const === 'string' ? [form.const] : list(form.type).includes('boolean') ? [true] : []))
  return { ...spec, kind: 'object', fields: readFields(object, definitions), short }
}

export const STARTER_SCRIPT = `function processRow(rowNo, row, context) {
  return row
}
`

/**
 * What a required setting starts as. Only what is harmless to run is made up: an address,
 * a path or a name is left for the user, whom validation then asks for it.
 */
export function starterOf(spec: Spec): Setting | undefined {
  switch (spec.kind) {
    case 'selector':
      return '.'
    case 'sql':
      return 'SELECT 1 AS one'
    case 'object':
      return startersOf(spec.fields)
    case 'list':
      return spec.item?.kind === 'object' ? [startersOf(spec.item.fields)] : undefined
    default:
      return spec.choices[0] ?? (spec.name === 'stream' ? 'default' : undefined)
  }
}

function startersOf(fields: Spec[]): Record<string, Setting> {
  return Object.fromEntries(fields.flatMap((field) => {
    const starter = field.required ? starterOf(field) : undefined
    return starter === undefined ? [] : [[field.name, starter]]
  }))
}

function readType(type: string, definition: Node, definitions: Node): TypeInfo {
  const fields = readFields(definition, definitions).filter((field) => field.name !== 'type')
  const scripted = list(node(definition.else).required).includes('script')
  return {
    type,
    summary: text(definition['x-gale-summary']),
    integration: fields.find((field) => field.kind === 'integration')?.integration ?? '',
    starter: { ...startersOf(fields), ...(scripted && { script: STARTER_SCRIPT }) },
    fields,
    scripted,
    stateful: definition['x-gale-stateful'] === true,
  }
}

export function readCatalog(schema: Json): Catalog {
  const definitions = node(node(schema).definitions)
  const typesOf = (role: string) =>
    Object.keys(definitions)
      .filter((name) => name.startsWith(`${role}.`))
      .map((name) => readType(name.slice(role.length + 1), node(definitions[name]), definitions))
  return { spouts: typesOf('spout'), bolts: typesOf('bolt'), integrations: typesOf('integration') }
}
