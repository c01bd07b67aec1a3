import { expect, test } from 'vitest'
import { offers } from './completion'
import { rowOf } from './feed'
import { splitRows, withRow } from './rows'

test('rows stay as they are typed, on one line or on several', () => {
  expect(splitRows('{"id": 18446744073709551615}\n\n{\n "a": "}\\"",\n "b": [1.10]\n}\n')).toEqual(['{"id": 18446744073709551615}', '{\n "a": "}\\"",\n "b": [1.10]\n}'])
  expect(withRow('{"a":1}\n', '{\n  "b": 1.10\n}')).toBe('{"a":1}\n{"b": 1.10}')
})

test("a join's row has an event of each parent", () => {
  expect(rowOf({ kind: 'joined', streams: [], senders: ['a', 'b'] }, new Map([['b', '{"n":1.10}']]))).toBe('{"a":{},"b":{"n":1.10}}')
})

test('a bad row is named by its line', () => {
  expect(() => splitRows('{}\n\n{"a": ')).toThrow('line 3 is not JSON')
  expect(() => splitRows('{}\n[1]')).toThrow('line 2 is not an object')
})

test.each([
  ['bolt.withName("Price L', 7, 'Price List'],
  ['bolt.withName(', 0, 'prices'],
  ['bolt.withName("a")\n  .withParameter("k", f(1)).li', 2, 'list'],
  ['bolt.withName("a").list().', 0, 'results'],
  ["context.emit('", 0, 'big'],
  ['x = context.st', 2, 'state'],
  ['context.source.', 0, 'inbox'],
  ['{...context.source.inbox.body.', 0, 'id'],
  ['row.', 0, 'body'],
])('after %j, %i characters begin %s', (before, typed, label) => {
  const paths = [['body'], ['body', 'id']]
  const offered = offers(before, { bolts: ['prices', 'Price List'], streams: ['big'], parents: [{ ref: 'inbox', paths }], row: paths })
  expect(offered.typed).toBe(typed)
  expect(offered.options.map((option) => option.label)).toContain(label)
})
