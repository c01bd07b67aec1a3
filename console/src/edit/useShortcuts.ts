import { useEffect, useEffectEvent } from 'react'

type Keys = Pick<KeyboardEvent, 'key' | 'ctrlKey' | 'metaKey' | 'altKey'>

const commandOf = (event: Keys) => ((event.ctrlKey || event.metaKey) && !event.altKey ? event.key.toLowerCase() : '')

/** Whether a box that holds back what is typed should apply it: at Enter, and ahead of a save. */
export const applies = (event: Keys) => event.key === 'Enter' || commandOf(event) === 's'

/** The editor's keys. Where text is typed, all but saving are left to the field. */
export function useShortcuts(active: boolean, run: Record<'save' | 'undo' | 'redo' | 'remove', () => unknown>) {
  const onKeyDown = useEffectEvent((event: KeyboardEvent) => {
    const target = event.target instanceof Element ? event.target : document.body
    const typing = target.closest('input:not([type=checkbox]), textarea, [contenteditable], dialog')
    const key = commandOf(event)
    const onCanvas = target === document.body || target.closest('.board')
    if (key === 's') run.save()
    else if (typing) return
    else if (key === 'y' || (key === 'z' && event.shiftKey)) run.redo()
    else if (key === 'z') run.undo()
    else if (onCanvas && event.key === 'Delete') run.remove()
    else return
    event.preventDefault()
  })
  useEffect(() => {
    if (!active) return
    const listener = (event: KeyboardEvent) => onKeyDown(event)
    addEventListener('keydown', listener)
    return () => removeEventListener('keydown', listener)
  }, [active])
}
