import { useCallback, useState } from 'react'
import { api, type Outcome } from '../api/client'
import { useAction, useLoad } from '../api/hooks'
import type { Path, Summary } from '../api/types'
import { go } from '../route'
import { Dialog, Notice } from '../ui/parts'
import { isDirty, type OpenFile } from './OpenFile'
import { Problems } from './Problems'

interface Props {
  file: OpenFile
  name: string
  text: string
  store: string
  onGo: (path: Path) => void
  onClose: () => void
}

/** Shows what a submit would do, and then saves and submits the very text that it showed that for. */
export function SubmitDialog({ file, name, text, store, onGo, onClose }: Props) {
  const { data, error } = useLoad(
    useCallback(async () => {
      const { problems } = await api.check({ file: file.name, text })
      return { problems, difference: problems.length > 0 ? undefined : await api.difference({ file: file.name, text }) }
    }, [file, text]),
  )
  const { problems = [], difference } = data ?? {}
  const [accepted, setAccepted] = useState<typeof difference>()
  const [done, setDone] = useState<Summary & Outcome>()
  const submitting = useAction()
  const force = difference !== undefined && accepted === difference
  const ready = difference && (force || difference.orphans.length === 0) && !submitting.busy

  function watch(topology: string) {
    onClose()
    go('topologies', topology)
  }

  async function submit() {
    const state = file.state()
    if ((isDirty(state) || state.base.revision === '') && !(await file.save())) {
      onClose() // for the conflict's dialog
      return
    }
    const outcome = await api.submit({ file: file.name, text }, force)
    if (outcome.warnings.length > 0) setDone(outcome)
    else watch(outcome.name)
  }

  if (done) {
    const finished = done.state === 'finished'
    const runAgain = async () => {
      await api.trigger(done.name)
      watch(done.name)
    }
    return (
      <Dialog
        title={`Submitted ${done.name}`}
        onClose={onClose}
        footer={
          <>
            <button type="button" className={finished ? '' : 'primary'} onClick={() => watch(done.name)}>Watch it</button>
            {finished && <button type="button" className="primary" disabled={submitting.busy} onClick={() => submitting.run(runAgain)}>Run again</button>}
          </>
        }
      >
        <p>{done.message}</p>
        {done.warnings.map((warning) => (
          <Notice key={warning} tone="warn">{warning}</Notice>
        ))}
        {submitting.error && <Notice tone="bad">{submitting.error}</Notice>}
      </Dialog>
    )
  }
  return (
    <Dialog
      title={`Submit ${name}`}
      onClose={onClose}
      footer={
        <>
          <button type="button" onClick={onClose}>Cancel</button>
          <button type="button" className="primary" disabled={!ready} onClick={() => submitting.run(submit)}>{submitting.busy ? 'Submitting…' : 'Save and submit'}</button>
        </>
      }
    >
      {!data && !error && <p className="muted">Comparing it with what the fleet runs…</p>}
      {problems.length > 0 && (
        <>
          <Notice tone="bad">It cannot be submitted while it has problems.</Notice>
          <Problems label="Problems" problems={problems} onGo={onGo} />
        </>
      )}
      {difference?.cautions?.map((caution) => (
        <Notice key={caution} tone="warn">{caution}</Notice>
      ))}
      {difference && <p className="muted">{difference.changes.length > 0 ? `This is what changes in the fleet (${store}):` : `The fleet (${store}) already has this version.`}</p>}
      {difference && difference.changes.length > 0 && (
        <ul className="change-list" aria-label="Changes">
          {difference.changes.map((change) => (
            <li key={change}>{change}</li>
          ))}
        </ul>
      )}
      {difference && difference.orphans.length > 0 && (
        <>
          <Notice tone="warn">{['The new version does not fit what is stored here:', ...difference.orphans].join('\n')}</Notice>
          <label className="row">
            <input type="checkbox" checked={force} onChange={(event) => setAccepted(event.target.checked ? difference : undefined)} />
            Submit anyway, as <code>--force</code> does
          </label>
        </>
      )}
      {(error ?? submitting.error) && <Notice tone="bad">{error ?? submitting.error}</Notice>}
    </Dialog>
  )
}
