import { Check, FlaskConical, X } from 'lucide-react'
import { useMemo } from 'react'
import type { Outcome } from '../api/client'
import { Badge, CopyButton, IconButton, Notice, type Tone } from '../ui/parts'
import { whole } from './format'
import { pretty } from './pretty'
import { keepSample, sameSample, type Sample, useSamples } from './samples'

/** Milliseconds between two readings of a list. */
export const LIST_EVERY = 2000

// The states of topologies, workers and revisions. One that is not here is on its way to another.
const tones: Record<string, Tone> = {
  running: 'good',
  ready: 'good',
  current: 'good',
  finished: '',
  killed: '',
  stopped: '',
  unknown: '',
  replaced: '',
  skipped: '',
  down: 'bad',
  silent: 'bad',
  away: 'bad',
  rejected: 'bad',
}

export const State = ({ state }: { state: string }) => <Badge tone={tones[state] ?? 'warn'}>{state}</Badge>

export const outageText = (error: string, stale: boolean) => `${error.charAt(0).toUpperCase()}${error.slice(1)}${/[.?]$/.test(error) ? '' : '.'} ${stale ? 'This is the last reading; trying' : 'Trying'} again…`

/** Why a view that keeps itself up to date cannot. */
export const Outage = ({ of }: { of: { data?: unknown; error?: string } }) => of.error !== undefined && <Notice tone="bad">{outageText(of.error, of.data !== undefined)}</Notice>

export const Done = ({ outcome }: { outcome: Outcome }) => <Notice tone={outcome.warnings.length > 0 ? 'warn' : 'good'}>{[outcome.message, ...outcome.warnings].join('\n')}</Notice>

/** What became of the user's last action. It floats, so that nothing moves under the pointer. */
export function Toast({ outcome, error, onClose }: { outcome?: Outcome; error?: string; onClose: () => void }) {
  return (
    <div className="watch-toast">
      {error !== undefined ? <Notice tone="bad">{error}</Notice> : outcome && <Done outcome={outcome} />}
      <IconButton label="Dismiss" icon={X} onClick={onClose} />
    </div>
  )
}

export const Command = ({ children }: { children: string }) => (
  <span className="watch-command">
    <code>{children}</code>
    <CopyButton text={children} label={`Copy ${children}`} />
  </span>
)

// A dead letter can be megabytes, which would freeze the page.
const MOST_SHOWN = 200_000

/** A whole tuple. With `source`, it can be kept for the script editor. `cut` says where to get the rest, if the server has sent only its start. */
export function Tuple({ tuple, source, what = 'tuple', cut }: { tuple: string; source?: Omit<Sample, 'tuple'>; what?: string; cut?: string }) {
  const text = useMemo(() => pretty(tuple.slice(0, MOST_SHOWN)), [tuple])
  return (
    <div className="watch-tuple">
      <pre tabIndex={0}>{text}</pre>
      {cut !== undefined ? <Notice>This is only its start. {cut}</Notice> : tuple.length > MOST_SHOWN && <Notice>This is its first {whole(MOST_SHOWN)} characters. A copy or a sample has them all.</Notice>}
      <div className="row">
        {source && <KeepButton sample={{ ...source, tuple }} />}
        <span className="push">
          <CopyButton text={tuple} label={`Copy the ${what}`} />
        </span>
      </div>
    </div>
  )
}

function KeepButton({ sample }: { sample: Sample }) {
  const kept = useSamples(sample.topology).some((other) => sameSample(other, sample))
  return (
    <button type="button" title="The script editor offers it as a row to test with" onClick={() => keepSample(sample)}>
      {kept ? <Check /> : <FlaskConical />}
      {kept ? 'Kept for the script editor' : 'Use as a sample'}
    </button>
  )
}
