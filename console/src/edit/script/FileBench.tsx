import { useCallback, useEffect, useState } from 'react'
import { api, ApiError, CONFLICT } from '../../api/client'
import { useAction, useLoad } from '../../api/hooks'
import type { File } from '../../api/types'
import { Dialog, Notice } from '../../ui/parts'
import { STARTER_SCRIPT } from '../form/catalog'
import { Bench, type Subject } from './Bench'

type Props = Subject & { path: string }

function Opened({ first, ...props }: Props & { first: File }) {
  const { draft, path, onClose } = props
  const [disk, setDisk] = useState(first)
  const [edited, setEdited] = useState<string>()
  const [conflict, setConflict] = useState(false)
  const [leaving, setLeaving] = useState(false)
  const { busy, error, run } = useAction()
  const stored = disk.revision === '' ? STARTER_SCRIPT : disk.text
  const script = edited ?? stored
  const dirty = script !== stored

  useEffect(() => {
    if (!dirty) return
    const warn = (event: Event) => event.preventDefault()
    addEventListener('beforeunload', warn)
    return () => removeEventListener('beforeunload', warn)
  }, [dirty])

  /** Returns whether the disk still had that revision. */
  async function save(revision: string): Promise<boolean> {
    setLeaving(false)
    try {
      setDisk(await api.save({ file: draft.file, text: script }, revision, path))
      setConflict(false)
      return true
    } catch (failure) {
      if (!(failure instanceof ApiError && failure.status === CONFLICT)) throw failure
      setConflict(true)
      return false
    }
  }

  async function reload() {
    setDisk(await api.read(draft.file, path))
    setEdited(undefined)
    setConflict(false)
  }

  async function saveAndClose() {
    if (await save(disk.revision)) onClose()
  }

  if (leaving) {
    const choices = (
      <>
        <button type="button" onClick={() => setLeaving(false)}>Keep editing</button>
        <button type="button" onClick={onClose}>Discard</button>
        <button type="button" className="primary" onClick={() => run(saveAndClose)}>Save</button>
      </>
    )
    return <Dialog title="Save the script?" onClose={() => setLeaving(false)} footer={choices}><p>Your changes to {path} are not saved.</p></Dialog>
  }

  const close = () => (dirty ? setLeaving(true) : onClose())
  const savable = !busy && (dirty || disk.revision === '')
  const notice = (
    <>
      {error && <Notice tone="bad">{error}</Notice>}
      {conflict && (
        <Notice tone="warn">
          <span className="row">
            {path} has changed on the disk since it was opened here, so nothing was saved.
            <button type="button" className="push" onClick={() => run(reload)}>Load the disk's version</button>
            <button type="button" onClick={() => run(async () => save((await api.read(draft.file, path)).revision))}>Overwrite it</button>
          </span>
        </Notice>
      )}
    </>
  )
  const footer = (
    <>
      <span className="muted status" role="status">{disk.revision === '' ? 'This file does not exist yet.' : dirty ? 'Not saved.' : `Saved in ${path}.`}</span>
      <button type="button" disabled={!savable} onClick={() => run(() => save(disk.revision))}>Save script</button>
      <button type="button" onClick={close}>Done</button>
    </>
  )
  return (
    <div
      onKeyDown={(event) => {
        if (event.key !== 's' || !(event.ctrlKey || event.metaKey)) return
        event.preventDefault()
        event.stopPropagation()
        if (savable) run(() => save(disk.revision))
      }}
    >
      <Bench {...props} title={`Script of ${props.bolt}: ${path}`} script={script} onScript={setEdited} onClose={close} notice={notice} footer={footer} />
    </div>
  )
}

/** The bench for a script_file, which is saved by itself, and never over a change that was made meanwhile. */
export function FileBench(props: Props) {
  const { draft: { file }, path } = props
  const { data, error } = useLoad(useCallback(() => api.read(file, path), [file, path]))
  if (error) return <Dialog title={`Cannot open ${path}`} onClose={props.onClose}><Notice tone="bad">{error}</Notice></Dialog>
  return data && <Opened {...props} first={data} />
}
