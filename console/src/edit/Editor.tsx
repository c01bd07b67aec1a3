import type { Session } from '../api/types'

export function Editor({ session, shown }: { session: Session; shown: boolean }) {
  return <main className="view" hidden={!shown}>{session.file}</main>
}
