import { structuredPatch } from 'diff'
import { useMemo } from 'react'
import { useAction } from '../api/hooks'
import type { File } from '../api/types'
import { Dialog, Notice } from '../ui/parts'
import type { OpenFile } from './OpenFile'

const tones = new Map([
  ['-', 'bad'],
  ['+', 'good'],
])

export function ConflictDialog({ file, text, disk }: { file: OpenFile; text: string; disk: File }) {
  const { hunks } = useMemo(() => structuredPatch('', '', disk.text, text, '', '', { context: 2 }), [disk, text])
  const saving = useAction()
  return (
    <Dialog
      title={`${file.name} has changed on disk`}
      onClose={() => file.putOff()}
      footer={
        <>
          <button type="button" onClick={() => file.putOff()}>Cancel</button>
          <button type="button" disabled={saving.busy} onClick={() => saving.run(() => file.save(disk))}>Overwrite with mine</button>
          <button type="button" className="primary" disabled={disk.revision === ''} onClick={() => file.take(disk)}>Take the disk’s version</button>
        </>
      }
    >
      <p>Nothing was saved. Overwriting loses the lines marked −, which only the disk has. Taking the disk’s version drops those marked +, and Undo brings them back.</p>
      {hunks.length === 0 && <Notice>What shows here is the same in both. A hidden secret may differ.</Notice>}
      {hunks.map(({ oldStart, lines }) => (
        <pre key={oldStart} className="hunk" aria-label={`Difference at line ${oldStart}`}>
          <span className="muted">line {oldStart}</span>
          {lines.map((line, index) => (
            <span key={index} className={tones.get(line.charAt(0))}>{line.charAt(0).replace('-', '−')} {line.slice(1)}</span>
          ))}
        </pre>
      ))}
      {saving.error && <Notice tone="bad">{saving.error}</Notice>}
    </Dialog>
  )
}
