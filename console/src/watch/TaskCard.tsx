import { Handle, type Node, type NodeProps, Position, useViewportStore } from '@xyflow/react'
import { createContext, use } from 'react'
import { TaskIcon } from '../graph/icons'
import { brief, duration, percent, rate } from './format'
import { queueOf, rateOf, type Task, type Trouble } from './reading'
import { Flag, looks } from './Trouble'

/** A task, or with `stream` a tap of it. With `closeUp` the graph zooms to it. */
export interface Choice {
  ref: string
  stream?: string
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
  const { shape, role, troubles } = task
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
  const classes = ['task', role, far && 'far', troubles[0] && looks[troubles[0]].tone, chosen && chosen.stream === undefined && 'selected']
  return (
    <div className={classes.filter(Boolean).join(' ')} role="group" aria-label={`Task ${id}`}>
      {troubles.length > 0 && <Flags troubles={troubles} />}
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
function Flags({ troubles }: { troubles: Trouble[] }) {
  const zoom = useViewportStore((state) => state.transform[2])
  return (
    <div className="watch-flags" style={{ scale: String(Math.max(1, 0.9 / zoom)) }}>
      {troubles.map((trouble) => (
        <Flag key={trouble} trouble={trouble} />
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

function Figures({ task: { shape, measures: m, troubles } }: { task: Task }) {
  if (!m?.workers.length) return <div className="watch-figures muted">No worker runs it.</div>
  const kept = [m.lag > 0 && `lag ${brief(m.lag)}`, m.backlog !== undefined && `backlog ${brief(m.backlog)}`, m.stateKeys !== undefined && `keys ${brief(m.stateKeys)}`].filter(Boolean)
  return (
    <div className="watch-figures">
      {!shape.spout && <Capacity share={m.capacity} bottleneck={troubles.includes('bottleneck')} />}
      <dl>
        <dt>latency</dt>
        <dd>{duration(m.latencySeconds)}</dd>
        <dt>{shape.spout ? 'pending' : 'queue'}</dt>
        <dd>{brief(queueOf(m))}</dd>
        <dt>errors</dt>
        <dd className={m.failed > 0 ? 'watch-toned bad' : ''}>{brief(m.failed)}</dd>
      </dl>
      <p>
        {kept.length < 2 && <span className="muted">{rate(m.ackedRate)} done</span>}
        {kept.map((text, index) => (
          <b key={index}>{text}</b>
        ))}
      </p>
    </div>
  )
}
