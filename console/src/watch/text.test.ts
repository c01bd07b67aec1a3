import { expect, test } from 'vitest'
import { duration, rate } from './format'
import { pretty } from './pretty'

test('pretty indents as JSON.stringify does', () => {
  const value = { a: [1, { b: null }, [], {}], 'c:, {': 'say "x", \\', d: '  [ ]  ' }
  expect(pretty(JSON.stringify(value))).toBe(JSON.stringify(value, null, 2))
  expect(pretty(JSON.stringify(value, null, 5))).toBe(JSON.stringify(value, null, 2))
})

test('pretty keeps the digits of numbers, and the order of keys', () => {
  expect(pretty('{"b":9007199254740993,"2":1.10,"1":-1e400}')).toBe('{\n  "b": 9007199254740993,\n  "2": 1.10,\n  "1": -1e400\n}')
})

test('pretty leaves alone a string that is cut short', () => {
  expect(pretty('{"a":"x, \\"y\\": [')).toBe('{\n  "a": "x, \\"y\\": [')
})

test('pretty grows in proportion to a deep tuple', () => {
  expect(pretty('['.repeat(5000) + ']'.repeat(5000)).length).toBeLessThan(40 * 10_000)
})

test('figures are short', () => {
  expect([0, 0.04, 0.96, 2.54, 48.6, 1234, 2_500_000].map(rate)).toEqual(['0/s', '0/s', '1/s', '2.5/s', '49/s', '1.23K/s', '2.5M/s'])
  expect([0, 1.23e-6, 0.0412, 0.5, 2, 90].map(duration)).toEqual(['–', '1.2 µs', '41 ms', '500 ms', '2 s', '1.5 min'])
})
