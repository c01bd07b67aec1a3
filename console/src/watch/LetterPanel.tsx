import { Pencil, RotateCcw } from 'lucide-react'
import { useCallback, useState } from 'react'
import { api } from '../api/client'
import { useLoad } from '../api/hooks'
import type { Letter } from '../api/types'
import { Code } from '../ui/Code'
import { Notice, Panel } from '../ui/parts'
import { moment } from './format'
import { Tuple } from './parts'
import { pretty } from './pretty'

/** `onReplay` gets the text of the tuple if that was edited. */
export function LetterPanel({ name, letter, disabled, onReplay, onClose }: { name: string; letter: Letter; disabled: boolean; onReplay: (edited?: string) => void; onClose: () => void }) {
  const load = useCallback(() => (letter.cut ? api.letter(name, letter.id) : Promise.resolve(letter)), [name, letter])
  const { data: entire, error } = useLoad(load)
  const [edited, setEdited] = useState<string>()
  const [parent = '', stream = ''] = letter.from.split('.')
  return (
    <Panel label="Dead letter" header={<h2 className="clip">Dead letter of {letter.component}</h2>} onClose={onClose}>
      <dl className="watch-facts">
        <dt>Time</dt>
        <dd>{moment(letter.time)}</dd>
        {letter.from && (
          <>
            <dt>From</dt>
            <dd>{letter.from}</dd>
          </>
        )}
        {letter.source && (
          <>
            <dt>Source</dt>
            <dd>{letter.source}</dd>
          </>
        )}
        <dt>Id</dt>
        <dd className="mono">{letter.id}</dd>
      </dl>
      <h3>{letter.firstReason ? 'Reason why its replay failed' : 'Reason'}</h3>
      <p className="notice bad">{(entire ?? letter).reason}</p>
      {letter.firstReason && (
        <>
          <h3>First reason</h3>
          <p className="notice warn">{(entire ?? letter).firstReason}</p>
        </>
      )}
      <h3>{letter.undecoded ? 'Message, which could not be decoded' : 'Tuple'}</h3>
      {error !== undefined && <Notice tone="bad">{error}</Notice>}
      {entire && edited === undefined && <Tuple tuple={entire.tuple} source={letter.undecoded ? undefined : { topology: name, component: parent, stream }} />}
      {edited !== undefined && <Code label="Edited tuple" language="json" value={edited} onChange={setEdited} />}
      <div className="row">
        <button type="button" className="primary" disabled={disabled || edited?.trim() === ''} onClick={() => onReplay(edited)}>
          <RotateCcw /> {edited === undefined ? 'Replay this letter' : 'Replay the edited tuple'}
        </button>
        {entire && (
          <button type="button" onClick={() => setEdited(edited === undefined ? pretty(entire.tuple) : undefined)}>
            <Pencil /> {edited === undefined ? 'Edit' : 'Discard the edit'}
          </button>
        )}
      </div>
    </Panel>
  )
}
