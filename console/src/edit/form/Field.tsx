import { useState } from 'react'
import { isRouteStream } from '../streams'
import { isSettings, textOf } from '../text/settings'
import type { Spec } from './catalog'
import { ListField, MapField } from './collections'
import { readExpression } from './expression'
import { ExpressionField } from './ExpressionField'
import { type FieldProps, Frame } from './Frame'
import { InputField } from './InputField'
import { IntegrationField } from './IntegrationField'
import { AggregateField, functionOf, ObjectField } from './objects'
import { BooleanField, ChoiceField, CodeField, StreamField, TextField, YamlBox } from './scalars'
import { isGiven, isHidden, isNested, type Written } from './values'

const LINES = ['string', 'secret', 'url', 'path', 'port', 'integer', 'number', 'duration', 'size', 'slide']

/** Whether the kind has an editor, which can show that value. */
function fits(spec: Spec, value: Written): boolean {
  const absent = !isGiven(value)
  switch (spec.kind) {
    case 'value':
      return true
    case 'selector':
      return ['jq', 'js'].includes(readExpression('selector', value).form)
    case 'boolean':
      return absent || /^(true|false)$/i.test(textOf(value))
    case 'list':
      return absent || Array.isArray(value) || (spec.item !== undefined && !['object', 'map', 'list', 'any', 'boolean'].includes(spec.item.kind))
    case 'map':
    case 'streams':
    case 'aggregates':
      return absent || isSettings(value)
    case 'aggregate':
      return functionOf(spec, value) !== undefined
    case 'object':
      return absent || isSettings(value) || spec.short.some((short) => short === value || (short === true && value === false))
    default:
      return [...LINES, 'sql', 'script', 'integration', 'input'].includes(spec.kind) && !isNested(value)
  }
}

/** The editor for a value that the kind's own cannot hold. */
function fallbackFor(spec: Spec, value: Written): 'secret' | 'yaml' | 'lines' | undefined {
  if (isHidden(value)) return LINES.includes(spec.kind) ? undefined : 'secret'
  if (!fits(spec, value)) return 'yaml'
  return LINES.includes(spec.kind) && textOf(value).includes('\n') ? 'lines' : undefined
}

/** The editor for one setting of any kind. */
export const editorOf = (props: FieldProps) => <Field {...props} />

function Field(props: FieldProps) {
  const { spec, place } = props
  // A fallback stays until it is left, so that typing in it keeps the focus.
  const [held, setHeld] = useState<ReturnType<typeof fallbackFor>>()
  const fallback = held ?? fallbackFor(spec, place.value)
  if (fallback) {
    return (
      <div onFocus={(event) => setHeld(event.target instanceof HTMLButtonElement ? undefined : fallback)} onBlur={() => setHeld(undefined)}>
        {fallback === 'secret' && <TextField {...props} />}
        {fallback === 'lines' && <CodeField {...props} />}
        {fallback === 'yaml' && <Frame {...props}><YamlBox spec={spec} place={place} /></Frame>}
      </div>
    )
  }
  switch (spec.kind) {
    case 'selector':
    case 'value':
      return <ExpressionField {...props} />
    case 'boolean':
      return <BooleanField {...props} />
    case 'list':
      return <ListField {...props} />
    case 'map':
    case 'streams':
    case 'aggregates':
      return <MapField {...props} />
    case 'aggregate':
      return <AggregateField {...props} />
    case 'object':
      return <ObjectField {...props} />
    case 'sql':
    case 'script':
      return <CodeField {...props} />
    case 'integration':
      return <IntegrationField {...props} />
    case 'input':
      return <InputField {...props} />
    default:
      if (isRouteStream(place.path)) return <StreamField {...props} />
      return spec.choices.length > 0 ? <ChoiceField {...props} /> : <TextField {...props} />
  }
}
