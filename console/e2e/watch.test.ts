import type { Page } from 'playwright-core'
import { expect, test } from 'vitest'
import { openTask } from './form-steps'
import { freePort, patiently, setUp, shot } from './harness'
import { inbox, notify, sms, tally } from './watch-topologies'

const button = (within: Pick<Page, 'getByRole'>, name: string | RegExp) => within.getByRole('button', { name, exact: true })
const card = (page: Page, ref: string) => page.getByRole('group', { name: `Task ${ref}`, exact: true })
const state = (page: Page, text: string) => page.getByRole('group', { name: 'State' }).getByText(text, { exact: true }).waitFor()
const follow = (page: Page, name: string | RegExp) => page.getByRole('link', { name, exact: true }).click()

const markup = '<img src=x onerror="document.title=1"><script>document.title=1</script>'

async function expectNoMarkup(page: Page) {
  expect(await page.locator('main img, main script').count()).toBe(0)
  expect(await page.title()).not.toBe('1')
}

async function watchNotify() {
  const gale = await setUp()
  const messages = await inbox(gale)
  await gale.fleet()
  await gale.run('submit', 'notify.yaml')
  const page = await gale.console()
  await follow(page, 'notify')
  await state(page, 'running')
  return { gale, page, ...messages }
}

test('the lists say what to run, fill by themselves, and outlast an outage', async () => {
  const gale = await setUp()
  const address = `127.0.0.1:${await freePort()}`
  const { repeat } = await inbox(gale)
  const server = await gale.server('--listen', address)
  const command = gale.start('console', '--nats', address)
  const page = await gale.open(await gale.address(command))
  await page.getByText('gale submit FILE').waitFor()
  await shot(page, 'topologies-empty')
  await follow(page, 'Workers')
  await page.getByText('gale worker', { exact: true }).waitFor()
  await shot(page, 'workers-empty')

  gale.start('worker', '--nats', address, '--name', 'first', '--label', 'role=sms')
  await page.getByRole('row', { name: /first.*ready.*role=sms/ }).waitFor()
  await shot(page, 'workers')
  await gale.run('submit', '--nats', address, 'notify.yaml')
  await follow(page, 'Topologies')
  await page.getByRole('row', { name: /notify running 1 4 1/ }).waitFor()
  await follow(page, 'notify')
  await page.getByText('No problems').waitFor()

  await button(page, 'Tap route.sms').click()
  await page.getByText('Waiting for tuples').waitFor()

  gale.allow(/status of 50\d|net::ERR_/)
  await server.stop()
  await page.getByRole('alert').getByText('Cannot reach the server').first().waitFor()
  await state(page, 'unknown')
  await shot(page, 'outage')
  await gale.server('--listen', address)
  await page.getByText('No problems').waitFor()
  await state(page, 'running')
  repeat(sms('after the outage'))
  await page.getByRole('listitem').getByText('after the outage').first().waitFor()

  await command.stop()
  await page.getByRole('alert').getByText('Gale does not answer').first().waitFor()
  expect(await card(page, 'sms').isVisible()).toBe(true)
})

