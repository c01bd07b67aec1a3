import { type KeyboardEvent, useId, useState } from 'react'
import { type Role, TaskIcon } from '../../graph/icons'
import type { Point } from '../../graph/layout'
import { Popover } from './Popover'

export interface Choice {
  group: string
  name: string
  summary: string
  type: string
  role: Role
  choose: () => void
}

/** A list to search and choose from, by mouse or keys. */
export function Picker({ label, at, choices, onClose }: { label: string; at: Point; choices: Choice[]; onClose: () => void }) {
  const id = useId()
  const [search, setSearch] = useState('')
  const [active, setActive] = useState<Choice['name']>()
  const words = search.trim().toLowerCase()
  const found = choices.filter(({ name, summary }) => `${name} ${summary}`.toLowerCase().includes(words))
  const keyOf = (choice: Choice) => `${id}${choices.indexOf(choice)}`
  const current = found.find((choice) => keyOf(choice) === active) ?? found.find(({ name }) => name.startsWith(words)) ?? found[0]

  function take(choice: Choice) {
    onClose()
    choice.choose()
  }

  function onKeyDown(event: KeyboardEvent) {
    if (!current || !['Enter', 'ArrowDown', 'ArrowUp'].includes(event.key)) return
    event.preventDefault()
    const next = found.at((found.indexOf(current) + (event.key === 'ArrowUp' ? -1 : 1)) % found.length) ?? current
    if (event.key === 'Enter') take(current)
    setActive(keyOf(next))
    document.getElementById(keyOf(next))?.scrollIntoView({ block: 'nearest' })
  }

  return (
    <Popover label={label} at={at} onClose={onClose}>
      <input
        role="combobox"
        aria-label="Search"
        aria-expanded
        aria-controls={id}
        aria-activedescendant={current && keyOf(current)}
        placeholder={`${label}…`}
        value={search}
        onKeyDown={onKeyDown}
        onChange={(event) => {
          setSearch(event.target.value)
          setActive(undefined)
        }}
      />
      <div className="offers" id={id} role="listbox" aria-label={label}>
        {[...new Set(found.map((choice) => choice.group))].map((group) => (
          <div key={group} role="group" aria-label={group}>
            <h3>{group}</h3>
            {found
              .filter((choice) => choice.group === group)
              .map((choice) => (
                <div key={choice.name} id={keyOf(choice)} role="option" aria-label={choice.name} aria-selected={choice === current} onMouseMove={() => setActive(keyOf(choice))} onClick={() => take(choice)}>
                  <TaskIcon type={choice.type} role={choice.role} />
                  <div>
                    <strong>{choice.name}</strong>
                    <p className="muted">{choice.summary.replaceAll('`', '')}</p>
                  </div>
                </div>
              ))}
          </div>
        ))}
        {found.length === 0 && <p className="muted none">Nothing matches “{search}”.</p>}
      </div>
    </Popover>
  )
}
