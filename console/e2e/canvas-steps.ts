// What a user does on the canvas.

import type { Locator, Page } from 'playwright-core'
import { expect } from 'vitest'
import { parse } from 'yaml'
import { type Gale, patiently } from './harness'

export const button = (within: Page | Locator, name: string) => within.getByRole('button', { name, exact: true })

export const card = (page: Page, ref: string) => page.getByRole('group', { name: `Task ${ref}`, exact: true })

export const field = (page: Page, name: string) => page.getByRole('textbox', { name, exact: true })

/** Clicks a port, such as 'route: sms', and a type in a group of what it offers. */
export async function add(page: Page, port: string, group: string, type: string) {
  await button(page, port).click()
  await page.getByRole('group', { name: group, exact: true }).getByRole('option', { name: type, exact: true }).click()
}

/** Waits until the canvas stands still. It glides for 200 ms when a panel has opened, and a drag meanwhile would miss. */
async function atRest(page: Page) {
  const place = () => page.locator('.react-flow__viewport').getAttribute('style')
  for (let before: string | null | undefined; before !== (await place()); ) {
    before = await place()
    await page.waitForTimeout(400)
  }
}

/** Drags from a port's dot to the middle of a card, or to its input port. */
export async function drag(page: Page, port: string, to: string, onto: 'card' | 'input' = 'card') {
  await atRest(page)
  await button(page, port).locator('..').locator('.react-flow__handle').hover()
  await page.mouse.down()
  const box = await (onto === 'card' ? card(page, to) : card(page, to).getByTitle('Input', { exact: true })).boundingBox()
  if (!box) throw new Error(`${to} is not on the canvas`)
  await page.mouse.move(box.x + box.width / 2, box.y + box.height / 2, { steps: 4 })
  await page.mouse.up()
}

export async function rename(page: Page, to: string) {
  await field(page, 'Reference').fill(to)
  await page.keyboard.press('Enter')
  await card(page, to).waitFor()
}

/** Saves, and returns the text on the disk. */
export async function save(page: Page, gale: Gale, file: string) {
  await page.getByText('Unsaved', { exact: true }).waitFor()
  await page.keyboard.press('ControlOrMeta+s')
  await expect.poll(() => page.getByText('Saved', { exact: true }).count(), patiently).toBe(1)
  return gale.read(file)
}

export const settings = (text: string) => parse(text) as Record<string, Record<string, Record<string, unknown>>>
