import { readFile } from 'node:fs/promises'
import { join } from 'node:path'
import type { Locator, Page } from 'playwright-core'
import { expect, test } from 'vitest'
import { box, button, openTask, saved } from './form-steps'
import { freePort, patiently, setUp, shot } from './harness'

async function openScript(page: Page, ref: string): Promise<Locator> {
  await button(await openTask(page, ref), 'Edit and test').click()
  return page.getByRole('dialog')
}

const part = (editor: Locator, name: string) => editor.getByRole('region', { name, exact: true }).getByRole('listitem')

const database = 'integrations:\n  shop: {type: sql, url: "sqlite:shop.db", create: true}\n'

const seed = `name: seed
${database}
spouts:
  begin: {type: start}
bolts:
  fill:
    type: sql
    integration: shop
    inputs: [begin]
    query: CREATE TABLE prices (sku TEXT, cents INTEGER); INSERT INTO prices VALUES ('tea', 350), ('cup', 900)
`

const shop = `name: shop
${database}
spouts:
  orders: {type: file, path: orders.jsonl}
bolts:
  prices:
    type: sql
    title: Price List
    integration: shop
    query: SELECT cents FROM prices WHERE sku = :sku
  sell_out:
    type: sql
    integration: shop
    query: DELETE FROM prices WHERE sku = :sku
  quote:
    type: script
    inputs: [orders]
    script: |
      function processRow(rowNo, row, context) {
        return row
      }
`

const quote = `function processRow(rowNo, row, context) {
  const price = bolt.withName("Price List").withParameter("sku", row.body.sku).mono()
  if (!price.result) throw new Error("no price for " + row.body.sku)
  script.log("priced", row.body.sku)
  bolt.withName("sell_out").withParameter("sku", row.body.sku).execute()
  return {id: row.body.id, cents: price.result.cents}
}
`

test('a test reads real rows, withholds a write, and shows the log and an error at its line', async () => {
  const gale = await setUp({ 'seed.yaml': seed, 'shop.yaml': shop })
  await gale.run('run', 'seed.yaml')
  const stored = () => Promise.all(['shop.db', 'shop.db-wal'].map((name) => readFile(join(gale.folder, name), 'hex').catch(() => '')))
  const before = await stored()
  const page = await gale.console('shop.yaml')
  const editor = await openScript(page, 'quote')
  await shot(page, 'script-empty')

  await box(editor, 'Script').fill('')
  await page.keyboard.type('bolt.withName("Pri')
  await editor.getByRole('option', { name: 'Price List' }).waitFor()
  await page.keyboard.press('Escape') // closes the list, and not the dialog
  await box(editor, 'Script').fill(quote)
  await box(editor, 'Sample rows').fill('{"body": {"id": 18446744073709551615, "sku": "tea"}}\n{"body": {"id": 2, "sku": "<b>pot</b>"}}')
  await page.keyboard.press('ControlOrMeta+Enter')

  await expect.poll(() => part(editor, 'Stream default').allTextContents(), patiently).toEqual(['{"id":18446744073709551615,"cents":350}'])
  expect(await part(editor, 'Log').allTextContents()).toEqual([expect.stringMatching(/^Line 4.*priced tea/)])
  expect(await part(editor, 'Withheld').allTextContents()).toEqual([expect.stringMatching(/^sell_out .*tea/s)])
  expect(await part(editor, 'Errors').allTextContents()).toEqual([expect.stringMatching(/^Line 3.*no price for <b>pot<\/b>/)])
  expect((await editor.locator('.cm-lintRange-error').allTextContents()).join('')).toMatch(/^if \(!price\.result\) throw/)
  await shot(page, 'script-tested')
  expect(await stored()).toEqual(before)

  await button(editor, 'Done').click()
  expect((await saved(page, gale, 'shop.yaml')).bolts.quote?.script).toBe(quote)
})

