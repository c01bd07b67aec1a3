import { List, LockKeyhole, Trash2 } from 'lucide-react'
import { useState } from 'react'
import { messageOf } from '../../api/hooks'
import { Code } from '../../ui/Code'
import { IconButton } from '../../ui/parts'
import { textOf } from '../text/settings'
import { applies } from '../useShortcuts'
import type { Spec } from './catalog'
import { Faults, type FieldProps, Frame } from './Frame'
import type { Place } from './place'
import { fromYaml, isGiven, isHidden, numberOrText, toYaml } from './values'

const NUMERIC = ['integer', 'number', 'duration', 'size', 'slide']
const EXAMPLES: Record<string, string> = { duration: 'such as 30s or 5m', size: 'such as 16MiB', slide: 'such as 1m, or 10', secret: '${VARIABLE}' }

/** One line of text. In place of a secret that the server withholds, it says that there is one. */
function TextBox({ spec, place }: FieldProps) {
  const [replacing, setReplacing] = useState(false)
  const hidden = isHidden(place.value)
  const text = hidden ? '' : textOf(place.value)
  if (hidden && !replacing) {
    return (
      <div className="row withheld">
        <LockKeyhole />
        <span className="clip">Set in the file, and hidden</span>
        <button type="button" className="small push" aria-label={`Replace ${place.label}`} onClick={() => setReplacing(true)}>Replace</button>
        <IconButton label={`Clear ${place.label}`} icon={Trash2} onClick={() => place.set(undefined)} />
      </div>
    )
  }
  const exposed = spec.kind === 'secret' && text !== '' && !/^\$(\{|$)/.test(text)
  return (
    <>
      <input
        className={exposed ? 'mono masked' : 'mono'}
        aria-label={place.label}
        aria-required={spec.required}
        aria-invalid={place.faults.length > 0}
        autoComplete="off"
        spellCheck={false}
        autoFocus={replacing}
        placeholder={hidden ? 'A new value, or ${VARIABLE}' : spec.preset || EXAMPLES[spec.kind]}
        value={text}
        onBlur={() => setReplacing(false)}
        onChange={({ target: { value } }) => {
          setReplacing(false)
          place.set(value === '' ? undefined : NUMERIC.includes(spec.kind) ? numberOrText(value) : value)
        }}
      />
      {exposed && <p className="advice">{'This goes into the file as it is. Write ${VARIABLE} to keep it out.'}</p>}
    </>
  )
}

export const TextField = (props: FieldProps) => (
  <Frame {...props}>
    <TextBox {...props} />
  </Frame>
)

/** A route's stream. Links follow its name, so that is applied when the box is left: a half-typed one may be another stream's. A blank is not applied. */
export function StreamField(props: FieldProps) {
  const { spec, place } = props
  const [typed, setTyped] = useState<string>()
  const apply = () => {
    if (typed && typed !== textOf(place.value)) place.set(typed)
    setTyped(undefined)
  }
  return (
    <Frame {...props}>
      <input
        className="mono"
        aria-label={place.label}
        aria-required={spec.required}
        aria-invalid={typed === '' || place.faults.length > 0}
        autoComplete="off"
        spellCheck={false}
        value={typed ?? textOf(place.value)}
        onChange={(event) => setTyped(event.target.value)}
        onBlur={apply}
        onKeyDown={(event) => {
          if (event.key === 'Escape') setTyped(undefined)
          if (applies(event)) apply()
        }}
      />
    </Frame>
  )
}

export function BooleanField(props: FieldProps) {
  const { spec, place, head } = props
  const preset = spec.preset === 'true'
  const box = (
    <label className="name check">
      <input
        type="checkbox"
        aria-label={place.label}
        checked={isGiven(place.value) ? textOf(place.value).toLowerCase() === 'true' : preset}
        onChange={({ target: { checked } }) => place.set(checked === preset && !spec.required && head === undefined ? undefined : checked)}
      />
      {spec.name}
    </label>
  )
  return <Frame {...props} head={<>{head}{box}</>} />
}

const VARIABLE = '${VARIABLE}'

export function ChoiceField(props: FieldProps) {
  const { spec, place } = props
  const text = textOf(place.value)
  const listed = text === '' || spec.choices.some((choice) => String(choice) === text)
  // It stays a box while it is typed in, also when the text passes through a choice.
  const [typed, setTyped] = useState(false)
  if (!listed && !typed) setTyped(true)
  if (typed) {
    const toList = () => {
      if (!listed) place.set(undefined)
      setTyped(false)
    }
    return (
      <Frame {...props} own={<IconButton label={`Choose ${place.label} from the list`} icon={List} onClick={toList} />}>
        <TextBox {...props} />
      </Frame>
    )
  }
  return (
    <Frame {...props}>
      <select
        className={text === '' ? 'muted' : ''}
        aria-label={place.label}
        aria-invalid={place.faults.length > 0}
        value={text}
        onChange={({ target: { value } }) => place.set(value === VARIABLE ? value : spec.choices.find((choice) => String(choice) === value))}
      >
        <option value="">{spec.preset ? `${spec.preset} (default)` : 'Not set'}</option>
        {spec.choices.map((choice) => <option key={choice}>{choice}</option>)}
        {spec.variables && <option value={VARIABLE}>From a variable…</option>}
      </select>
    </Frame>
  )
}

export const CodeField = (props: FieldProps) => (
  <Frame {...props}>
    <Code
      language={props.spec.kind === 'sql' ? 'sql' : props.spec.kind === 'script' ? 'javascript' : 'text'}
      label={props.place.label}
      invalid={props.place.faults.length > 0}
      value={textOf(props.place.value)}
      onChange={(text) => props.place.set(text || undefined)}
    />
  </Frame>
)

/** Any setting, as YAML. Text that does not parse stays here, and the draft keeps the last that did. */
export function YamlBox({ spec, place }: { spec: Spec; place: Place }) {
  const written = toYaml(place.value)
  const [typed, setTyped] = useState<{ text: string; means: string[]; error?: string }>()
  const current = typed?.means.includes(written) ? typed : undefined
  const change = (text: string) => {
    try {
      const value = fromYaml(text)
      setTyped({ text, means: value === undefined ? ['', '""', '{}'] : [toYaml(value)] }) // what holds it may leave a blank
      place.set(value)
    } catch (error) {
      setTyped({ text, means: [written], error: `Not applied, since it is not YAML yet: ${messageOf(error).replace(/ at line .*/, '')}` })
    }
  }
  return (
    <>
      <Code language="yaml" label={place.label} placeholder={spec.preset || 'YAML'} invalid={place.faults.length > 0 || !!current?.error} value={current?.text ?? written} onChange={change} />
      {current?.error && <Faults faults={[{ path: [], text: current.error }]} />}
    </>
  )
}
