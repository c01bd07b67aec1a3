import { ChevronLeft, ChevronRight, RotateCcw } from 'lucide-react'
import { useCallback, useState } from 'react'
import { api } from '../api/client'
import { useAction, useLoad } from '../api/hooks'
import type { Letter } from '../api/types'
import { go } from '../route'
import { Badge, Dialog, Empty, IconButton } from '../ui/parts'
import { count, moment, whole } from './format'
import { LetterPanel } from './LetterPanel'
import { LIST_EVERY, Outage } from './parts'
import { ReplayRoute } from './ReplayRoute'
import type { Steer } from './useSteer'

const PAGE = 50

/** A topology's dead letters: a component's, or all if that is empty. */
export function DeadLetters({ name, component, steer }: { name: string; component: string; steer: Steer }) {
  const [place, setPlace] = useState({ component, offset: 0 })
  const offset = place.component === component ? place.offset : 0
  const setOffset = (to: number) => setPlace({ component, offset: to })
  const load = useCallback(async () => ({ ...(await api.letters(name, component, offset, PAGE)), component, offset }), [name, component, offset])
  const list = useLoad(load, LIST_EVERY)
  // The last page stays until the next has come, so that the controls keep their place and the focus.
  const [page, setPage] = useState(list.data)
  if (list.data && list.data !== page) setPage(list.data)
  const [ticked, setTicked] = useState<string[]>([])
  const [open, setOpen] = useState<Letter>()
  const [confirming, setConfirming] = useState(false)
  const [successors, setSuccessors] = useState<Record<string, string>>({})
  const { busy, run } = useAction()

  const { letters = [], total = 0, byComponent = {}, targets = [], offset: first = 0 } = page ?? {}
  const gone = component !== '' && !targets.includes(component)
  const to = (gone ? targets.find((ref) => ref === successors[component]) : '') ?? ''
  const ready = !busy && list.data !== undefined && list.error === undefined && targets.length > 0 && (!gone || to !== '')
  if (list.data && offset > 0 && offset >= total) setOffset(Math.max(0, Math.ceil(total / PAGE) - 1) * PAGE) // this page was replayed
  // Only what is in view can be replayed as selected.
  const selected = letters.map((letter) => letter.id).filter((id) => ticked.includes(id))
  const replay = (ids: string[] | null, edited?: string) =>
    run(async () => {
      setConfirming(false)
      if (await steer(() => api.replay(name, component, ids, to, edited))) {
        setOpen((letter) => (letter && ids?.includes(letter.id) === false ? letter : undefined))
      }
      list.reload()
    })

  return (
    <div className="split">
      <div className={`page stack watch-letters ${list.error === undefined ? '' : 'watch-stale'}`}>
        <Outage of={{ data: page, error: list.error }} />
        {page && total > 0 && list.error === undefined && (
          <ReplayRoute name={name} component={component} page={page} to={to} onChoose={(ref) => setSuccessors({ ...successors, [component]: ref })} />
        )}
        {page && (total > 0 || page.component !== '') && (
          <div className="row">
            <ComponentChoice name={name} component={component} counts={byComponent} />
            <button type="button" disabled={!ready || selected.length === 0} onClick={() => replay(selected)}>
              <RotateCcw /> Replay {selected.length > 0 && selected.length} selected
            </button>
            <button type="button" disabled={!ready || total === 0} onClick={() => setConfirming(true)}>
              Replay all…
            </button>
            <span className="muted push clip">{busy ? 'Replaying…' : total > 0 && `${whole(first + 1)}–${whole(first + letters.length)} of ${whole(total)}, oldest first`}</span>
            <IconButton label="Previous page" icon={ChevronLeft} disabled={offset === 0} onClick={() => setOffset(offset - PAGE)} />
            <IconButton label="Next page" icon={ChevronRight} disabled={offset + PAGE >= total} onClick={() => setOffset(offset + PAGE)} />
          </div>
        )}
        {list.data && total === 0 && <Empty title={component ? `${component} has no dead letters` : 'No dead letters'}>A tuple that fails for good is kept here with the reason, until you replay it.</Empty>}
        {letters.length > 0 && <Letters key={`${page?.component ?? ''} ${first}`} letters={letters} selected={selected} open={open?.id} onSelect={setTicked} onOpen={setOpen} />}
      </div>
      {open && <LetterPanel key={open.id} name={name} letter={open} disabled={!ready} onReplay={(edited) => replay([open.id], edited)} onClose={() => setOpen(undefined)} />}
      {confirming && (
        <Dialog
          title="Replay all dead letters?"
          onClose={() => setConfirming(false)}
          footer={
            <>
              <button type="button" onClick={() => setConfirming(false)}>
                Cancel
              </button>
              <button type="button" className="primary" onClick={() => replay(null)}>
                Replay {count(total, 'letter')}
              </button>
            </>
          }
        >
          <p>
            Every dead letter of <b>{component || name}</b> goes {to ? <b>to {to}</b> : 'back to the task that failed it'}, and whatever that writes or sends happens for real. One that fails again becomes a dead letter again, and keeps its first reason.
          </p>
        </Dialog>
      )}
    </div>
  )
}

function ComponentChoice({ name, component, counts }: { name: string; component: string; counts: Record<string, number> }) {
  const all = Object.values(counts).reduce((sum, n) => sum + n, 0)
  return (
    <select aria-label="Component" value={component} onChange={({ target }) => go('topologies', name, 'dead', target.value)}>
      <option value="">All components ({whole(all)})</option>
      {Object.entries(component ? { [component]: 0, ...counts } : counts)
        .sort(([a], [b]) => a.localeCompare(b))
        .map(([ref, n]) => (
          <option key={ref} value={ref}>
            {ref} ({whole(n)})
          </option>
        ))}
    </select>
  )
}

function Letters({ letters, selected, open, onSelect, onOpen }: { letters: Letter[]; selected: string[]; open?: string; onSelect: (ids: string[]) => void; onOpen: (letter: Letter) => void }) {
  const all = selected.length === letters.length
  return (
    <div className="card">
      <table aria-label="Dead letters">
        <thead>
          <tr>
            <th className="tick">
              <input type="checkbox" aria-label="Select this page" checked={all} onChange={() => onSelect(all ? [] : letters.map((letter) => letter.id))} />
            </th>
            <th className="time">Time</th>
            <th className="component">Component</th>
            <th>Reason and tuple</th>
          </tr>
        </thead>
        <tbody>
          {letters.map((letter) => (
            <tr key={letter.id} aria-current={letter.id === open} onClick={() => onOpen(letter)}>
              <td className="tick" onClick={(event) => event.stopPropagation()}>
                <input
                  type="checkbox"
                  aria-label={`Select ${letter.id}`}
                  checked={selected.includes(letter.id)}
                  onChange={({ target }) => onSelect(target.checked ? [...selected, letter.id] : selected.filter((id) => id !== letter.id))}
                />
              </td>
              <td className="muted clip">{moment(letter.time)}</td>
              <td className="clip">{letter.component}</td>
              <td>
                {/* The row takes its click. */}
                <button type="button">
                  <span className="clip">
                    {letter.firstReason && <Badge tone="warn">failed again</Badge>} {letter.reason}
                  </span>
                  <code className="clip muted">{letter.tuple}</code>
                </button>
              </td>
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  )
}
