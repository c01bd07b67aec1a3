import { ChevronDown, ChevronRight, Plus, Trash2 } from 'lucide-react'
import { useState } from 'react'
import { TaskIcon } from '../graph/icons'
import type { Point } from '../graph/layout'
import { Badge, Empty, IconButton, Notice, Panel } from '../ui/parts'
import { Picker } from './canvas/Picker'
import type { Draft } from './draft'
import { addIntegration, freeName, integrationsOf, mentioning, switchIntegration, usersOf } from './edits'
import type { Catalog, TypeInfo } from './form/catalog'
import { IntegrationForm } from './form/IntegrationForm'
import { NameInput } from './NameInput'
import { changed, rekeyed, type Settings } from './text/settings'
import { nameFault, problemsAt } from './topology'
import type { Edit } from './useDraft'

interface Props {
  draft: Draft
  value: Settings
  catalog: Catalog
  edit: Edit
  /** The one whose form shows. */
  open?: string
  onOpen: (name: string | undefined) => void
  onClose: () => void
}

export function IntegrationsPanel({ draft, value, catalog, edit, open, onOpen, onClose }: Props) {
  const [adding, setAdding] = useState<Point>()
  const [oldNames, setOldNames] = useState<string[]>([])
  const all = integrationsOf(value)
  const names = all.map(({ name }) => name)
  const stale = oldNames.filter((name) => !names.includes(name)).map((name) => ({ name, refs: mentioning(value, name) })).filter(({ refs }) => refs.length > 0)

  function add(kind: TypeInfo) {
    const name = freeName(kind.type, names)
    if (edit([(root) => addIntegration(root, name, kind)])) onOpen(name)
  }

  function rename(from: string, to: string) {
    if (!edit([(root) => rekeyed(root, 'integrations', from, to), (root) => switchIntegration(root, from, to)])) return
    setOldNames([...new Set([...oldNames, from])])
    if (open === from) onOpen(to)
  }

  const remove = (name: string) => edit([(root) => switchIntegration(changed(root, [{ path: ['integrations', name], value: undefined }]), name, undefined)])

  return (
    <Panel
      label="Integrations"
      onClose={onClose}
      header={
        <>
          <h2 className="kind">Integrations</h2>
          <button type="button" aria-label="Add an integration" onClick={(event) => setAdding({ x: innerWidth - 400, y: event.currentTarget.getBoundingClientRect().bottom + 6 })}>
            <Plus /> Add
          </button>
        </>
      }
    >
      {stale.map(({ name, refs }) => (
        <Notice key={name} tone="warn">Scripts are not rewritten. Those of {refs.join(', ')} may still name “{name}”.</Notice>
      ))}
      {all.length === 0 && <Empty title="No integrations yet">An integration is a connection that tasks share, such as a broker or a mail server. A new task gets the one that it needs.</Empty>}
      {all.map(({ name, type }) => {
        const users = usersOf(value, name).map((task) => task.ref)
        const problems = problemsAt(draft.check.problems, 'integrations', name).length
        return (
          <section key={name} className="integration card" aria-label={`Integration ${name}`}>
            <header className="row">
              <IconButton label={`Settings of ${name}`} aria-expanded={open === name} icon={open === name ? ChevronDown : ChevronRight} onClick={() => onOpen(open === name ? undefined : name)} />
              <TaskIcon type={type} role="spout" />
              <div className="naming">
                <NameInput label="Integration name" name={name} fault={(to) => nameFault(to, 'name', names)} onRename={(to) => rename(name, to)} />
                <span className="muted clip" title={users.join(', ')}>{type} · {users.length > 0 ? `used by ${users.join(', ')}` : 'not named by any task'}</span>
              </div>
              {problems > 0 && <Badge tone="bad">{problems}</Badge>}
              <IconButton label={`Remove ${name}`} icon={Trash2} onClick={() => remove(name)} />
            </header>
            {open === name && (
              <div className="stack">
                <IntegrationForm draft={draft} catalog={catalog} name={name} />
              </div>
            )}
          </section>
        )
      })}
      {adding && (
        <Picker
          label="Add an integration"
          at={adding}
          onClose={() => setAdding(undefined)}
          choices={catalog.integrations.map((kind) => ({ group: 'Integrations', name: kind.type, type: kind.type, summary: kind.summary, role: 'spout', choose: () => add(kind) }))}
        />
      )}
    </Panel>
  )
}
