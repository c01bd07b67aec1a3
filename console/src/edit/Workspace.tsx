import { ReactFlowProvider } from '@xyflow/react'
import { CircleAlert, CircleCheck, FileCode, FolderOpen, Plug, Redo2, Rocket, Undo2, X } from 'lucide-react'
import { useCallback, useEffect, useMemo, useRef, useState } from 'react'
import { messageOf } from '../api/hooks'
import type { Path, Session } from '../api/types'
import { Code, type CodeHandle } from '../ui/Code'
import { Badge, Dialog, Empty, IconButton, Notice, Panel } from '../ui/parts'
import { Board } from './canvas/Board'
import { ConflictDialog, RestoreDialog } from './ConflictDialog'
import { removeTask } from './edits'
import type { Catalog } from './form/catalog'
import { IntegrationsPanel } from './IntegrationsPanel'
import { NameInput } from './NameInput'
import type { OpenFile } from './OpenFile'
import { Problems } from './Problems'
import { RunButton, RunPanel } from './run/RunPanel'
import { RunContext, useRun } from './run/useRun'
import { SubmitDialog } from './SubmitDialog'
import { type Renamed, TaskPanel } from './TaskPanel'
import { textOf } from './text/settings'
import { nameFault, tasksOf } from './topology'
import { useDraft } from './useDraft'
import { useShortcuts } from './useShortcuts'

/** What the side panel shows. */
interface Side {
  kind: 'task' | 'integrations' | 'yaml' | 'problems' | 'run'
  name?: string
}

const TOAST_MS = 8000

