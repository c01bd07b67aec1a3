import { expect, test } from 'vitest'
import type { Json } from '../../api/types'
import { readCatalog, STARTER_SCRIPT } from './catalog'

const text = { 'x-gale-kind': 'string', type: ['string', 'null'] }
const object = (properties: Record<string, Json>, more: Record<string, Json> = {}) => ({
  type: 'object',
  properties: Object.fromEntries(Object.entries(properties).toSorted(([a], [b]) => a.localeCompare(b))),
  'x-gale-order': Object.keys(properties),
  ...more,
})
const route = object({ stream: text, when: { 'x-gale-kind': 'selector', anyOf: [object({ jq: text, js: text })] } }, { 'x-gale-kind': 'object', required: ['stream'] })

const catalog = readCatalog({
  definitions: {
    value: {},
    'common.bolt.join': { 'x-gale-kind': 'object', 'x-gale-common': true, anyOf: [object({ within: { 'x-gale-kind': 'duration', default: '1h' } }), { type: ['boolean', 'null'] }] },
    'bolt.acme.sort': object({
      type: { const: 'acme.sort' },
      integration: { 'x-gale-kind': 'integration', 'x-gale-integration': 'crm', 'x-gale-common': true },
      routes: { 'x-gale-kind': 'list', type: 'array', items: route },
      path: { 'x-gale-kind': 'path', description: 'Where.' },
      codes: { 'x-gale-kind': 'list', anyOf: [{ type: 'array', items: { 'x-gale-kind': 'integer' } }, { type: 'null' }] },
      level: { ...text, 'x-gale-enum': ['low', 'high'], 'x-gale-variables': true, default: 'low' },
      sync: { 'x-gale-kind': 'boolean', default: true },
      auth: { 'x-gale-kind': 'auth', anyOf: [{ anyOf: [{ const: 'none' }, object({ bearer: { 'x-gale-kind': 'secret' } })] }, { type: 'null' }] },
      nested: { 'x-gale-kind': 'object', type: 'object' },
      join: { $ref: '#/definitions/common.bolt.join' },
    }, { required: ['type', 'integration', 'routes', 'path'], 'x-gale-summary': 'Sorts.' }),
    'bolt.script': object({ type: { const: 'script' } }, { else: { required: ['script'] } }),
    'integration.crm': object({ type: { const: 'crm' } }),
  },
})
const [sort, script] = catalog.bolts
const field = (name: string) => sort?.fields.find((spec) => spec.name === name)

test('finds the types of each role, and their settings in written order', () => {
  expect([catalog.spouts, catalog.bolts, catalog.integrations].map((types) => types.map(({ type }) => type))).toEqual([[], ['acme.sort', 'script'], ['crm']])
  expect(sort).toMatchObject({ summary: 'Sorts.', integration: 'crm', scripted: false })
  expect(sort?.fields.map(({ name }) => name)).toEqual(['integration', 'routes', 'path', 'codes', 'level', 'sync', 'auth', 'nested', 'join'])
})

test('reads help, defaults and choices', () => {
  expect(field('path')).toMatchObject({ kind: 'path', help: 'Where.', required: true, common: false })
  expect(field('level')).toMatchObject({ choices: ['low', 'high'], preset: 'low', variables: true, required: false })
  expect(field('sync')?.preset).toBe('true')
})

test('reads what lists hold, and keeps a selector whole', () => {
  expect(field('codes')?.item?.kind).toBe('integer')
  expect(field('routes')?.item?.fields).toMatchObject([{ name: 'stream', required: true }, { name: 'when', kind: 'selector', fields: [] }])
})

test('reads settings with several forms, also through a reference', () => {
  expect(field('join')).toMatchObject({ kind: 'object', common: true, short: [true], fields: [{ name: 'within', preset: '1h' }] })
  expect(field('auth')).toMatchObject({ kind: 'object', short: ['none'], fields: [{ name: 'bearer', kind: 'secret' }] })
  expect(field('nested')?.kind).toBe('any')
})

test('a starter has no default, and makes up no path', () => {
  expect(sort?.starter).toEqual({ routes: [{ stream: 'default' }] })
  expect(script?.starter).toEqual({ script: STARTER_SCRIPT })
})