test('the graph shows rates, and marks a slow, a waiting and a failing bolt without moving', async () => {
  const { gale, page, send, repeat } = await watchNotify()
  const places = () => Promise.all(['inbox', 'route', 'sms', 'drop'].map((ref) => card(page, ref).boundingBox()))
  await page.getByText('No problems').waitFor()
  expect(await button(page, 'Tap route.other').textContent()).toBe('0/s')
  const before = await places()
  const [link, from, to] = [await page.getByLabel('Link from inbox.default to route').boundingBox(), ...before]
  expect(link?.x).toBeGreaterThan((from?.x ?? NaN) + 180)
  expect(link?.x).toBeLessThan(to?.x ?? NaN)

  gale.sms.delay = 100
  await send(...Array<string>(200).fill(sms('hello')))
  repeat(sms('hello'), sms('hello'), '{"kind":"other"}')
  await expect.poll(() => button(page, 'Tap route.other').textContent(), patiently).toMatch(/^[1-9][\d.]*\/s$/)
  await card(page, 'sms').getByText('Bottleneck').waitFor()
  expect(await card(page, 'route').getByText('Bottleneck').count()).toBe(0)
  expect(await places()).toEqual(before)
  await shot(page, 'graph')

  const animation = () => page.getByLabel('Link from route.other to drop').locator('path').first().evaluate((path) => getComputedStyle(path).animationName)
  await expect.poll(animation, patiently).toBe('watch-flow')
  await page.emulateMedia({ reducedMotion: 'reduce' })
  expect(await animation()).toBe('none')

  gale.sms.status = 503
  await card(page, 'sms').getByText('Waiting').waitFor()
  await button(page.getByRole('region', { name: 'Problems' }), /"sms" on a is waiting/).click()
  await page.getByRole('complementary', { name: 'Task sms' }).getByText(/503/).waitFor()
  await shot(page, 'task')

  await follow(page, 'Topologies')
  await page.getByRole('row', { name: /notify.*"sms" on a is waiting/ }).waitFor()
  await shot(page, 'topologies')

  await follow(page, 'notify')
  gale.sms.status = 400
  await card(page, 'sms').getByText('Failing').waitFor()
})

test('a link is tapped, and its tuples stay as they are', async () => {
  const { gale, page, send, repeat } = await watchNotify()
  const taps = new Set<unknown>()
  page.on('request', (request) => request.url().includes('/tap?') && taps.add(request))
  page.on('requestfailed', (request) => taps.delete(request))
  page.on('requestfinished', (request) => taps.delete(request))
  const body = `{"kind":"other","id":9007199254740993,"price":1.10,"note":${JSON.stringify(markup)}}`
  const stop = repeat(body, sms('hello'))

  await page.getByLabel('Link from route.other to drop').click()
  const tap = page.getByRole('complementary', { name: 'Tap' })
  const rows = tap.getByRole('listitem')
  await rows.nth(3).waitFor()
  await rows.first().getByRole('button').click()
  await tap.getByText('paused').waitFor()
  const shown = await tap.locator('pre').textContent()
  expect(shown).toContain('\n    "id": 9007199254740993,\n    "price": 1.10,\n')
  expect(shown).toContain(JSON.stringify(markup))
  await expectNoMarkup(page)
  await shot(page, 'tap')
  await button(tap, 'Copy the tuple').click()
  await expect.poll(() => page.evaluate(() => navigator.clipboard.readText()), patiently).toContain(body)
  await button(tap, 'Clear').click()
  await tap.getByText('0 tuples').waitFor()

  await button(page, 'Tap inbox.default').click()
  const filter = async (where: string) => {
    await tap.getByRole('textbox', { name: 'Condition' }).fill(where)
    await button(tap, 'Filter').click()
  }
  gale.allow(/status of 400/)
  await filter('.body.kind ==')
  await tap.getByRole('alert').waitFor()
  await tap.getByText('off', { exact: true }).waitFor()
  await filter('.body.kind == "sms"')
  await rows.nth(3).waitFor()
  expect((await rows.allTextContents()).filter((row) => !row.includes('"kind":"sms"'))).toEqual([])

  await button(page, 'Open sms').click()
  await button(page, 'Tap what sms delivers').click()
  await rows.getByText('hello').first().waitFor()

  stop()
  repeat(...Array<string>(150).fill('{"kind":"other"}'))
  await button(page, 'Tap route.other').click()
  await tap.getByText(/The last 200 of/).waitFor()
  expect(await rows.count()).toBe(200)
  await expect
    .poll(async () => {
      await send(...Array<string>(10_000).fill('{"kind":"other"}'))
      return tap.getByText('This is a sample').count()
    }, { ...patiently, interval: 1000 })
    .toBe(1)
  await shot(page, 'tap-sampling')
  expect(taps.size).toBe(1)
  await button(tap, 'Close panel').click()
  await expect.poll(() => taps.size, patiently).toBe(0)
})

