import { CircleHelp } from 'lucide-react'
import { type ReactNode, useState } from 'react'
import { IconButton, Notice } from '../../ui/parts'
import { settingsOf } from '../text/settings'
import type { TypeInfo } from './catalog'
import './form.css'
import { Strays } from './objects'
import { faultsBeside, type Place } from './place'

/** What a task's form and an integration's have alike. `elsewhere` names the settings that the canvas shows, with their problems. */
export function Sheet({ info, place, elsewhere, children }: { info?: TypeInfo; place: Place; elsewhere: string[]; children: ReactNode }) {
  const [explained, setExplained] = useState(false)
  const [help, setHelp] = useState('')
  const known = info?.fields.map(({ name }) => name) ?? []
  const shown = info ? [...known, ...elsewhere, ...Object.keys(settingsOf(place.value))] : elsewhere
  return (
    <div
      className={explained ? 'form explained' : 'form'}
      onFocus={({ target }) => setHelp(target.closest('.field:has(> .help)')?.querySelector(':scope > .help')?.textContent ?? '')}
      onBlur={() => setHelp('')}
    >
      {info && (
        <div className="summary">
          <p className="muted">{info.summary.replaceAll('`', '')}</p>
          <IconButton label="Show all help" icon={CircleHelp} aria-pressed={explained} onClick={() => setExplained(!explained)} />
        </div>
      )}
      {faultsBeside(place, shown).map(({ text }, i) => <Notice key={i} tone="bad">{text}</Notice>)}
      {info ? <Strays known={['type', ...known]} place={place} /> : <p className="muted">This build of Gale has no such type, and so no form for it. Change its type in the file.</p>}
      {children}
      {!explained && <div className="focused-help">{help && <p role="note">{help}</p>}</div>}
    </div>
  )
}
