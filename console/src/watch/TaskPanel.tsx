import { Database, Radio } from 'lucide-react'
import { useState } from 'react'
import { api } from '../api/client'
import { useAction } from '../api/hooks'
import type { Measures, Shape } from '../api/types'
import { TaskIcon } from '../graph/icons'
import { href } from '../route'
import { Badge, CopyButton, Notice, Panel } from '../ui/parts'
import { count, duration, moment, rate, whole } from './format'
import { callsOf, isIn, queueOf, rateOf, type Task } from './reading'
import { Capacity, latencyOf } from './TaskCard'
import { Flag, toneOf } from './Trouble'
import type { Steer } from './useSteer'

const MOST_TASKS = 1024

/** Without `steer`, it cannot be scaled. */
export function TaskPanel(props: { name: string; task: Task; steer?: Steer; onTap: (stream: string) => void; onState: () => void; onClose: () => void }) {
  const { name, task, steer, onTap, onState, onClose } = props
  const { shape, role, measures, findings } = task
  const header = (
    <>
      <TaskIcon type={shape.type} role={role} />
      <h2 className="clip">{shape.ref}</h2>
      <CopyButton text={shape.ref} label="Copy the reference" />
      <span className="muted clip">{shape.title || `${shape.type} ${shape.spout ? 'spout' : 'bolt'}`}</span>
    </>
  )
  return (
    <Panel label={`Task ${shape.ref}`} header={header} onClose={onClose}>
      {findings.map((finding) => (
        <Notice key={finding.condition} tone={toneOf(finding)}>
          {finding.text}
        </Notice>
      ))}
      {measures && <Figures task={task} measures={measures} />}
      <a href={href('topologies', name, 'dead', shape.ref)}>See its dead letters</a>

      {shape.state && (
        <>
          <h3>State</h3>
          <div className="watch-streams">
            <button type="button" onClick={onState}>
              <Database /> Look up a key, or browse
            </button>
          </div>
        </>
      )}

      <h3>Tap</h3>
      <div className="watch-streams">
        {role === 'sink' && <Stream name="What it delivers" label={`Tap what ${shape.ref} delivers`} perSecond={measures?.ackedRate ?? 0} onClick={() => onTap('')} />}
        {shape.streams.map((stream) => (
          <Stream key={stream} name={stream} label={`Tap ${shape.ref}.${stream}`} perSecond={rateOf(task, stream)} onClick={() => onTap(stream)} />
        ))}
      </div>

      <h3>Workers</h3>
      <div className="watch-wrap">
        <span>
          {count(shape.parallelism, 'task')} on {!measures?.workers.length && 'no worker'}
        </span>
        {measures?.workers.map((worker) => <Badge key={worker}>{worker}</Badge>)}
      </div>
      {steer && (shape.single ? <p className="muted">It cannot have more than one task.</p> : <Scale key={shape.parallelism} name={name} shape={shape} steer={steer} />)}
    </Panel>
  )
}

function Figures({ task, measures: m }: { task: Task; measures: Measures }) {
  const { shape, findings } = task
  const figures = {
    Rate: rate(m.ackedRate),
    Latency: latencyOf(task, m),
    [shape.spout ? 'Pending' : 'Queue']: whole(queueOf(m)),
    Done: whole(m.acked),
    Retried: whole(m.retried),
    Failed: whole(m.failed),
    ...(!!m.contained && { Contained: whole(m.contained) }),
    ...(!!m.cacheMisses && { 'Cache hits': whole(m.cacheHits ?? 0), 'Cache misses': whole(m.cacheMisses) }),
    ...(!!m.stragglers && { Stragglers: whole(m.stragglers) }),
    ...(queueOf(m) > 0 && { Oldest: duration(m.oldestSeconds) }),
    ...(!!m.stored && { Stored: whole(m.stored) }),
    ...(callsOf(m) > 0 && { 'Call rate': rate(m.callRate), 'Calls answered': whole(m.calls), 'Calls failed': whole(m.failedCalls) }),
    ...(m.lag > 0 && { Lag: whole(m.lag) }),
    ...(m.backlog !== undefined && { Backlog: whole(m.backlog) }),
    ...(m.stateKeys !== undefined && { 'State keys': whole(m.stateKeys) }),
    ...(m.timers !== undefined && { Timers: whole(m.timers) }),
  }
  return (
    <>
      <div className="row watch-heading">
        <h3 className="watch-grow">{shape.spout ? 'Figures' : 'Capacity'}</h3>
        {findings.map((finding) => (
          <Flag key={finding.condition} finding={finding} />
        ))}
      </div>
      {!shape.spout && <Capacity share={m.capacity} bottleneck={isIn(task, 'bottleneck')} />}
      <dl className="watch-tiles">
        {Object.entries(figures).map(([label, value]) => (
          <div key={label}>
            <dt>{label}</dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
      {m.watermark !== undefined && <p className="muted">Its watermark is at {moment(m.watermark)}.</p>}
    </>
  )
}

const Stream = ({ name, label, perSecond, onClick }: { name: string; label: string; perSecond: number; onClick: () => void }) => (
  <button type="button" aria-label={label} onClick={onClick}>
    <Radio /> <span className="clip">{name}</span> <span className="muted number push">{rate(perSecond)}</span>
  </button>
)

function Scale({ name, shape, steer }: { name: string; shape: Shape; steer: Steer }) {
  const [tasks, setTasks] = useState(String(shape.parallelism))
  const { busy, run } = useAction()
  return (
    <form
      className="row"
      onSubmit={(event) => {
        event.preventDefault()
        run(() => steer(() => api.scale(name, shape.ref, Number(tasks))))
      }}
    >
      <input type="number" aria-label="Tasks" required min={1} max={MOST_TASKS} value={tasks} onChange={(event) => setTasks(event.target.value)} />
      <button disabled={busy || Number(tasks) === shape.parallelism}>{busy ? 'Scaling…' : 'Scale'}</button>
      <span className="muted">Until the next submit</span>
    </form>
  )
}
