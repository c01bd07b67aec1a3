import { expect, test } from 'vitest'
import type { Check } from '../../api/types'
import type { Draft } from '../draft'
import { changed, getIn, type Settings } from '../text/settings'
import { parentsOf } from './parents'
import { entryOf, loneOf, memberOf, wording } from './place'

function draftOf(bolts: Settings, streams: Check['streams'] = {}): Draft {
  let root: Settings = { bolts }
  const setAll: Draft['setAll'] = (changes) => void (root = changed(root, changes))
  return { file: '', text: '', check: { problems: [], streams }, get: (path) => getIn(root, path), set: (path, value) => setAll([{ path, value }]), setAll }
}

test("clearing an object's last setting keeps the object", () => {
  const draft = draftOf({ a: { type: 'x', tls: { ca: 'ca.pem' }, join: { key: '.id' } } })
  const task = () => entryOf(draft, 'bolts', 'a')
  memberOf(memberOf(task(), 'tls'), 'ca').set(undefined)
  memberOf(memberOf(task(), 'join'), 'key', true).set(undefined)
  expect(task().value).toEqual({ type: 'x', tls: {}, join: true })
  memberOf(memberOf(task(), 'join'), 'within', true).set('5m')
  expect(draft.get(['bolts', 'a', 'join'])).toEqual({ within: '5m' })
})

test('a list of one keeps its brackets, or its lack of them', () => {
  const draft = draftOf({ a: { to: 'x', cc: ['x'], bcc: ['x'] } })
  for (const [name, value] of [['to', 'y'], ['cc', 'y'], ['bcc', undefined], ['topics', 'y']] as const) loneOf(memberOf(entryOf(draft, 'bolts', 'a'), name)).set(value)
  expect(draft.get(['bolts', 'a'])).toEqual({ to: 'y', cc: ['y'], topics: ['y'] })
})

test('a message does not repeat where it is shown', () => {
  expect(wording('bolt "r": routes.1.stream: is required', ['routes', '1', 'stream'])).toBe('Required')
  expect(wording('bolt "r": when: jq `.x >`: unexpected EOF', ['when'])).toBe('jq `.x >`: unexpected EOF')
  expect(wording('bolt "e" needs an integration of type smtp', [])).toBe('Needs an integration of type smtp')
})

test("parents' fields come from streams, known shapes and samples, also through a filter in a cycle", () => {
  const draft = draftOf(
    { route: { type: 'filter', inputs: ['api', 'route.again'] }, both: { inputs: ['route.big', { from: 'file', stream: 'rows' }] } },
    { api: [{ name: 'default', fields: ['httpResponse'] }], route: [{ name: 'big', fields: null }], file: [{ name: 'rows', fields: ['body', 'line'] }] },
  )
  const sample = (stream: string, tuple: string) => ({ topology: 't', component: 'file', stream, tuple })
  const [route, file] = parentsOf(draft, 'both', [sample('rows', '{"body":{"items":[{"sku":1}]}}'), sample('other', '{"no":1}'), sample('', 'not JSON')])
  expect(route?.paths).toContainEqual(['httpResponse', 'body'])
  expect(file).toEqual({ ref: 'file', paths: [['body'], ['body', 'items'], ['body', 'items', 0], ['body', 'items', 0, 'sku'], ['line']] })
})