test('samples come from a dead letter and from a tap', async () => {
  const port = await freePort()
  const gale = await setUp({
    'live.yaml': `name: live
spouts:
  hook: {type: http, listen: "127.0.0.1:${port}"}
bolts:
  shout:
    type: script
    inputs: [hook]
    script: |
      function processRow(rowNo, row) {
        return {word: row.body.word.toUpperCase()}
      }
`,
  })
  const post = (body: string) => fetch(`http://127.0.0.1:${port}/`, { method: 'POST', body }).then((response) => response.ok, () => false)
  await gale.fleet()
  await gale.run('submit', 'live.yaml')
  await expect.poll(() => post('{"id":9007199254740993}'), patiently).toBe(true)
  const page = await gale.console('live.yaml')
  const editor = await openScript(page, 'shout')

  const letter = editor.getByRole('button', { name: /9007199254740993/ })
  await expect.poll(async () => {
    if (!(await letter.isVisible())) await button(editor, 'Dead letter').click()
    await editor.getByRole('group', { name: /dead letters/ }).waitFor()
    return letter.isVisible()
  }, patiently).toBe(true)
  await shot(page, 'script-letters')
  await letter.click()
  await expect.poll(() => box(editor, 'Sample rows').textContent(), patiently).toContain('"id":9007199254740993')
  await button(editor, 'Test').click()
  await expect.poll(() => part(editor, 'Errors').allTextContents(), patiently).toEqual([expect.stringMatching(/^Line 2.*toUpperCase/)])

  await box(editor, 'Sample rows').fill('')
  await button(editor, 'Tap').click()
  await editor.getByText('Listening to hook').waitFor()
  await expect.poll(async () => (await post('{"word":"gale"}')) && button(editor, 'Tap').isVisible(), patiently).toBe(true)
  await button(editor, 'Test').click()
  await expect.poll(() => part(editor, 'Stream default').allTextContents(), patiently).toEqual(Array(3).fill('{"word":"GALE"}'))
})

test('a script file is saved, but not over a change made meanwhile', async () => {
  const script = (note: string) => `function processRow(rowNo, row) { return {note: "${note}"} }\n`
  const gale = await setUp({ 'a.yaml': 'name: a\nbolts:\n  note: {type: script, script_file: note.js}\n', 'note.js': script('first') })
  gale.allow(/status of 409/)
  const page = await gale.console('a.yaml')
  const editor = await openScript(page, 'note')
  await box(editor, 'Script').fill(script('mine'))
  await button(editor, 'Test').click()
  await expect.poll(() => part(editor, 'Stream default').allTextContents(), patiently).toEqual(['{"note":"mine"}'])

  await gale.write('note.js', script('theirs'))
  await page.keyboard.press('Escape')
  await button(page.getByRole('dialog', { name: 'Save the script?' }), 'Save').click()
  await editor.getByText('has changed on the disk').waitFor()
  expect(await gale.read('note.js')).toBe(script('theirs'))
  await shot(page, 'script-conflict')
  await button(editor, 'Overwrite it').click()
  await editor.getByText('Saved in note.js').waitFor()
  expect(await gale.read('note.js')).toBe(script('mine'))
})

test("a join's rows have each parent, and a script added to a query gets the query's", async () => {
  const gale = await setUp({
    'a.yaml': `name: a
spouts:
  begin: {type: start}
bolts:
  left: {type: jq, inputs: [begin], query: "{n: 1}"}
  right: {type: jq, inputs: [begin], query: "{n: 2}"}
  both:
    type: script
    inputs: [left, right]
    join: true
    script: "function processRow(rowNo, row) { return {parents: Object.keys(row)} }"
`,
  })
  const page = await gale.console('a.yaml')
  await page.setViewportSize({ width: 1280, height: 720 })
  const editor = await openScript(page, 'both')
  await button(editor, 'Test').click()
  await expect.poll(() => part(editor, 'Stream default').allTextContents(), patiently).toEqual(['{"parents":["left","right"]}'])
  await button(editor, 'Done').click()

  await button(await openTask(page, 'left'), 'Add a script').click()
  await box(editor, 'Sample rows').fill('{"n": 7')
  await button(editor, 'Test').click()
  await editor.getByText('The row at line 1 is not JSON').waitFor()
  await box(editor, 'Sample rows').fill('{"n":7}')
  await button(editor, 'Test').click()
  await expect.poll(() => part(editor, 'Stream default').allTextContents(), patiently).toEqual(['{"n":7}'])
  await box(editor, 'Script').press('ControlOrMeta+End')
  await page.keyboard.type('context.')
  await editor.getByRole('option', { name: /^emit/ }).waitFor()
  await shot(page, 'script-small')
})
