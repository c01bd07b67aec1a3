import { Gauge, Hourglass, type LucideIcon, OctagonX, Unplug } from 'lucide-react'
import type { Tone } from '../ui/parts'
import type { Trouble } from './reading'

/** Each trouble has a word and a shape, so that none depends on its colour. */
export const looks: Record<Trouble, { word: string; tone: Tone; Icon: LucideIcon }> = {
  unplaced: { word: 'Unplaced', tone: 'bad', Icon: Unplug },
  waiting: { word: 'Waiting', tone: 'bad', Icon: Hourglass },
  failing: { word: 'Failing', tone: 'bad', Icon: OctagonX },
  bottleneck: { word: 'Bottleneck', tone: 'warn', Icon: Gauge },
}

export function Flag({ trouble }: { trouble: Trouble }) {
  const { word, tone, Icon } = looks[trouble]
  return (
    <span className={`watch-flag ${tone}`}>
      <Icon /> {word}
    </span>
  )
}
