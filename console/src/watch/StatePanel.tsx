import { ArrowLeft, ChevronDown, ChevronLeft, ChevronRight, RefreshCw } from 'lucide-react'
import { useCallback, useState } from 'react'
import { api } from '../api/client'
import { useLoad } from '../api/hooks'
import type { StateEntry } from '../api/types'
import { Empty, IconButton, Notice, Panel } from '../ui/parts'
import { Tuple } from './parts'

/** What a running bolt has stored: one key's entry, or all of them, a page at a time. */
export function StatePanel({ name, component, onBack, onClose }: { name: string; component: string; onBack: () => void; onClose: () => void }) {
  const [typed, setTyped] = useState('')
  const [key, setKey] = useState('')
  // Where each page after the first begins, up to the one in view.
  const [starts, setStarts] = useState<string[]>([])
  const from = starts.at(-1) ?? ''
  const { data: page, error, reload } = useLoad(useCallback(() => api.state(name, component, key, from), [name, component, key, from]))
  const header = (
    <>
      <IconButton label={`Show task ${component}`} icon={ArrowLeft} onClick={onBack} />
      <h2 className="clip">State of {component}</h2>
      <IconButton label="Read again" icon={RefreshCw} onClick={reload} />
    </>
  )
  const lookUp = (text: string) => {
    setKey(text)
    setStarts([])
    reload()
  }
  return (
    <Panel label="State" header={header} onClose={onClose}>
      <form
        className="row"
        onSubmit={(event) => {
          event.preventDefault()
          lookUp(typed)
        }}
      >
        <input
          type="search"
          className="mono watch-grow"
          aria-label="Key"
          placeholder='A key, as ada, 42 or ["ada", 42]'
          spellCheck={false}
          value={typed}
          onChange={(event) => {
            setTyped(event.target.value)
            if (event.target.value === '') lookUp('')
          }}
        />
        <button disabled={typed === ''}>Look up</button>
      </form>
      {error !== undefined && <Notice tone="bad">{`${component}: ${error}`}</Notice>}
      {page && (page.next !== '' || starts.length > 0) && (
        <div className="row">
          <span className="muted watch-grow">Page {starts.length + 1}. The keys are not sorted.</span>
          <IconButton label="Previous page" icon={ChevronLeft} disabled={starts.length === 0} onClick={() => setStarts(starts.slice(0, -1))} />
          <IconButton label="Next page" icon={ChevronRight} disabled={page.next === ''} onClick={() => setStarts([...starts, page.next])} />
        </div>
      )}
      {page?.entries.length === 0 && <Empty title={key !== '' ? 'This key has no state' : starts.length > 0 ? 'No further keys' : 'Nothing is stored'} />}
      {page && page.entries.length > 0 && (
        <ul className="watch-tuples" aria-label="Entries">
          {page.entries.map((entry) => (
            <Row key={`${key} ${entry.key}`} entry={entry} alone={page.entries.length === 1} command={`gale state ${name}/${component}`} />
          ))}
        </ul>
      )}
    </Panel>
  )
}

function Row({ entry, alone, command }: { entry: StateEntry; alone: boolean; command: string }) {
  const [open, setOpen] = useState(alone)
  return (
    <li>
      <button type="button" aria-expanded={open} onClick={() => setOpen(!open)}>
        {open ? <ChevronDown /> : <ChevronRight />}
        <code className="clip watch-key">{entry.key}</code>
        <code className="clip muted">{entry.value}</code>
      </button>
      {open && <Tuple tuple={entry.entry} what="entry" cut={entry.cut ? `${command} prints all of it.` : undefined} />}
    </li>
  )
}
