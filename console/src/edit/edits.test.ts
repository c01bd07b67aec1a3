import { expect, test } from 'vitest'
import { draw } from './canvas/drawing'
import { arrange, extend } from './canvas/positions'
import { addLink, changeLink, followRename, removeLink, removeTask } from './edits'
import { read } from './text/read'
import { getIn, rekeyed, type Settings } from './text/settings'
import { ANY, type Link, linksTo, tasksOf } from './topology'

const root = read(`
spouts:
  s: {type: start}
  later: {type: start, after: a.error}
bolts:
  a: {type: jq, inputs: s}
  b: {type: jq, inputs: [{from: a, durable: true, max_backlog: 1MiB}]}
  ab: {type: jq, inputs: [a.error, b], join: {within: 1h}}
`).value

const bolt = (settings: Settings, ref: string) => getIn(settings, ['bolts', ref])
const into = (settings: Settings, ref: string) => tasksOf(settings).flatMap(linksTo).find((link) => link.to === ref) as Link

test('a second parent makes a join, and a second stream of one parent does not', () => {
  expect(bolt(addLink(root, { from: 's', stream: 'end' }, 'a'), 'a')).toEqual({ type: 'jq', inputs: ['s', 's.end'] })
  expect(bolt(addLink(root, { from: 's', stream: 'default' }, 'b'), 'b')).toMatchObject({ join: true })
})

test('a merge stays one with a third parent', () => {
  const merged = read('bolts: {a: {}, b: {}, c: {}, d: {inputs: [a, b]}}').value
  expect(bolt(addLink(merged, { from: 'c', stream: 'default' }, 'd'), 'd')).toEqual({ inputs: ['a', 'b', 'c'] })
})

test.each([
  ['ab', 'default', 'a', 'cycle: a → b → ab → a'],
  ['a', 'default', 'a', 'cycle: a → a'],
  ['later', 'default', 'a', 'cycle: a → later → a'],
  ['a', 'default', 'b', 'already reads'],
  ['b', 'default', 'later', 'already starts after'],
  ['s', ANY, 'b', 'only start a spout'],
])('refuses %s.%s to %s', (from, stream, to, why) => expect(() => addLink(root, { from, stream }, to)).toThrow(why))

test('going back to one parent removes the join', () => {
  expect(bolt(removeLink(root, into(root, 'ab')), 'ab')).toEqual({ type: 'jq', inputs: ['b'] })
})

test('a removed task takes its links with it', () => {
  expect(removeTask(root, 'a')).toEqual({ spouts: { s: { type: 'start' }, later: { type: 'start' } }, bolts: { b: { type: 'jq' }, ab: { type: 'jq', inputs: ['b'] } } })
})

test('a link is written in the shortest way that says it', () => {
  expect(bolt(changeLink(root, into(root, 'b'), { durable: false }), 'b')).toMatchObject({ inputs: ['a'] })
  expect(bolt(changeLink(root, into(root, 'ab'), { grouping: 'fields', fields: ['k'] }), 'ab')).toMatchObject({ inputs: [{ from: 'a', stream: 'error', grouping: 'fields', fields: ['k'] }, 'b'] })
})

test('a rename reaches links in every form, and the task’s own code', () => {
  const renamed = followRename(rekeyed(root, 'bolts', 'a', 'z'), 'a', 'z', [{ path: ['bolts', 'a', 'script'], value: 'new' }])
  expect(tasksOf(renamed).flatMap(linksTo).map(({ from, stream, to }) => `${from}.${stream}>${to}`)).toEqual(['z.error>later', 's.default>z', 'z.default>b', 'z.error>ab', 'b.default>ab'])
  expect(bolt(renamed, 'z')).toMatchObject({ script: 'new' })
})

test('a new card moves no other, and covers none', () => {
  const check = { problems: [], streams: {} }
  const catalog = { spouts: [], bolts: [], integrations: [] }
  const before = draw(root, check, catalog)
  const positions = arrange(before)
  const more = addLink({ ...root, bolts: { ...(root.bolts as Settings), c: {} } }, { from: 's', stream: 'default' }, 'c')
  const after = extend(positions, before.cards, draw(more, check, catalog))
  expect([...after].slice(0, -1)).toEqual([...positions])
  expect(after.get('c')?.y).toBeGreaterThan((after.get('a')?.y ?? Infinity) + 100)
})
