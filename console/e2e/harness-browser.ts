import { existsSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { chromium, type Page } from 'playwright-core'
import { expect, onTestFinished } from 'vitest'

const names = ['chromium', 'chromium-browser', 'google-chrome']
const offline = ['--disable-gpu', '--disable-quic', '--no-first-run', '--disable-background-networking', '--disable-component-update', '--disable-sync']

function findBrowser(): string {
  const folders = (process.env.PATH ?? '').split(delimiter)
  const found = process.env.CHROMIUM || names.flatMap((name) => folders.map((folder) => join(folder, name))).find((path) => existsSync(path))
  return found ?? expect.fail(`none of ${names.join(', ')} is on PATH; install one, or set CHROMIUM to a browser's path`)
}

/** A page in a browser of its own, with an empty profile. The test fails if it logs an error that is not allowed, or asks another origin. */
export async function openPage(origin: string, allowed: RegExp[]): Promise<Page> {
  const browser = await chromium.launch({ executablePath: findBrowser(), args: offline })
  const faults: string[] = []
  onTestFinished(async () => {
    await browser.close()
    expect(faults.filter((fault) => !allowed.some((pattern) => pattern.test(fault)))).toEqual([])
  })
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 }, locale: 'en-US', permissions: ['clipboard-read', 'clipboard-write'] })
  page.setDefaultTimeout(45_000)
  page.on('pageerror', (error) => faults.push(`page error: ${error.stack ?? error.message}`))
  page.on('console', (message) => {
    if (message.type() === 'error') faults.push(`console error: ${message.text()} (${message.location().url})`)
  })
  page.on('request', (request) => {
    if (new URL(request.url()).origin !== origin) faults.push(`request to another origin: ${request.url()}`)
  })
  return page
}

/** If $SHOTS names a folder, writes NAME-dark.png and NAME-light.png there. */
export async function shot(page: Page, name: string) {
  const folder = process.env.SHOTS
  if (!folder) return
  for (const colorScheme of ['dark', 'light'] as const) {
    await page.emulateMedia({ colorScheme })
    await page.screenshot({ path: join(folder, `${name}-${colorScheme}.png`), animations: 'disabled' })
  }
}
