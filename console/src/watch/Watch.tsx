import './watch.css'
import type { Session } from '../api/types'
import { href } from '../route'
import { Empty } from '../ui/parts'
import { Topologies, Workers } from './Fleet'
import { Topology } from './Topology'

/** Every view of what runs. */
export function Watch({ session, route }: { session: Session; route: string[] }) {
  const [view, name = session.running, tab = '', component = ''] = route
  if (view === 'workers') return <Workers running={session.running} />
  if (view === 'topologies' && name === '') return <Topologies />
  if (view === 'topologies') return <Topology key={name} name={name} tab={tab} component={component} steerable={!session.running} />
  return (
    <Empty title="There is no such page">
      <a href={href('topologies')}>See the topologies</a>
    </Empty>
  )
}
