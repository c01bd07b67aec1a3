import { expect, test } from 'vitest'
import type { Setting } from './draft'
import { followStream } from './streams'
import { read } from './text/read'
import { changed } from './text/settings'
import { linksTo, tasksOf } from './topology'

const root = read(`
spouts:
  s: {after: f.big}
bolts:
  f: {routes: [{stream: big}, {stream: small}, {stream: small}]}
  q: {streams: {default: null, big: null}}
  a: {inputs: [{from: f, stream: big, durable: true}, f.small]}
  b: {inputs: q}
`).value

test.each<[string, Setting, string]>([
  ['f.routes.0.stream', 'huge', 'f.huge f.huge f.small q.default'],
  ['f.routes.0.stream', 'small', 'f.small f.small q.default'],
  ['f.routes.1.stream', 'tiny', 'f.big f.big f.small q.default'],
  ['q.streams', { rest: null, big: null }, 'f.big f.big f.small q.rest'],
  ['q.streams', { big: null }, 'f.big f.big f.small q.default'],
])('links after %s is set to %j', (at, value, links) => {
  const path = ['bolts', ...at.split('.')]
  const after = followStream(root, changed(root, [{ path, value }]), path)
  expect(tasksOf(after).flatMap(linksTo).map(({ from, stream }) => `${from}.${stream}`).join(' ')).toBe(links)
})

test('a setting that names an input follows its stream', () => {
  const before = read('bolts: {f: {routes: [{stream: a}, {stream: b}]}, t: {type: table, inputs: [f.a, f.b], rows: f.a, optional: [f.a], into: f.a}}').value
  const path = ['bolts', 'f', 'routes', '0', 'stream']
  const after = followStream(before, changed(before, [{ path, value: 'c' }]), path, () => ['rows', 'optional', 'cancel'])
  expect(tasksOf(after)[1]?.settings).toEqual({ type: 'table', inputs: ['f.c', 'f.b'], rows: 'f.c', optional: ['f.c'], into: 'f.a' })
})
