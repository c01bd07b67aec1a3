import { useState } from 'react'
import { applies } from './useShortcuts'

interface Props {
  label: string
  name: string
  /** Why a name cannot be given, or ''. */
  fault: (name: string) => string
  onRename: (name: string) => void
}

/** A name that is changed in place. Enter, saving or leaving it takes the new one, and Escape the old. */
export function NameInput({ label, name, fault, onRename }: Props) {
  const [typed, setTyped] = useState<string>()
  const wrong = typed === undefined || typed === name ? '' : fault(typed)
  function finish() {
    setTyped(undefined)
    if (typed !== undefined && typed !== name && !wrong) onRename(typed)
  }
  return (
    <span className="name-input">
      <input
        aria-label={label}
        aria-invalid={wrong !== ''}
        title="Click to rename"
        placeholder={label}
        spellCheck={false}
        value={typed ?? name}
        size={Math.max(8, (typed ?? name).length + 1)}
        onChange={(event) => setTyped(event.target.value)}
        onBlur={finish}
        onKeyDown={(event) => {
          if (event.key === 'Escape') setTyped(undefined)
          if (applies(event) && !wrong) event.currentTarget.blur()
        }}
      />
      {wrong && <span className="notice bad" role="alert">{wrong}</span>}
    </span>
  )
}