test('a tap traces messages, and a dead letter is mended before its replay', async () => {
  const { gale, page, repeat } = await watchNotify()
  Object.assign(gale.sms, { status: 400, refusal: markup })
  const stop = repeat(sms('hello'))
  await button(page, 'Tap route.sms').click()
  const tap = page.getByRole('complementary', { name: 'Tap' })
  await tap.getByText('Traces', { exact: true }).click()
  await tap.getByRole('list', { name: 'Traces' }).getByRole('button').first().click()
  const steps = tap.getByRole('list', { name: 'Steps' }).getByRole('listitem')
  await steps.nth(2).waitFor()
  expect(await steps.locator('b').allTextContents()).toEqual(['inbox', 'route', 'sms'])
  expect(await steps.nth(1).textContent()).toContain('1 tuple on sms')
  expect(await steps.nth(2).textContent()).toContain('failed: ')
  await expectNoMarkup(page)
  await shot(page, 'trace')
  stop()

  await follow(page, /^Dead letters/)
  await page.getByRole('row').filter({ hasText: 'hello' }).first().getByRole('button').click()
  const panel = page.getByRole('complementary', { name: 'Dead letter' })
  await panel.getByText('inbox', { exact: true }).waitFor()
  await button(panel, 'Edit').click()
  const editor = panel.getByRole('textbox', { name: 'Edited tuple' })
  await shot(page, 'dead-edit')
  gale.allow(/status of 400/)
  await editor.fill('[1]')
  await button(panel, 'Replay the edited tuple').click()
  await page.getByText('a tuple is an object').waitFor()
  gale.sms.status = 200
  await editor.fill(`{"body":${sms('mended')}}`)
  await button(panel, 'Replay the edited tuple').click()
  await expect.poll(() => gale.sms.received, patiently).toContain('mended')
})

test('dead letters are browsed and replayed', async () => {
  const { gale, page, send } = await watchNotify()
  await follow(page, 'Dead letters')
  await page.getByText('No dead letters').waitFor()
  await shot(page, 'dead-empty')
  Object.assign(gale.sms, { status: 400, refusal: markup })
  const texts = Array.from({ length: 53 }, (_, n) => `message ${n}.`)
  await send(...texts.map(sms))
  await page.getByText('1–50 of 53').waitFor()
  gale.sms.status = 201

  await follow(page, 'Graph')
  await button(page, 'Open sms').click()
  await follow(page, 'See its dead letters')
  expect(await page.getByRole('combobox', { name: 'Component' }).inputValue()).toBe('sms')
  const row = (text: string) => page.getByRole('row').filter({ hasText: text })
  await row('message 1.').getByRole('button').click()
  const panel = page.getByRole('complementary', { name: 'Dead letter' })
  await panel.getByText(markup).waitFor()
  await panel.getByText('"text": "message 1."').waitFor()
  await expectNoMarkup(page)
  await shot(page, 'dead')
  await button(panel, 'Use as a sample').click()
  await button(panel, 'Kept for the script editor').waitFor()
  await button(panel, 'Replay this letter').click()
  await expect.poll(() => gale.sms.received, patiently).toEqual(['message 1.'])
  await page.getByRole('status').getByText(/replay/i).waitFor()
  await page.getByText('1–50 of 52').waitFor()
  await shot(page, 'dead-replayed')

  await button(page, 'Next page').click()
  await page.getByText('51–52 of 52').waitFor()
  await page.getByRole('checkbox', { name: 'Select this page' }).check()
  await button(page, 'Replay 2 selected').click()
  await page.getByText('1–50 of 50').waitFor()
  await expect.poll(() => gale.sms.received.length, patiently).toBe(3)

  await button(page, 'Replay all…').click()
  await shot(page, 'dead-confirm')
  await button(page.getByRole('dialog'), 'Replay 50 letters').click()
  await page.getByText('sms has no dead letters').waitFor()
  await expect.poll(() => gale.sms.received.toSorted(), patiently).toEqual(texts.toSorted())

  gale.sms.status = 400
  const large = sms('"quoted", '.repeat(50_000))
  await send(large)
  await row('quoted').getByRole('button').click()
  await panel.getByText('This is its first 200,000 characters').waitFor()
  await button(panel, 'Copy the tuple').click()
  await expect.poll(async () => (await page.evaluate(() => navigator.clipboard.readText())).includes(large), patiently).toBe(true)
})

