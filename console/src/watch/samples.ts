import { useMemo, useSyncExternalStore } from 'react'

/** A tuple that the user has chosen, in a tap or a dead letter, to test a script with. */
export interface Sample {
  topology: string
  /** The component that emitted it, and so the parent of the bolts that can take it. */
  component: string
  /** Empty for what a sink has delivered. */
  stream: string
  /** JSON text. */
  tuple: string
}

const MOST = 100

// Only in memory, because tuples may hold what should not stay in a browser.
let samples: Sample[] = []
const listeners = new Set<() => void>()

export const sameSample = (a: Sample, b: Sample) => a.topology === b.topology && a.component === b.component && a.stream === b.stream && a.tuple === b.tuple

export function keepSample(sample: Sample) {
  samples = [sample, ...samples.filter((other) => !sameSample(other, sample))].slice(0, MOST)
  listeners.forEach((changed) => changed())
}

function subscribe(changed: () => void) {
  listeners.add(changed)
  return () => listeners.delete(changed)
}

/** Newest first. */
export function useSamples(topology: string): Sample[] {
  const all = useSyncExternalStore(subscribe, () => samples)
  return useMemo(() => all.filter((sample) => sample.topology === topology), [all, topology])
}
