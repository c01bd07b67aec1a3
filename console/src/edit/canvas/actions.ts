import { createContext, use } from 'react'
import type { Point } from '../../graph/layout'
import type { Source } from '../edits'
import type { Line } from './drawing'

/** What cards and links can ask for. Points are in the window. */
export interface Actions {
  select: (ref: string) => void
  offer: (source: Source, at: Point) => void
  setJoin: (ref: string, join: boolean) => void
  editLink: (line: Line, at: Point) => void
  deleteLink: (line: Line) => void
}

export const ActionsContext = createContext<Actions | null>(null)

export function useActions(): Actions {
  const actions = use(ActionsContext)
  if (!actions) throw new Error('A card or a link is outside the board')
  return actions
}