test('a topology is paused, resumed, scaled and rolled back', async () => {
  const { gale, page, port, send } = await watchNotify()
  await button(page, 'Pause').click()
  await state(page, 'paused')
  await send(sms('held'))
  expect(await gale.run('list')).toContain('paused')
  await button(page, 'Resume').click()
  await state(page, 'running')
  await expect.poll(() => gale.sms.received, patiently).toEqual(['held'])

  await button(page, 'Open route').click()
  await page.getByRole('spinbutton', { name: 'Tasks' }).fill('3')
  await button(page, 'Scale').click()
  await card(page, 'route').getByText('3 tasks').waitFor()
  await state(page, 'revision 2')

  await follow(page, 'History')
  await button(page, 'Roll back to revision 1').click()
  const dialog = page.getByRole('dialog')
  await dialog.getByText(/route: parallelism: 3 ->/).waitFor()
  await button(dialog, 'Roll back').click()
  await page.getByRole('row', { name: /^3 current/ }).waitFor()
  await shot(page, 'history')
  await follow(page, 'Graph')
  await card(page, 'route').getByText('filter', { exact: true }).waitFor()

  await gale.write('notify.yaml', notify(port) + tally)
  await gale.run('submit', 'notify.yaml')
  await send(sms('counted'))
  await card(page, 'tally').getByText('keys 1').waitFor()
  await follow(page, 'History')
  await button(page, 'Roll back to revision 3').click()
  await dialog.getByText(/the state of "tally"/).waitFor()
  expect(await button(dialog, 'Roll back').isDisabled()).toBe(true)
  await shot(page, 'rollback')
  await dialog.getByRole('checkbox').check()
  await button(dialog, 'Roll back').click()
  await page.getByRole('row', { name: /^5 current/ }).waitFor()
  expect(await gale.run('status', 'notify')).not.toContain('tally')

  gale.allow(/status of 404/)
  await gale.run('kill', 'notify')
  await button(page, 'Pause').click()
  await page.getByRole('alert').getByText(/notify/).waitFor()
  await shot(page, 'refused')
})

test('gale run --console opens on its topology, without the steering', async () => {
  const gale = await setUp()
  const { repeat } = await inbox(gale)
  const page = await gale.open(await gale.address(gale.start('run', '--console', 'notify.yaml')))
  gale.allow(/status of 404/) // the page may be up before the topology
  repeat(sms('hello'))
  await expect.poll(() => button(page, 'Tap route.sms').textContent(), patiently).toMatch(/^[1-9]/)
  await button(page, 'Open route').click()
  const panel = page.getByRole('complementary', { name: 'Task route' })
  await panel.waitFor()
  expect(await button(page, /Pause|Scale/).or(page.getByRole('link', { name: 'History' })).count()).toBe(0)
  await shot(page, 'run')
  await button(panel, 'Tap route.sms').click()
  await page.getByRole('listitem').getByText('hello').first().waitFor()
})

