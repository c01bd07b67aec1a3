import { Plus, SquarePen, Trash2 } from 'lucide-react'
import { useState } from 'react'
import { Code } from '../../ui/Code'
import { IconButton } from '../../ui/parts'
import { type Spec, STARTER_SCRIPT } from '../form/catalog'
import { Frame } from '../form/Frame'
import { memberOf, type Place } from '../form/place'
import { textOf } from '../text/settings'
import { Bench } from './Bench'
import { FileBench } from './FileBench'

/** A bolt's script in its form, from where the editor opens. It is required of a bolt that does nothing else. */
export function ScriptField({ spec, task, name, topology }: { spec: Spec; task: Place; name: string; topology: string }) {
  const [open, setOpen] = useState(false)
  const place = memberOf(task, 'script')
  const script = textOf(place.value)
  const path = script ? '' : textOf(memberOf(task, 'script_file').value)
  const subject = { draft: task.draft, bolt: name, topology, scripted: spec.required, onClose: () => setOpen(false) }

  function begin() {
    place.set(STARTER_SCRIPT)
    setOpen(true)
  }

  const own = script || path ? (
    <>
      <button type="button" className="small" onClick={() => setOpen(true)}><SquarePen /> Edit and test</button>
      {script && <IconButton label="Remove script" icon={Trash2} onClick={() => place.set(undefined)} />}
    </>
  ) : (
    <IconButton label="Add a script" icon={Plus} onClick={begin} />
  )
  const footer = (
    <>
      <span className="muted status">The script is part of {task.draft.file}, and is saved with it.</span>
      <button type="button" onClick={subject.onClose}>Done</button>
    </>
  )
  return (
    <>
      <Frame spec={spec} place={place} own={own}>
        {script && !open && <div onDoubleClick={() => setOpen(true)}><Code language="javascript" label="Preview of the script" invalid={place.faults.length > 0} value={script.trimEnd()} /></div>}
        {path && <pre className="stray">In the file {path}</pre>}
      </Frame>
      {open && path && <FileBench {...subject} path={path} />}
      {open && !path && <Bench {...subject} title={`Script of ${name}`} script={script} onScript={(text) => place.set(text || undefined)} footer={footer} />}
    </>
  )
}
