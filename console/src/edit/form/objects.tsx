import { Plus, Trash2, X } from 'lucide-react'
import { IconButton } from '../../ui/parts'
import { isSettings, settingsOf } from '../text/settings'
import { plainSpec, type Spec, starterOf } from './catalog'
import { type FieldProps, Frame, Nested } from './Frame'
import { elementOf, faultsBeside, memberOf, type Place } from './place'
import { isGiven, toYaml, type Written } from './values'

export const Members = ({ fields, place, bare }: { fields: Spec[]; place: Place; bare?: Written }) =>
  fields.map((field) => <Nested key={field.name} spec={field} place={memberOf(place, field.name, bare)} />)

/** The settings in the file that are none of the known ones. */
export function Strays({ known, place }: { known: string[]; place: Place }) {
  return Object.keys(settingsOf(place.value)).filter((name) => !known.includes(name)).map((name) => {
    const stray = memberOf(place, name)
    const remove = <IconButton label={`Remove ${stray.label}`} icon={Trash2} onClick={() => stray.set(undefined)} />
    return (
      <Frame key={name} spec={plainSpec('any', { name, help: 'Not a setting of this type.' })} place={stray} tools={remove}>
        <pre className="stray">{toYaml(stray.value).replace(/secret-hidden-[\w-]*/g, '(hidden)') || 'null'}</pre>
      </Frame>
    )
  })
}

export function ObjectField(props: FieldProps) {
  const { spec, place, head } = props
  const bare = spec.short.includes(true) ? true : {}
  const open = isSettings(place.value) || place.value === true || spec.required || head !== undefined
  const word = spec.short.find((short) => short !== true && short === place.value)
  const known = spec.fields.map(({ name }) => name)
  const removal = <IconButton label={`Remove ${place.label}`} icon={X} onClick={() => place.set(undefined)} />
  const choices = (
    <>
      {spec.short.map((short) => short !== true && (
        <button type="button" key={short} className="small" onClick={() => place.set(short)}>Set to {short}</button>
      ))}
      <IconButton label={`Add ${place.label}`} icon={Plus} onClick={() => place.set(bare === true ? bare : starterOf(spec))} />
    </>
  )
  return (
    <Frame {...props} own={!spec.required && head === undefined && (open || word ? removal : choices)} faults={faultsBeside(place, open ? [...known, ...Object.keys(settingsOf(place.value))] : [])}>
      {word && <pre className="stray">{word}</pre>}
      {open && (
        <div className={head === undefined ? 'nest' : 'members'}>
          <Members fields={spec.fields} place={place} bare={bare} />
          <Strays known={known} place={place} />
        </div>
      )}
    </Frame>
  )
}

/** What a function's options start as. */
const OPTIONS: Record<string, Record<string, number>> = { percentile: { at: 95 }, top: { n: 10 } }

/** The function of an aggregate, if all else in that is an option of it. */
export function functionOf(spec: Spec, value: Written): Spec | undefined {
  const names = Object.keys(settingsOf(value))
  return spec.fields.find(({ name, fields }) => names.includes(name) && names.every((other) => other === name || fields.some((option) => option.name === other)))
}

/** One function, the selector that it is applied to, and its options. */
export function AggregateField({ spec, place, head, tools }: FieldProps) {
  const { name = '', fields: options = [] } = functionOf(spec, place.value) ?? {}
  const value = settingsOf(place.value)[name]
  const choose = (to: string) => place.set({ [to]: isGiven(value) ? value : '.', ...OPTIONS[to] })
  const choice = (
    <select aria-label={`Function of ${place.label}`} className="function" value={name} onChange={(event) => choose(event.target.value)}>
      {spec.fields.map((field) => <option key={field.name}>{field.name}</option>)}
    </select>
  )
  const selector = { ...elementOf(place, name, value ?? '', ''), label: place.label, faults: faultsBeside(place, options.map((option) => option.name)) }
  return (
    <>
      <Nested spec={plainSpec('selector')} place={selector} head={<>{head}{choice}</>} tools={tools} />
      {options.length > 0 && (
        <div className="nest">
          <Members fields={options} place={place} />
        </div>
      )}
    </>
  )
}
