import { CirclePause, Gauge, Hourglass, type LucideIcon, OctagonX, RotateCw, Snail, TimerOff, TriangleAlert, Unplug } from 'lucide-react'
import type { Finding } from '../api/types'
import type { Tone } from '../ui/parts'

// A condition has a word and a shape, so that none depends on its colour. One that is not listed here gets a triangle.
const icons: Record<string, LucideIcon> = {
  unplaced: Unplug,
  waiting: Hourglass,
  stalled: TimerOff,
  failing: OctagonX,
  retrying: RotateCw,
  straggling: Snail,
  held: CirclePause,
  bottleneck: Gauge,
  throttled: CirclePause,
}

export const toneOf = ({ severity }: Finding): Tone => (severity === 'error' ? 'bad' : 'warn')

export function FindingIcon({ finding: { condition = '' } }: { finding: Finding }) {
  const Icon = icons[condition] ?? TriangleAlert
  return <Icon />
}

export function Flag({ finding }: { finding: Finding }) {
  return (
    <span className={`watch-flag ${toneOf(finding)}`} title={finding.text}>
      <FindingIcon finding={finding} /> {finding.condition?.replace(/^./, (first) => first.toUpperCase())}
    </span>
  )
}
