import { Trash2 } from 'lucide-react'
import { api } from '../api/client'
import { useAction } from '../api/hooks'
import type { Renaming } from '../api/types'
import { TaskIcon } from '../graph/icons'
import { CopyButton, IconButton, Notice, Panel } from '../ui/parts'
import type { Draft } from './draft'
import { followRename } from './edits'
import type { Catalog } from './form/catalog'
import { TaskForm } from './form/TaskForm'
import { NameInput } from './NameInput'
import type { OpenFile } from './OpenFile'
import { rekeyed, textOf } from './text/settings'
import { nameFault, problemsAt, roleOf, type Task, tasksOf } from './topology'

export interface Renamed {
  from: string
  to: string
  missed: Renaming['missed']
}

interface Props {
  file: OpenFile
  draft: Draft
  catalog: Catalog
  task: Task
  onRenamed: (renamed: Renamed) => void
  onDelete: () => void
  onClose: () => void
}

export function TaskPanel({ file, draft, catalog, task, onRenamed, onDelete, onClose }: Props) {
  const { ref, section, type } = task
  const renaming = useAction()

  async function rename(to: string): Promise<void> {
    const { text } = file.state()
    const { edits, missed } = await api.rename({ file: file.name, text }, ref, to)
    if (file.state().text !== text) return rename(to) // the answer would undo what was typed meanwhile
    file.edit([(root) => rekeyed(root, section, ref, to), (root) => followRename(root, ref, to, edits)])
    onRenamed({ from: ref, to, missed })
  }

  // The form shows the problems of all other settings.
  const problems = problemsAt(draft.check.problems, section, ref).filter(({ path }) => ['type', 'inputs', 'after'].includes(path[2] ?? ''))
  return (
    <Panel
      label={`Settings of ${ref}`}
      onClose={onClose}
      header={
        <>
          <TaskIcon type={type} role={roleOf(task, draft.check)} />
          <NameInput
            label="Reference"
            name={ref}
            fault={(name) => nameFault(name, 'reference', tasksOf(file.state().value).map((other) => other.ref))}
            onRename={(to) => renaming.run(() => file.awaiting(rename(to)))}
          />
          <CopyButton text={ref} label="Copy reference" />
          <span className="muted kind">{type} {section === 'spouts' ? 'spout' : 'bolt'}</span>
          <IconButton label="Delete task" icon={Trash2} onClick={onDelete} />
        </>
      }
    >
      {renaming.error && <Notice tone="bad">It was not renamed: {renaming.error}</Notice>}
      {problems.map(({ message }) => (
        <Notice key={message} tone="bad">{message}</Notice>
      ))}
      <TaskForm draft={draft} catalog={catalog} section={section} name={ref} topology={textOf(draft.get(['name']))} />
    </Panel>
  )
}
