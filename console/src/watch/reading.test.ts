import { expect, test } from 'vitest'
import type { Live, Measures } from '../api/types'
import { rateOf, reader } from './reading'

const counts = { ackedRate: 0, failedRate: 0, capacity: 0, latencySeconds: 0, acked: 0, failed: 0, retried: 0, deadLetters: 0, pending: 0, queued: 0, held: 0, running: 0, lag: 0 }

function live(measures: Partial<Measures>, problems: string[] = []): Live {
  const shape = { ref: 'sms', title: '', type: 'sms', spout: false, single: false, join: false, parallelism: 1, streams: ['error'] }
  const components = [{ component: 'sms', workers: ['a'], streamRates: {}, ...counts, ...measures }]
  return { name: 'notify', state: 'running', paused: false, revision: 1, problems, shapes: [shape], links: [], components, deadLetters: 0 }
}

test('a task stays marked as failing for ten seconds', async () => {
  let now = 0
  const read = reader(
    () => Promise.resolve(live({ failedRate: now === 1000 ? 1 : 0 })),
    () => now,
  )
  const marks = []
  for (now of [0, 1000, 10_000, 11_000]) marks.push((await read()).tasks.get('sms')?.troubles)
  expect(marks).toEqual([[], ['failing'], ['failing'], []])
})

test('a problem leads to its task, if it names one', async () => {
  const problems = ['"sms" cannot be placed: no worker has the type "sms"', 'worker sms does not answer']
  const { findings } = await reader(() => Promise.resolve(live({ workers: [], unhealthy: 'no worker' }, problems)))()
  expect(findings).toEqual([{ text: problems[0], ref: 'sms', trouble: 'unplaced' }, { text: problems[1] }])
})

test('a stream may have the name of a method of objects', async () => {
  const { tasks } = await reader(() => Promise.resolve(live({})))()
  expect(rateOf(tasks.get('sms'), 'constructor')).toBe(0)
})
