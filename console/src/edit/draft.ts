import type { Text } from '../api/client'
import type { Check, Json, Path } from '../api/types'

/** A number that JavaScript cannot hold, or that is not in its usual spelling, as it is written. */
export class Numeral {
  readonly text: string

  constructor(text: string) {
    this.text = text
  }
}

export type Setting = Exclude<Json, object> | Numeral | Setting[] | { [name: string]: Setting }

/** A topology file as it is being edited. Its text is the truth, and all else is read from that. */
export interface Draft extends Text {
  /** The server's latest word on it, which may be a moment behind. */
  check: Check
  /** What is written there, or undefined. Anchors and merges are resolved. */
  get: (path: Path) => Setting | undefined
  /**
   * Changes one place in the text, as one step to undo. Undefined removes it, with any
   * map of settings that this leaves empty. Changes to one path in quick succession are one step.
   */
  set: (path: Path, value: Setting | undefined) => void
  /** Several changes, in order, as one step. */
  setAll: (changes: { path: Path; value: Setting | undefined }[]) => void
}
