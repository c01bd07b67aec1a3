import { Braces } from 'lucide-react'
import { use, useRef, useState } from 'react'
import { Code, type CodeHandle, type Language } from '../../ui/Code'
import { IconButton, Notice } from '../../ui/parts'
import { same } from '../text/settings'
import { plainSpec } from './catalog'
import { Entries, Items } from './collections'
import { convert, type Form, lostBy, mention, readExpression, type Syntax, writeExpression } from './expression'
import { type FieldProps, Frame, Surroundings } from './Frame'
import { Picker } from './Picker'
import { faultsBeside } from './place'
import { YamlBox } from './scalars'
import { isGiven, isNested, type Written } from './values'

const NAMES = {
  selector: { jq: 'jq', js: 'JavaScript' },
  value: { template: 'Template', jq: 'jq', js: 'JavaScript', map: 'Map', list: 'List', yaml: 'YAML' },
}
const LANGUAGES: Record<Syntax, Language> = { template: 'template', jq: 'jq', js: 'javascript' }
const EXAMPLES: Record<Syntax, string> = { template: 'Text, with {{ .field }}', jq: '.field', js: 'row.field' }
const VALUE = plainSpec('value')

/** A selector or a value, with a switch between its forms and a picker of the parents' fields. */
export function ExpressionField(props: FieldProps) {
  const { spec, place } = props
  const kind = spec.kind === 'selector' ? 'selector' : 'value'
  const { parents } = use(Surroundings)
  const editor = useRef<CodeHandle>(null)
  const [picking, setPicking] = useState(false)
  // The file cannot say what form an empty one has, or that it is being edited as YAML.
  const [chosen, setChosen] = useState<Syntax | 'yaml'>()
  const written = readExpression(kind, place.value)
  const form = chosen === 'yaml' || !isGiven(place.value) || place.value === '' ? (chosen ?? written.form) : written.form
  const syntax = form === 'map' || form === 'list' || form === 'yaml' ? undefined : form

  // What it was in each form that it has left, which holds for as long as it is what the last switch made.
  const [left, setLeft] = useState<{ forms: Partial<Record<Form, Written>>; made: Written }>()
  const forms = left && same(left.made ?? '', place.value ?? '') ? left.forms : {}
  const [asked, setAsked] = useState<Form>()
  const lost = asked ? lostBy(place.value, asked) : 0

  function switchTo(next: Form) {
    const made = forms[next] ?? convert(kind, place.value, next)
    setLeft({ forms: { ...forms, [written.form]: place.value }, made })
    place.set(made)
  }

  function choose(next: Form | 'yaml') {
    setAsked(undefined)
    setChosen(next === 'map' || next === 'list' ? undefined : next)
    if (next !== 'yaml' && next !== written.form) switchTo(next)
    else if (next !== 'yaml' && written.text === '' && syntax) place.set(undefined)
  }

  const ask = (next: Form | 'yaml') => (next !== 'yaml' && lostBy(place.value, next) > 0 ? setAsked(next) : choose(next))

  const own = (
    <>
      <select className="quiet" aria-label={`Form of ${place.label}`} value={form} onChange={(event) => ask(event.target.value as Form | 'yaml')}>
        {Object.entries(NAMES[kind]).map(([value, name]) => <option key={value} value={value}>{name}</option>)}
      </select>
      {syntax && parents.length > 0 && <IconButton label={`Insert a field into ${place.label}`} icon={Braces} aria-expanded={picking} onClick={() => setPicking(!picking)} />}
    </>
  )
  const shown = (form === 'map' || form === 'list') && isNested(place.value) ? Object.keys(place.value) : []
  const faults = faultsBeside(place, shown).map((fault) => (syntax ? { ...fault, path: [] } : fault))
  return (
    <Frame {...props} own={own} faults={faults}>
      {asked && lost > 0 && (
        <Notice tone="warn">
          <div className="stack">
            <span>{NAMES.value[asked]} keeps only the first item, and drops {lost} more.</span>
            <div className="row">
              <button type="button" className="small" onClick={() => choose(asked)}>Switch anyway</button>
              <button type="button" className="small" onClick={() => setAsked(undefined)}>Keep them</button>
            </div>
          </div>
        </Notice>
      )}
      {form === 'map' && <Entries item={VALUE} place={place} />}
      {form === 'list' && <Items item={VALUE} place={place} />}
      {form === 'yaml' && <YamlBox spec={spec} place={place} />}
      {syntax && (
        <Code
          ref={editor}
          language={LANGUAGES[syntax]}
          label={place.label}
          placeholder={spec.preset || EXAMPLES[syntax]}
          invalid={faults.length > 0}
          value={written.text}
          onChange={(text) => {
            setChosen(syntax)
            place.set(writeExpression(kind, syntax, text, place.value))
          }}
        />
      )}
      {syntax && picking && (
        <Picker
          parents={parents}
          onPick={(parent, steps) => {
            editor.current?.insert((before) => mention(syntax, parent, steps, before))
            setPicking(false)
          }}
          onClose={() => {
            editor.current?.focus()
            setPicking(false)
          }}
        />
      )}
    </Frame>
  )
}
