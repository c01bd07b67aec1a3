import { once } from 'node:events'
import { type IncomingMessage, request } from 'node:http'
import { expect, test } from 'vitest'
import { patiently, serve, setUp, shot } from './harness'
import { inbox, notify, sms } from './watch-topologies'

test('without its token, the page says so and shows nothing', async () => {
  const gale = await setUp({ 'notify.yaml': notify(0) })
  const url = new URL(await gale.address(gale.start('console', 'notify.yaml')))
  gale.allow(/status of 401/)
  const page = await gale.open(url.origin)
  await page.getByText('the token is missing').waitFor()
  await shot(page, 'no-token')
  await page.goto(`${url.origin}/?token=wrong`)
  await page.getByText('the token is missing').waitFor()
  expect(await page.getByText('inbox').count()).toBe(0)

  await page.goto(url.href)
  await page.getByText('inbox').first().waitFor()
  expect(page.url()).not.toContain('token')
})

test('another origin or host name cannot use the API, even with the token', async () => {
  const gale = await setUp()
  const url = new URL(await gale.address(gale.start('console', 'new.yaml')))
  const other = await serve((_, response) => response.writeHead(200, { 'Content-Type': 'text/html' }).end('<title>Another page</title>'))
  const Authorization = `Bearer ${url.searchParams.get('token') ?? ''}`
  const save = { to: `${url.origin}/api/file`, Authorization, body: JSON.stringify({ file: 'new.yaml', text: 'name: saved\n', revision: '' }) }

  gale.allow(new RegExp(`${url.host}/api/file`))
  const page = await gale.open(other)
  const outcomes = await page.evaluate(async ({ to, Authorization, body }) => {
    const headers = { Authorization, 'Content-Type': 'application/json' }
    const tries = [fetch(`${to}?file=new.yaml`, { headers }), fetch(to, { method: 'POST', headers, body }), fetch(to, { method: 'POST', mode: 'no-cors', body })]
    return (await Promise.allSettled(tries)).map((outcome) => outcome.status)
  }, save)
  expect(outcomes).toEqual(['rejected', 'rejected', 'rejected'])

  // The browser hides why, so the same request is made without it.
  const status = async (headers: Record<string, string>) => {
    const [response] = (await once(request(save.to, { method: 'POST', headers }).end(save.body), 'response')) as [IncomingMessage]
    return response.resume().statusCode
  }
  expect(await status({ Authorization, Origin: other })).toBe(403)
  expect(await status({ Authorization, Host: `gale.example:${url.port}` })).toBe(403)
  expect(await status({ Origin: url.origin })).toBe(401)
  await expect(gale.read('new.yaml')).rejects.toThrow('ENOENT')
  expect(await status({ Authorization, Origin: url.origin })).toBe(200)
  expect(await gale.read('new.yaml')).toBe('name: saved\n')
})

/** A proxy that keeps all that the console answers, also of a tap, whose response never ends. */
async function record(url: URL) {
  const answers: { path: string; text: string }[] = []
  const origin = await serve((asked, response) => {
    const onward = request({ host: url.hostname, port: url.port, path: asked.url, method: asked.method, headers: asked.headers }, (answer) => {
      const kept = { path: asked.url?.split('?')[0] ?? '', text: JSON.stringify(answer.headers) }
      answers.push(kept)
      answer.on('data', (part: Buffer) => (kept.text += part.toString('latin1')))
      answer.pipe(response.writeHead(answer.statusCode ?? 502, answer.headers))
    })
    asked.pipe(onward).on('error', () => response.destroy())
    response.on('close', () => onward.destroy())
  })
  return { answers, url: `${origin}/${url.search}` }
}

test('no password reaches the page, from a variable or from the file', async () => {
  const MARKER = 'hunter2marker'
  const gale = await setUp({}, { SMS_TOKEN: `${MARKER}-variable`, SMTP_PASSWORD: `${MARKER}-mail` })
  const withSecrets = (port: number, version: string) =>
    notify(port).replace(
      'spouts:',
      `  written: {type: sms, url: "${gale.sms.url}", account: AC1, token: ${MARKER}-${version}}
  mail: {type: smtp, url: "${gale.mail.url.replace('//', `//gale:${MARKER}-url-${version}@`)}"}
  relay: {type: smtp, url: "\${SMTP_URL}", username: gale, password: "\${SMTP_PASSWORD}"}
spouts:`,
    ) +
    `  second: {type: sms, integration: written, inputs: [route.sms], from: "+15005550006", to: "+15005550002", text: hello}
  email: {type: email, integration: mail, inputs: [route.sms], from: gale@example.com, to: oncall@example.com, text: hello}
`
  const { port, repeat } = await inbox(gale, (port) => withSecrets(port, 'first'))
  await gale.fleet()
  await gale.run('submit', 'notify.yaml')
  await gale.write('notify.yaml', withSecrets(port, 'second'))
  await gale.run('submit', 'notify.yaml')
  await gale.write('notify.yaml', withSecrets(port, 'third'))
  // Some gateways repeat the login in their refusals.
  Object.assign(gale.sms, { status: 400, refusal: `no such number for ${MARKER}-variable, ${MARKER}-second` })
  repeat(sms('hello'))

  const { answers, url } = await record(new URL(await gale.address(gale.start('console', 'notify.yaml'))))
  const page = await gale.open(url)
  const press = (name: string | RegExp) => page.getByRole('button', { name, exact: true }).click()
  const follow = (name: string | RegExp) => page.getByRole('link', { name, exact: true }).click()
  const dialog = page.getByRole('dialog')
  await press(/^Submit/)
  await dialog.getByText(/written: token/).waitFor()
  await page.keyboard.press('Escape')

  await follow('Workers')
  await page.getByRole('table').waitFor()
  await follow('Topologies')
  await follow('notify')
  await press('Open second')
  await press('Tap second.error')
  await page.getByRole('list', { name: 'Tuples' }).getByRole('listitem').first().waitFor()
  await follow(/^Dead letters/)
  await page.getByRole('row', { name: /second.*no such number/ }).first().getByRole('button').click()
  await page.getByRole('complementary').getByText('no such number').waitFor()
  await follow('History')
  await press('Roll back to revision 1')
  await dialog.getByText(/written: token/).waitFor()
  await page.keyboard.press('Escape')
  gale.sms.status = 401
  await follow('Graph')
  await page.getByRole('button', { name: /is waiting/ }).first().waitFor()

  const views = ['session', 'file', 'check', 'difference', 'workers', 'topologies', ...['', '/tap', '/dead', '/history', '/rollback'].map((rest) => `topologies/notify${rest}`)]
  await expect.poll(() => views.filter((view) => !answers.some(({ path }) => path === `/api/${view}`)), patiently).toEqual([])
  expect(answers.flatMap(({ path, text }) => text.match(new RegExp(`.{0,80}${MARKER}.{0,20}`, 'g'))?.map((leak) => `${path}: ${leak}`) ?? [])).toEqual([])
})
