import type { Session } from '../api/types'

export function Watch({ session, route }: { session: Session; route: string[] }) {
  return <main className="view">{session.store}{route.join()}</main>
}
