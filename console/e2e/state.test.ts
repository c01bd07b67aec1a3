// The state of a running bolt.

import { expect, test } from 'vitest'
import { patiently, setUp, shot } from './harness'
import { inbox, notify, tally } from './watch-topologies'

test('a key is looked up, and the keys are browsed', async () => {
  const gale = await setUp()
  const { send } = await inbox(gale, (port) => notify(port) + tally)
  await gale.fleet()
  await gale.run('submit', 'notify.yaml')
  await send('{"kind":"42"}', '{"kind":"42"}', ...Array.from({ length: 59 }, (_, n) => JSON.stringify({ kind: `kind-${n}` })))
  await expect.poll(async () => (await gale.run('state', 'notify/tally')).trim().split('\n').length, patiently).toBe(60)

  const page = await gale.console()
  const button = (name: string) => page.getByRole('button', { name, exact: true })
  await page.getByRole('link', { name: 'notify', exact: true }).click()
  await page.getByRole('group', { name: 'Task route', exact: true }).click()
  await page.getByRole('complementary', { name: 'Task route' }).waitFor()
  expect(await button('Look up a key, or browse').count()).toBe(0)
  await page.getByRole('group', { name: 'Task tally', exact: true }).click()
  await button('Look up a key, or browse').click()

  const panel = page.getByRole('complementary', { name: 'State' })
  const entries = () => panel.getByRole('listitem').count()
  await expect.poll(entries, patiently).toBe(50)
  await shot(page, 'state-browsed')
  await button('Next page').click()
  await expect.poll(entries, patiently).toBe(10)
  expect(await button('Next page').isDisabled()).toBe(true)

  const key = panel.getByLabel('Key', { exact: true })
  await key.fill('42')
  await key.press('Enter')
  await panel.getByText(/"key": "42",\s+"value": 2/).waitFor()
  await shot(page, 'state-key')
  await send('{"kind":"42"}')
  await expect.poll(() => gale.run('state', 'notify/tally', '42'), patiently).toContain('"value":3')
  await button('Read again').click()
  await panel.getByText(/"value": 3/).waitFor()

  await key.fill('nobody')
  await button('Look up').click()
  await panel.getByText('This key has no state').waitFor()
  await key.fill('')
  await expect.poll(entries, patiently).toBe(50)
})
