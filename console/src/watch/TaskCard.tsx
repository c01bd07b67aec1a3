import { Handle, type Node, type NodeProps, Position, useViewportStore } from '@xyflow/react'
import { createContext, use } from 'react'
import type { Finding, Measures } from '../api/types'
import { TaskIcon } from '../graph/icons'
import { brief, duration, percent, rate } from './format'
import { callsOf, isIn, queueOf, rateOf, type Task } from './reading'
import { Flag, toneOf } from './Trouble'

/** A task, or with `stream` a tap of it. With `closeUp` the graph zooms to it. */
export interface Choice {
  ref: string
  stream?: string
  /** Its state is shown. */
  state?: boolean
  closeUp?: boolean
}

/** Readings reach the cards this way, so that React Flow's nodes stay the same. */
export const Scene = createContext<{ tasks: Map<string, Task>; choice?: Choice; choose: (choice: Choice) => void } | null>(null)

/** `ports` are the streams that are read, and `fed` says that it reads any. */
export type CardNode = Node<{ ports: string[]; fed: boolean }, 'task'>

// Below this zoom figures cannot be read, so a card shows its name and its bar, large.
const FAR = 0.5

const hasRows = (ports: string[]) => ports.some((port) => port !== 'default')

/** The same whatever the figures are. The heights are those of graph.css and watch.css. */
export const cardSize = (ports: string[], spout: boolean) => ({ width: 200, height: 2 + 50 + (spout ? 61 : 82) + (hasRows(ports) ? 9 + 22 * ports.length : 0) })

export function TaskCard({ id, data: { ports, fed } }: NodeProps<CardNode>) {
  const scene = use(Scene)
  const far = useViewportStore((state) => state.transform[2] < FAR)
  const task = scene?.tasks.get(id)
  if (!scene || !task) return null
  const { shape, role, findings } = task
  const chosen = scene.choice?.ref === id ? scene.choice : undefined
  const outlet = (stream: string) => (
    <>
      <Handle type="source" id={stream} position={Position.Right} isConnectable={false} />
      <button
        type="button"
        className={`link-label ${chosen?.stream === stream ? 'selected' : ''}`}
        aria-label={`Tap ${id}.${stream}`}
        title={`Tap ${id}.${stream}`}
        onClick={(event) => {
          event.stopPropagation()
          scene.choose({ ref: id, stream })
        }}
      >
        {rate(rateOf(task, stream))}
      </button>
    </>
  )
  const classes = ['task', role, far && 'far', findings[0] && toneOf(findings[0]), chosen && chosen.stream === undefined && 'selected']
  return (
    <div className={classes.filter(Boolean).join(' ')} role="group" aria-label={`Task ${id}`}>
      {findings.length > 0 && <Flags findings={findings} />}
      <header>
        {fed && <Handle type="target" position={Position.Left} isConnectable={false} />}
        <TaskIcon type={shape.type} role={role} />
        {/* The node takes its click. */}
        <button type="button" className="watch-name" aria-label={`Open ${id}`} title={shape.title || id}>
          <strong className="clip">{far ? id : shape.title || id}</strong>
          <span className="clip muted">{[shape.title && id, shape.type, shape.join && 'join', shape.parallelism > 1 && `${shape.parallelism} tasks`].filter(Boolean).join(' · ')}</span>
        </button>
        {!hasRows(ports) && ports.length > 0 && outlet('default')}
      </header>
      <Figures task={task} />
      {hasRows(ports) && (
        <div className="ports">
          {ports.map((stream) => (
            <div key={stream} className="port">
              <span className="clip">{stream}</span>
              {outlet(stream)}
            </div>
          ))}
        </div>
      )}
    </div>
  )
}

/** They keep their size on the screen as the graph shrinks. */
function Flags({ findings }: { findings: Finding[] }) {
  const zoom = useViewportStore((state) => state.transform[2])
  return (
    <div className="watch-flags" style={{ scale: String(Math.max(1, 0.9 / zoom)) }}>
      {findings.map((finding) => (
        <Flag key={finding.condition} finding={finding} />
      ))}
    </div>
  )
}

export function Capacity({ share, bottleneck }: { share: number; bottleneck: boolean }) {
  return (
    <span className={`watch-capacity ${bottleneck ? 'warn' : ''}`} title="The share of the time in which it works, on its busiest worker">
      <span role="meter" aria-label="Capacity" aria-valuenow={Math.round(100 * share)} aria-valuemin={0} aria-valuemax={100}>
        <span style={{ width: percent(share) }} />
      </span>
      <b>{percent(share)}</b>
    </span>
  )
}

/** The mean covers only the tries that have ended, so a task that is stalled shows the try that has not. */
export const latencyOf = (task: Task, m: Measures) => (isIn(task, 'stalled') ? `> ${duration(Math.max(m.silentSeconds ?? 0, m.oldestCallSeconds ?? 0))}` : duration(m.latencySeconds || (m.callLatencySeconds ?? 0)))

function Figures({ task }: { task: Task }) {
  const { shape, measures: m, findings } = task
  if (!m?.workers.length) return <div className="watch-figures muted">No worker runs it.</div>
  const errors = m.failed + m.failedCalls
  const onlyCalled = callsOf(m) > 0 && m.acked + m.failed === 0
  // The last line has room for two, so the most telling come first.
  const notes = [
    findings.length > 0 && queueOf(m) > 0 && m.oldestSeconds >= 1 && `oldest ${duration(m.oldestSeconds)}`,
    !!m.stored && `stored ${brief(m.stored)}`,
    m.lag > 0 && `lag ${brief(m.lag)}`,
    callsOf(m) > 0 && `calls ${brief(callsOf(m))}`,
    m.backlog !== undefined && `backlog ${brief(m.backlog)}`,
    m.stateKeys !== undefined && `keys ${brief(m.stateKeys)}`,
    m.timers !== undefined && `timers ${brief(m.timers)}`,
  ].filter(Boolean)
  return (
    <div className="watch-figures">
      {!shape.spout && <Capacity share={m.capacity} bottleneck={isIn(task, 'bottleneck')} />}
      <dl>
        <dt>latency</dt>
        <dd>{latencyOf(task, m)}</dd>
        <dt>{shape.spout ? 'pending' : 'queue'}</dt>
        <dd>{brief(queueOf(m))}</dd>
        <dt>errors</dt>
        <dd className={errors > 0 ? 'watch-toned bad' : ''}>{brief(errors)}</dd>
      </dl>
      <p>
        {notes.length < 2 && <span className="muted">{onlyCalled ? `${rate(m.callRate)} called` : `${task.finished ? brief(m.acked) : rate(m.ackedRate)} done`}</span>}
        {notes.slice(0, 2).map((text, index) => (
          <b key={index}>{text}</b>
        ))}
      </p>
    </div>
  )
}
