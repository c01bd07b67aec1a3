import type { Spec } from '../form/catalog'
import type { Place } from '../form/place'
import { memberOf } from '../form/place'
import { CodeField } from '../form/scalars'
export const ScriptField = (p: { spec: Spec; task: Place; name: string; topology: string }) => <CodeField spec={p.spec} place={memberOf(p.task, 'script')} />
