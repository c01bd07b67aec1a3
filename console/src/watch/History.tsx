import { Undo2 } from 'lucide-react'
import { useCallback, useState } from 'react'
import { api } from '../api/client'
import { useAction, useLoad } from '../api/hooks'
import { Dialog, Empty, Notice } from '../ui/parts'
import { moment } from './format'
import { LIST_EVERY, Outage, State } from './parts'
import type { Steer } from './useSteer'

export function History({ name, steer }: { name: string; steer: Steer }) {
  const load = useCallback(() => api.history(name), [name])
  const list = useLoad(load, LIST_EVERY)
  const [target, setTarget] = useState<number>()
  const { busy, run } = useAction()
  const rollBack = (revision: number, force: boolean) => {
    setTarget(undefined)
    run(() => steer(() => api.rollback(name, revision, force)).then(list.reload))
  }
  return (
    <div className="page stack watch-page">
      <Outage of={list} />
      {list.data?.length === 0 && <Empty title="No revisions">Each submit, scale and rollback makes one.</Empty>}
      {!!list.data?.length && (
        <table className="card watch-table" aria-label="Revisions">
          <thead>
            <tr>
              <th className="number">Revision</th>
              <th>State</th>
              <th>Time</th>
              <th className="wide">Change</th>
              <th aria-label="Actions" />
            </tr>
          </thead>
          <tbody>
            {list.data
              .toSorted((a, b) => b.revision - a.revision)
              .map(({ revision, state, time, note, reason }) => (
                <tr key={revision}>
                  <td className="number">
                    <b>{revision}</b>
                  </td>
                  <td>
                    <State state={state} />
                  </td>
                  <td className="muted">{moment(time)}</td>
                  <td className="wide">
                    {note}
                    {reason && <p className="muted">{reason}</p>}
                  </td>
                  <td className="actions">
                    {state !== 'current' && state !== 'pending' && (
                      <button type="button" aria-label={`Roll back to revision ${revision}`} disabled={busy} onClick={() => setTarget(revision)}>
                        <Undo2 /> Roll back…
                      </button>
                    )}
                  </td>
                </tr>
              ))}
          </tbody>
        </table>
      )}
      {busy && <Notice>Rolling back…</Notice>}
      {target !== undefined && <Rollback name={name} revision={target} onConfirm={(force) => rollBack(target, force)} onClose={() => setTarget(undefined)} />}
    </div>
  )
}

function Rollback({ name, revision, onConfirm, onClose }: { name: string; revision: number; onConfirm: (force: boolean) => void; onClose: () => void }) {
  const load = useCallback(() => api.rollbackDifference(name, revision), [name, revision])
  const { data, error, reload } = useLoad(load)
  const [force, setForce] = useState(false)
  const footer = (
    <>
      {error !== undefined && (
        <button type="button" onClick={reload}>
          Try again
        </button>
      )}
      <button type="button" onClick={onClose}>
        Cancel
      </button>
      <button type="button" className="primary" disabled={!data || (data.orphans.length > 0 && !force)} onClick={() => onConfirm(force)}>
        Roll back
      </button>
    </>
  )
  return (
    <Dialog title={`Roll back to revision ${revision}`} footer={footer} onClose={onClose}>
      {error !== undefined && <Notice tone="bad">{error}</Notice>}
      {!data && error === undefined && <p className="muted">Comparing…</p>}
      {data && <p>{data.changes.length > 0 ? 'This makes a new revision, with these changes:' : 'It is the same as what runs now.'}</p>}
      {!!data?.changes.length && (
        <ul className="watch-changes mono" aria-label="Changes">
          {data.changes.map((change, index) => (
            <li key={index} className={change.startsWith('+') ? 'good' : change.startsWith('-') ? 'bad' : ''}>
              {change}
            </li>
          ))}
        </ul>
      )}
      {!!data?.orphans.length && (
        <>
          <Notice tone="bad">{[`Revision ${revision} does not fit some of what is stored:`, ...data.orphans].join('\n')}</Notice>
          <label className="row">
            <input type="checkbox" checked={force} onChange={(event) => setForce(event.target.checked)} />
            Force it. State that is deleted cannot be brought back.
          </label>
        </>
      )}
    </Dialog>
  )
}
