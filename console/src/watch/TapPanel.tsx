import { ArrowLeft, ChevronDown, ChevronRight, Eraser, Pause, Play } from 'lucide-react'
import { memo, useState } from 'react'
import type { TapFilter } from '../api/types'
import { Badge, Empty, IconButton, Notice, Panel, Segments } from '../ui/parts'
import { clock, count, whole } from './format'
import { Outage, Tuple } from './parts'
import { TraceTree } from './TraceTree'
import { type Seen, useTap } from './useTap'

// More than a line can show.
const PREVIEW = 200

/** The live tuples of a stream, or with an empty one, what a sink delivers. It can trace messages instead. The tap ends with the panel. */
export function TapPanel(props: { name: string; component: string; stream: string; onBack: () => void; onClose: () => void }) {
  const { name, component, stream } = props
  const [paused, setPaused] = useState(false)
  const [typed, setTyped] = useState('')
  const [where, setWhere] = useState('')
  const [show, setShow] = useState<TapFilter['show']>('tuples')
  const tap = useTap(name, { component, stream, where, show }, !paused)
  const noun = show === 'traces' ? 'message' : 'tuple'
  const restart = () => {
    setPaused(false)
    tap.clear()
  }
  const title = stream ? `${component}.${stream}` : `Delivered by ${component}`
  const header = (
    <>
      <IconButton label={`Show task ${component}`} icon={ArrowLeft} onClick={props.onBack} />
      <h2 className="clip" title={title}>
        {title}
      </h2>
      {paused ? <Badge tone="warn">paused</Badge> : tap.listening ? <Badge tone="good">live</Badge> : tap.outage !== undefined ? <Badge tone="bad">cut off</Badge> : <Badge>{tap.refusal === undefined ? 'connecting' : 'off'}</Badge>}
    </>
  )
  return (
    <Panel label="Tap" header={header} onClose={props.onClose}>
      <Segments
        label="What to show"
        options={{ tuples: 'Tuples', traces: 'Traces' }}
        value={show}
        onChange={(chosen) => {
          setShow(chosen)
          restart()
        }}
      />
      {show === 'traces' && <p className="muted">These are messages from the spouts that feed {component}, each with all that became of it. The condition sees a message as it leaves its spout.</p>}
      <form
        className="row"
        onSubmit={(event) => {
          event.preventDefault()
          setWhere(typed.trim())
          restart()
        }}
      >
        <input className="mono watch-grow" aria-label="Condition, in jq" aria-invalid={tap.refusal !== undefined} placeholder="jq condition, as .body.total > 500" spellCheck={false} value={typed} onChange={(event) => setTyped(event.target.value)} />
        <button disabled={typed.trim() === where}>Filter</button>
      </form>
      <div className="row">
        <span className="muted clip watch-grow">
          {tap.total > tap.seen.length ? `The last ${tap.seen.length} of ${whole(tap.total)}` : count(tap.total, noun)}
        </span>
        <button type="button" aria-label={paused ? 'Resume the tap' : 'Pause the tap'} onClick={() => setPaused(!paused)}>
          {paused ? <Play /> : <Pause />}
          {paused ? 'Resume' : 'Pause'}
        </button>
        <button type="button" onClick={tap.clear}>
          <Eraser /> Clear
        </button>
      </div>
      {tap.refusal !== undefined && <Notice tone="bad">{tap.refusal}</Notice>}
      <Outage of={{ error: tap.outage }} />
      {tap.skipped > 0 && <Notice>This is a sample: {count(tap.skipped, noun)} went by unseen, so that nothing waits for the tap.</Notice>}
      {tap.tooLarge > 0 && <Notice tone="warn">Too large to show: {count(tap.tooLarge, 'tuple')}.</Notice>}
      {tap.failed > 0 && (
        <Notice tone="warn">
          The condition failed on {count(tap.failed, noun)}: {tap.failure}
        </Notice>
      )}
      {tap.seen.length === 0 && tap.listening && <Empty title={`Waiting for ${noun}s`}>{where ? 'Those that meet the condition' : 'They'} show here as they pass.</Empty>}
      {tap.seen.length > 0 && (
        // Reaching for a tuple pauses the tap, or it would move from under the pointer and soon be dropped.
        <ul className="watch-tuples" aria-label={show === 'traces' ? 'Traces' : 'Tuples'} onPointerDown={() => setPaused(true)} onFocus={() => setPaused(true)}>
          {tap.seen.map((seen) => (
            <Row key={seen.id} name={name} component={component} seen={seen} />
          ))}
        </ul>
      )}
    </Panel>
  )
}

const Row = memo(function Row({ name, component, seen }: { name: string; component: string; seen: Seen }) {
  const [open, setOpen] = useState(false)
  return (
    <li>
      <button type="button" aria-expanded={open} title={'steps' in seen ? seen.source : `On worker ${seen.worker}`} onClick={() => setOpen(!open)}>
        {open ? <ChevronDown /> : <ChevronRight />}
        <time className="muted">{clock(seen.time)}</time>
        <code className="clip">{('steps' in seen ? seen.message : seen.tuple).slice(0, PREVIEW)}</code>
      </button>
      {open && ('steps' in seen ? <TraceTree tree={seen} /> : <Tuple tuple={seen.tuple} source={{ topology: name, component, stream: seen.stream }} />)}
    </li>
  )
})
