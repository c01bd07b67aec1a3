import type { Live, Measures, Shape } from '../api/types'
import type { Role } from '../graph/icons'
import { whole } from './format'

/** What can be wrong with a task, the gravest first. */
export const troubles = ['unplaced', 'waiting', 'failing', 'bottleneck'] as const
export type Trouble = (typeof troubles)[number]

export interface Task {
  shape: Shape
  role: Role
  /** Missing while no worker has spoken for it. */
  measures?: Measures
  troubles: Trouble[]
}

/** A problem in words, and the task that it is about, if any. */
export interface Finding {
  text: string
  ref?: string
  trouble?: Trouble
}

/** A topology at one moment, as the graph shows it. */
export interface Reading {
  live: Live
  tasks: Map<string, Task>
  findings: Finding[]
}

// A task that fails now and then stays marked between its failures, and does not blink.
const FAILING_LASTS = 10_000

/** Returns a function that takes the next reading. */
export function reader(load: () => Promise<Live>, now = Date.now): () => Promise<Reading> {
  const failedAt = new Map<string, number>()
  return async () => {
    const live = await load()
    live.components.filter((c) => c.failedRate > 0).forEach((c) => failedAt.set(c.component, now()))
    const tasks = live.shapes.map((shape): Task => {
      const measures = live.components.find((c) => c.component === shape.ref)
      const placed = !!measures?.workers.length
      const has: Record<Trouble, boolean> = {
        unplaced: !!measures?.unhealthy && !placed,
        waiting: !!measures?.unhealthy && placed,
        failing: now() - (failedAt.get(shape.ref) ?? -Infinity) < FAILING_LASTS,
        bottleneck: live.bottleneck === shape.ref,
      }
      return { shape, role: roleOf(shape), measures, troubles: troubles.filter((trouble) => has[trouble]) }
    })
    const byRef = new Map(tasks.map((task) => [task.shape.ref, task]))
    return { live, tasks: byRef, findings: findingsOf(live, byRef) }
  }
}

function roleOf(shape: Shape): Role {
  if (shape.spout) return 'spout'
  return shape.streams.some((stream) => stream !== 'error' && !(shape.join && stream === 'unmatched')) ? 'bolt' : 'sink'
}

function findingsOf({ problems, limit }: Live, tasks: Map<string, Task>): Finding[] {
  const findings = problems.map((text): Finding => {
    // The fleet quotes the references in its problems, and begins with the one at fault.
    const task = [...text.matchAll(/"(\w+)"/g)].map(([, ref = '']) => tasks.get(ref)).find(Boolean)
    return { text, ref: task?.shape.ref, trouble: task?.troubles.find((trouble) => trouble === 'unplaced' || trouble === 'waiting') }
  })
  for (const [ref, { measures, troubles }] of tasks) {
    if (measures && troubles.includes('failing')) {
      findings.push({ ref, trouble: 'failing', text: `"${ref}" is failing tuples, ${whole(measures.failed)} so far` })
    }
    if (limit && troubles.includes('bottleneck')) {
      findings.push({ ref, trouble: 'bottleneck', text: `"${ref}" is the bottleneck: ${limit}` })
    }
  }
  return findings
}

/** A spout's unacknowledged messages, or all the tuples at a bolt. */
export const queueOf = (m: Measures) => m.pending + m.queued + m.held + m.running

export const rateOf = (task: Task | undefined, stream: string) => new Map(Object.entries(task?.measures?.streamRates ?? {})).get(stream) ?? 0