test('a tapped tuple that is kept reaches the script editor', async () => {
  const gale = await setUp()
  const { repeat } = await inbox(gale, (port) => notify(port) + tally)
  await gale.fleet()
  await gale.run('submit', 'notify.yaml')
  repeat('{"kind":"other","id":9007199254740993}')
  const page = await gale.console('notify.yaml')
  await follow(page, 'Topologies')
  await follow(page, 'notify')
  await button(page, 'Tap inbox.default').click()
  await page.getByRole('list', { name: 'Tuples' }).getByRole('button').first().press('Enter')
  await button(page, 'Use as a sample').click()
  await button(page, 'Kept for the script editor').waitFor()

  await follow(page, 'Edit')
  await button(await openTask(page, 'tally'), 'Edit and test').click()
  await button(page, 'Kept (1)').click()
  await button(page, /9007199254740993/).click()
  await page.getByRole('textbox', { name: 'Sample rows' }).getByText('9007199254740993').waitFor()
})

test('a backlog, a join and tasks that cannot be placed are shown', async () => {
  const more = `  pair:
    type: discard
    title: Pairs of orders and their payments
    join: true
    inputs: [inbox, route.sms]
  errors: {type: log, inputs: [route.error]}
`
  const gale = await setUp()
  const { port, send } = await inbox(gale)
  const durable = notify(port).replace('[route.sms]', '[{from: route, stream: sms, durable: true}]') + more
  await gale.write('notify.yaml', durable)
  await gale.write('far.yaml', notify(0).replace('notify', 'far').replaceAll(/^( +)(type: (?:filter|sms))$/gm, '$1$2\n$1placement: {role: far}'))
  await gale.fleet()
  await gale.run('submit', 'notify.yaml')
  gale.start('submit', 'far.yaml')
  gale.sms.status = 503
  await send(sms('one'), sms('two'), sms('three'))
  const page = await gale.console()
  await follow(page, 'notify')
  await card(page, 'sms').getByText('backlog 3').waitFor()
  await card(page, 'pair').getByText(/join/).waitFor()
  await shot(page, 'graph-kinds')

  await follow(page, 'Topologies')
  await follow(page, 'far')
  await state(page, 'waiting')
  await card(page, 'route').getByText('Unplaced').waitFor()
  await button(page, 'In full').click()
  await shot(page, 'unplaced')
  await button(page, /"sms" cannot be placed/).last().click()
  await page.getByRole('complementary', { name: 'Task sms' }).getByText(/role=far/).waitFor()
})

test('among 50 tasks, those in trouble can be read and reached', async () => {
  const chains = Array.from({ length: 45 }, (_, n) => `  step_${n}: {type: filter, inputs: [${n < 7 ? 'inbox' : `step_${n - 7}`}], routes: [{stream: default}]}\n`)
  const broken = `  broken: {type: script, inputs: [step_30], script: "function processRow() { throw new Error('no price') }"}\n`
  const gale = await setUp()
  const { send, repeat } = await inbox(gale, (port) => notify(port) + chains.join('') + broken)
  await gale.fleet()
  await gale.run('submit', 'notify.yaml')
  gale.sms.delay = 500
  await send(...Array<string>(100).fill(sms('hello')))
  repeat(sms('hello'))
  const page = await gale.console()
  await page.setViewportSize({ width: 1280, height: 720 })
  await follow(page, 'notify')
  for (const flag of [card(page, 'sms').getByText('Bottleneck'), card(page, 'broken').getByText('Failing')]) {
    const [box, canvas] = [await flag.boundingBox(), await page.locator('.watch-graph').boundingBox()]
    expect(box?.height).toBeGreaterThan(16)
    expect(box?.y).toBeGreaterThan(canvas?.y ?? Infinity)
  }
  expect(await page.getByRole('group', { name: /^Task / }).count()).toBe(50)
  expect((await card(page, 'broken').boundingBox())?.width).toBeLessThan(100)
  await shot(page, 'graph-50')
  await button(page, /"broken" is failing/).click()
  await expect.poll(async () => (await card(page, 'broken').boundingBox())?.width, patiently).toBeGreaterThan(150)
  await shot(page, 'graph-50-task')
})
