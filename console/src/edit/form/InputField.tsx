import { textOf } from '../text/settings'
import { type FieldProps, Frame } from './Frame'
import { inputsOf } from './parents'

/** Chooses one of the bolt's inputs: by its parent, or by its stream where the bolt reads several of that parent's. */
export function InputField(props: FieldProps) {
  const { spec, place } = props
  const inputs = inputsOf(place.draft, place.path[1] ?? '')
  const names = inputs.map(({ from, stream }) => (inputs.filter((other) => other.from === from).length > 1 ? `${from}.${stream}` : from))
  const chosen = textOf(place.value)
  const none = inputs.length < 2 ? 'Link a second task to this one first' : spec.required ? 'Choose an input' : 'Not set'
  return (
    <Frame {...props}>
      <select className={chosen ? '' : 'muted'} aria-label={place.label} aria-invalid={place.faults.length > 0} value={chosen} onChange={(event) => place.set(event.target.value || undefined)}>
        <option value="">{chosen ? 'Not set' : none}</option>
        {[...new Set([...names, chosen])].map((name) => name && <option key={name}>{name}</option>)}
      </select>
    </Frame>
  )
}