export function Workspace({ session, file, catalog, shown, onLeave }: { session: Session; file: OpenFile; catalog: Catalog; shown: boolean; onLeave?: () => void }) {
  const [toast, setToast] = useState<{ message: string; tone: 'bad' | 'warn' }>()
  const tell = useCallback((message: string, tone: 'bad' | 'warn') => setToast({ message, tone }), [])
  const refuse = (message: string) => tell(message, 'bad')
  const { state, draft, edit, dirty, checked, trouble } = useDraft(file, catalog, tell)
  const [side, setSide] = useState<Side | undefined>(state.unreadable ? { kind: 'yaml' } : undefined)
  const [renamed, setRenamed] = useState<Renamed>()
  const [dialog, setDialog] = useState<'submit' | 'leave' | 'missed'>()
  // React Flow cannot fit a graph into a hidden view, so the board waits until it is first shown.
  const [seen, setSeen] = useState(shown)
  if (shown && !seen) setSeen(true)

  const tasks = tasksOf(state.value)
  const named = (ref?: string) => tasks.find((task) => task.ref === ref)
  // The panel follows a task through the undoing of its rename.
  const task = side?.kind === 'task' ? (named(side.name) ?? (side.name === renamed?.to ? named(renamed?.from) : undefined)) : undefined
  const name = textOf(state.value.name)
  const { problems } = draft.check
  const marks = useMemo(() => problems.filter(({ line }) => line > 0), [problems])
  const code = useRef<CodeHandle>(null)
  // The text opens at its error, and the caret is left alone once the user types.
  const errorLine = state.unreadable && !dirty && shown && side?.kind === 'yaml' ? marks[0]?.line : undefined
  useEffect(() => {
    if (errorLine) code.current?.goTo(errorLine)
  }, [errorLine])
  const general = problems.find(({ path }) => path[0] === 'integrations' || !named(path[1]))

  const select = useCallback((ref?: string) => setSide(ref === undefined ? undefined : { kind: 'task', name: ref }), [])
  const run = useRun(draft, useCallback((ref?: string) => setSide({ kind: 'run', name: ref }), []))
  const close = () => setSide(undefined)
  const toggle = (kind: Side['kind']) => ({ type: 'button' as const, 'aria-pressed': side?.kind === kind, onClick: () => setSide(side?.kind === kind ? undefined : { kind }) })
  const save = () => void file.save().catch((error: unknown) => refuse(`It was not saved: ${messageOf(error)}`))
  const discard = () => file.discard().catch((error: unknown) => refuse(messageOf(error)))
  const deleteTask = () => task && edit([(root) => removeTask(root, task.ref)]) && close()

  function goTo([section, entry]: Path) {
    setDialog(undefined)
    if (section === 'integrations') setSide({ kind: 'integrations', name: entry })
    else setSide(named(entry) ? { kind: 'task', name: entry } : { kind: 'yaml' })
  }

  useShortcuts(shown, { save, undo: () => file.undo(), redo: () => file.redo(), remove: deleteTask })
  useEffect(() => {
    const timer = setTimeout(() => setToast(undefined), TOAST_MS)
    return () => clearTimeout(timer)
  }, [toast])

  return (
    <RunContext value={run}>
      <div className="bar edit-bar">
        {onLeave && <IconButton label="Open another file" icon={FolderOpen} onClick={() => (dirty ? setDialog('leave') : onLeave())} />}
        <NameInput label="Topology name" name={name} fault={(to) => nameFault(to, 'name', [])} onRename={(to) => draft.set(['name'], to)} />
        <span className="muted clip file" title={file.name}>{file.name}</span>
        {dirty ? <Badge tone="warn">Unsaved</Badge> : <Badge>{state.base.revision ? 'Saved' : 'New file'}</Badge>}
        {state.behind && (
          <button type="button" className="quiet warn" onClick={() => void file.compare().catch((error: unknown) => refuse(messageOf(error)))}>Changed on disk</button>
        )}
        {checked && (
          <button {...toggle('problems')} className={`quiet ${problems.length > 0 ? 'bad' : 'good'}`}>
            {problems.length > 0 ? <CircleAlert /> : <CircleCheck />}
            {problems.length === 1 ? '1 problem' : `${problems.length || 'No'} problems`}
          </button>
        )}
        <span className="muted clip general" title={general?.message}>{general?.message}</span>
        <IconButton label="Undo" icon={Undo2} disabled={state.past.length === 0} onClick={() => file.undo()} />
        <IconButton label="Redo" icon={Redo2} disabled={state.future.length === 0} onClick={() => file.redo()} />
        <button {...toggle('integrations')}><Plug /> Integrations</button>
        <button {...toggle('yaml')}><FileCode /> YAML</button>
        <button type="button" disabled={!dirty && state.base.revision !== ''} onClick={save}>Save</button>
        <RunButton />
        {!session.running && <button type="button" className="primary" onClick={() => setDialog('submit')}><Rocket /> Submit</button>}
      </div>
      <div className="split">
        <div className="stage">
          <div className="split" inert={state.unreadable !== undefined}>
            {checked && seen && !(state.unreadable && tasks.length === 0) && (
              <ReactFlowProvider>
                <Board file={file.name} value={state.value} check={draft.check} catalog={catalog} selected={task?.ref} edit={edit} select={select} />
              </ReactFlowProvider>
            )}
          </div>
          <div className="toasts stack">
            {trouble && <Notice tone="bad">{trouble}</Notice>}
            {state.unreadable && (
              <Notice tone="bad">
                <span>The canvas waits until the text can be read. {marks[0] ? `Mend line ${marks[0].line}: ${marks[0].message}` : state.unreadable}.</span>
                {side?.kind !== 'yaml' && <button type="button" onClick={() => setSide({ kind: 'yaml' })}>Show the text</button>}
              </Notice>
            )}
            {toast && (
              <Notice tone={toast.tone}>
                <span>{toast.message}</span>
                <IconButton label="Dismiss" icon={X} onClick={() => setToast(undefined)} />
              </Notice>
            )}
          </div>
        </div>
        {task && !state.unreadable && (
          <TaskPanel
            key={task.ref}
            file={file}
            draft={draft}
            catalog={catalog}
            task={task}
            onDelete={deleteTask}
            onClose={close}
            onRenamed={(done) => {
              setRenamed(done)
              setSide((now) => (now === side ? { kind: 'task', name: done.to } : now))
              if (done.missed.length > 0) setDialog('missed')
            }}
          />
        )}
        {side?.kind === 'integrations' && (
          <IntegrationsPanel draft={draft} value={state.value} catalog={catalog} edit={edit} open={side.name} onOpen={(open) => setSide({ kind: 'integrations', name: open })} onClose={close} />
        )}
        {side?.kind === 'run' && <RunPanel draft={draft} topology={name} tasks={tasks} only={named(side.name)} onEdit={select} onClose={close} />}
        {side?.kind === 'problems' && (
          <Panel label="Problems" header={<h2>Problems</h2>} onClose={close}>
            {problems.length > 0 ? <Problems label="Problems" problems={problems} onGo={goTo} /> : <Empty title="No problems">The file passes every check of gale validate.</Empty>}
          </Panel>
        )}
        {side?.kind === 'yaml' && (
          <div className="file-text">
            <Panel label="YAML" header={<h2 className="clip">{file.name}</h2>} onClose={close}>
              <Code
                ref={code}
                full
                label="Topology file"
                language={/\.json$/i.test(file.name) ? 'json' : 'yaml'}
                value={state.text.replaceAll('\r\n', '\n')}
                marks={marks}
                onChange={(text) => file.write(state.text.includes('\r\n') ? text.replaceAll('\n', '\r\n') : text, 'text')}
              />
            </Panel>
          </div>
        )}
      </div>
      {shown && state.offer && <RestoreDialog file={file} text={state.text} offer={state.offer} onDiscard={() => void discard()} />}
      {shown && state.conflict && <ConflictDialog file={file} text={state.text} disk={state.conflict} />}
      {shown && dialog === 'submit' && <SubmitDialog file={file} name={name} text={state.text} store={session.store} onGo={goTo} onClose={() => setDialog(undefined)} />}
      {shown && dialog === 'missed' && renamed && (
        <Dialog title={`Renamed ${renamed.from} to ${renamed.to}`} onClose={() => setDialog(undefined)}>
          <p>These places may still use the old name, and were left as they are.</p>
          <Problems label="Not rewritten" problems={renamed.missed.map(({ path, why }) => ({ message: why, path: path[1] === renamed.from ? path.with(1, renamed.to) : path }))} onGo={goTo} />
        </Dialog>
      )}
      {shown && dialog === 'leave' && (
        <Dialog
          title={`${file.name} has unsaved changes`}
          onClose={() => setDialog(undefined)}
          footer={
            <>
              <button type="button" onClick={() => void discard().then(onLeave)}>Discard them</button>
              <button type="button" className="primary" onClick={() => setDialog(undefined)}>Keep editing</button>
            </>
          }
        >
          <p>They are lost if you open another file now.</p>
        </Dialog>
      )}
    </RunContext>
  )
}
