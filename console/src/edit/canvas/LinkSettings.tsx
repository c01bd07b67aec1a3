import { useState } from 'react'
import type { Check } from '../../api/types'
import type { Point } from '../../graph/layout'
import { Notice } from '../../ui/parts'
import { type Link, problemsAt, streamsOf } from '../topology'
import type { Line } from './drawing'
import { nameOf } from './LinkLine'
import { Popover } from './Popover'

const groupings = new Map([
  ['shuffle', 'Each tuple goes to the next task in turn.'],
  ['local_or_shuffle', 'In turn, among the tasks in the sender’s worker if there are any.'],
  ['fields', 'To the task that owns its key, so that a key’s tuples stay in order.'],
  ['partial_key', 'To the less used of two tasks for its key. It spreads a hot key, but keeps no order.'],
  ['all', 'Every task gets each tuple.'],
  ['global', 'The first task gets them all.'],
  ['direct', 'To the task that the program of a shell component names.'],
])

const split = (text: string) => text.split(',').map((field) => field.trim()).filter(Boolean)

export function LinkSettings({ line, check, at, onChange, onClose }: { line: Line; check: Check; at: Point; onChange: (how: Partial<Link>) => void; onClose: () => void }) {
  // As typed, with its commas, for as long as it means what the file has.
  const [typed, setTyped] = useState('')
  const fields = split(typed).join() === line.fields.join() ? typed : line.fields.join(', ')
  const known = streamsOf(check, line.from)?.find(({ name }) => name === line.stream)?.fields ?? []
  return (
    <Popover label={`Link ${nameOf(line)}`} at={at} onClose={onClose}>
      <div className="stack link-settings">
        <strong className="clip">{nameOf(line)}</strong>
        <label>
          Grouping
          <select aria-label="Grouping" value={line.grouping} onChange={(event) => onChange({ grouping: event.target.value })}>
            {[...new Set([...groupings.keys(), line.grouping])].map((name) => (
              <option key={name}>{name}</option>
            ))}
          </select>
          <span className="muted">{groupings.get(line.grouping)}</span>
        </label>
        {(line.grouping === 'fields' || line.grouping === 'partial_key') && (
          <label>
            Fields
            <input
              aria-label="Fields"
              className="mono"
              spellCheck={false}
              value={fields}
              onChange={(event) => {
                setTyped(event.target.value)
                onChange({ fields: split(event.target.value) })
              }}
            />
            <span className="muted">Dotted paths, with commas between them.{known.length > 0 && ` The stream has ${known.join(', ')}.`}</span>
          </label>
        )}
        <label className="row">
          <input type="checkbox" checked={line.durable} onChange={(event) => onChange({ durable: event.target.checked })} />
          Durable <span className="muted">queues tuples while the task is slow</span>
        </label>
        {problemsAt(check.problems, 'bolts', line.to, 'inputs', String(line.index)).map(({ message }) => (
          <Notice key={message} tone="bad">{message}</Notice>
        ))}
      </div>
    </Popover>
  )
}
