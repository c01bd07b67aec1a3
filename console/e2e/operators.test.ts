// The stream operators are added, set up and run on the canvas.

import { expect, test } from 'vitest'
import { add, card, drag } from './canvas-steps'
import { box, button, choice, openTask, saved } from './form-steps'
import { patiently, setUp, shot } from './harness'

const shop = `name: shop
spouts:
  users: {type: file, path: users.jsonl}
  clicks: {type: file, path: clicks.jsonl}
`

const files = {
  'shop.yaml': shop,
  'users.jsonl': '{"user":"ada","plan":"pro","ms":1}\n',
  'clicks.jsonl': '{"user":"ada","ms":10}\n{"user":"ada","ms":20}\n{"user":"bob","ms":30}\n',
}

test('a table takes a second parent without a join, and offers its inputs as rows', async () => {
  const gale = await setUp(files)
  const page = await gale.console('shop.yaml')
  await add(page, 'clicks: on line', 'Bolts', 'table')
  const panel = await openTask(page, 'table')
  await choice(panel, 'rows').getByText('Link a second task to this one first').waitFor({ state: 'attached' })
  await drag(page, 'users: on line', 'table')
  await expect.poll(() => choice(panel, 'rows').getByRole('option').allTextContents(), patiently).toEqual(['Choose an input', 'clicks', 'users'])
  expect(await card(page, 'table').getByText('Merge').count()).toBe(0)
  expect(await page.getByText('by key', { exact: true }).count()).toBe(2)
  await choice(panel, 'rows').selectOption('users')
  await box(panel, 'key').fill('.body.user')
  await box(panel, 'value').fill('.body.plan')
  await box(panel, 'into').fill('plan')
  await expect.poll(() => panel.getByRole('alert').count(), patiently).toBe(0)
  await shot(page, 'table')
  expect((await saved(page, gale, 'shop.yaml')).bolts.table).toEqual({ type: 'table', inputs: ['clicks', 'users'], rows: 'users', key: '.body.user', value: '.body.plan', into: 'plan' })
})

test('an aggregate has the options of its function', async () => {
  const gale = await setUp({ ...files, 'shop.yaml': `${shop}bolts:\n  stats: {type: window, inputs: [clicks], size: 1m, aggregate: {p: {percentile: .body.ms, at: 95}}}\n` })
  const page = await gale.console('shop.yaml')
  const panel = await openTask(page, 'stats')
  expect(await box(panel, 'aggregate.p.at').inputValue()).toBe('95')
  await choice(panel, 'Function of aggregate.p').selectOption('top')
  await box(panel, 'aggregate.p.by').fill('.body.ms')
  await box(panel, 'aggregate.p.n').fill('3')
  expect(await button(panel, 'Remove aggregate.p').count()).toBe(1)
  await shot(page, 'aggregates')
  expect((await saved(page, gale, 'shop.yaml')).bolts.stats?.aggregate).toEqual({ p: { top: '.body.ms', by: '.body.ms', n: 3 } })
})
