import { expect, test } from 'vitest'
import { type Box, layout, type Wire } from './layout'

const box = (id: string, ports?: string[]): Box => ({ id, width: 200, height: 100, ports })
const downwards = (nodes: Box[], edges: Wire[], ids: string[]) => {
  const places = layout(nodes, edges)
  return ids.toSorted((a, b) => (places.get(a)?.y ?? 0) - (places.get(b)?.y ?? 0))
}

test('children stand in the order of their ports', () => {
  const edges = ['b', 'c', 'a'].map((to) => ({ from: 'top', to, port: to }))
  expect(downwards([box('top', ['c', 'a', 'b']), box('a'), box('b'), box('c')], edges, ['a', 'b', 'c'])).toEqual(['c', 'a', 'b'])
})

test('children of one port stand in the order given', () => {
  const children = ['a', 'b', 'c', 'd']
  expect(downwards([box('top'), ...children.map((id) => box(id))], children.map((to) => ({ from: 'top', to })), children.toReversed())).toEqual(children)
})

test('a file with a cycle or a link to nothing can still be drawn', () => {
  const edges = [['a', 'b'], ['b', 'a'], ['a', 'a'], ['gone', 'a'], ['b', 'gone']].map(([from = '', to = '']) => ({ from, to }))
  const places = layout([box('a'), box('b')], edges)
  expect(Math.abs((places.get('a')?.x ?? 0) - (places.get('b')?.x ?? 0))).toBeGreaterThan(200)
})
