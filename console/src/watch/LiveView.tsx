import { useState } from 'react'
import type { Loaded } from '../api/hooks'
import { href } from '../route'
import { Empty } from '../ui/parts'
import { Findings } from './Findings'
import { LiveGraph } from './LiveGraph'
import { outageText } from './parts'
import type { Reading } from './reading'
import { StatePanel } from './StatePanel'
import type { Choice } from './TaskCard'
import { TapPanel } from './TapPanel'
import { TaskPanel } from './TaskPanel'
import type { Steer } from './useSteer'

/** The graph, with its problems above and a task, its state or a tap beside it. */
export function LiveView({ loaded: { data: reading, error }, steer }: { loaded: Loaded<Reading>; steer?: Steer }) {
  const [choice, choose] = useState<Choice>()
  if (!reading) {
    return (
      error !== undefined && (
        <Empty title="This topology cannot be shown">
          <p role="alert">{outageText(error, false)}</p>
          <a href={href('topologies')}>See the topologies</a>
        </Empty>
      )
    )
  }
  const { name, links } = reading.live
  const task = choice && reading.tasks.get(choice.ref)
  const close = () => choose(undefined)
  return (
    <>
      <Findings live={reading.live} outage={error} onShow={(ref) => choose({ ref, closeUp: true })} />
      <div className={`split ${error === undefined ? '' : 'watch-stale'}`}>
        {/* Only a change of its tasks or links lays the graph out again. */}
        <LiveGraph key={JSON.stringify([[...reading.tasks.keys()], links])} reading={reading} choice={choice} choose={choose} />
        {task && choice.stream === undefined && !choice.state && (
          <TaskPanel key={choice.ref} name={name} task={task} steer={steer} onTap={(stream) => choose({ ref: choice.ref, stream })} onState={() => choose({ ref: choice.ref, state: true })} onClose={close} />
        )}
        {task && choice.state && <StatePanel key={choice.ref} name={name} component={choice.ref} onBack={() => choose({ ref: choice.ref })} onClose={close} />}
        {task && choice.stream !== undefined && (
          <TapPanel key={`${choice.ref}.${choice.stream}`} name={name} component={choice.ref} stream={choice.stream} onBack={() => choose({ ref: choice.ref })} onClose={close} />
        )}
      </div>
    </>
  )
}
