// Steps that the tests of forms and of the script editor share.

import type { Locator, Page } from 'playwright-core'
import { expect } from 'vitest'
import { parse } from 'yaml'
import { type Gale, patiently } from './harness'

/** Selects a task, wherever the canvas has put it, and returns its panel. */
export async function openTask(page: Page, ref: string): Promise<Locator> {
  await page.getByRole('group', { name: `Task ${ref}`, exact: true }).locator('header').dispatchEvent('click')
  const panel = page.getByRole('complementary', { name: `Settings of ${ref}`, exact: true })
  await panel.waitFor()
  return panel
}

export const box = (within: Locator, name: string) => within.getByRole('textbox', { name, exact: true })
export const button = (within: Locator, name: string) => within.getByRole('button', { name, exact: true })
export const choice = (within: Locator, name: string) => within.getByRole('combobox', { name, exact: true })
export const setting = (within: Locator, name: string) => within.getByRole('group', { name: `Setting ${name}`, exact: true })

/** Saves the topology, and returns what its file then says. */
export async function saved(page: Page, gale: Gale, file: string) {
  const before = await gale.read(file)
  await page.getByRole('button', { name: 'Save', exact: true }).click()
  await expect.poll(() => gale.read(file), patiently).not.toBe(before)
  return parse(await gale.read(file)) as Record<'integrations' | 'spouts' | 'bolts', Record<string, Record<string, unknown>>>
}
