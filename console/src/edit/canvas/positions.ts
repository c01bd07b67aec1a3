// Where the cards stand. That is the browser's to remember, and no part of the file.

import { GAP, layout, type Point } from '../../graph/layout'
import { type Card, type Drawing, sizeOf, START, START_SIZE } from './drawing'

export type Positions = ReadonlyMap<string, Point>

export function arrange({ cards, lines }: Drawing): Positions {
  const boxes = cards.map((card) => ({ id: card.ref, ...sizeOf(card), ports: card.ports.map((port) => port.stream) }))
  // Bolts that are only called stand in the spouts' column.
  const called = cards.filter((card) => card.called).map((card) => ({ from: START, to: card.ref, port: 'called' }))
  const places = layout([{ id: START, ...START_SIZE, ports: ['*', 'called'] }, ...boxes], [...lines.map(({ from, to, stream }) => ({ from, to, port: stream })), ...called])
  // The start node's links have no labels, so it can stand closer, level with the inputs that it leads to.
  const first = lines.filter((line) => line.from === START).flatMap((line) => places.get(line.to) ?? [])
  if (first.length === 0) return places
  const x = Math.min(...first.map((at) => at.x)) - GAP.x / 2 - START_SIZE.width
  return places.set(START, { x, y: first.reduce((sum, at) => sum + at.y, 0) / first.length + 8 })
}

/** A new card's ports are not known yet, so it is given room for a few. */
const ROOM = { width: 200, height: 150 }

/**
 * Finds places for the cards that `before` did not have, and moves no other. A card that comes back,
 * as after an undo, has its old place if that still suits, and a renamed one stays where it is.
 */
export function extend(positions: Positions, before: Card[], drawing: Drawing): Positions {
  const has = (cards: Card[], card: Card) => cards.some((other) => other.ref === card.ref)
  const fresh = drawing.cards.filter((card) => !has(before, card) || !positions.has(card.ref))
  const gone = before.filter((card) => !has(drawing.cards, card))
  if (fresh.length === 0) return positions
  if (!positions.has(START) || (fresh.length > 1 && !drawing.cards.some((card) => positions.has(card.ref)))) return arrange(drawing)
  const next = new Map(positions)
  const taken = drawing.cards.filter((card) => !fresh.includes(card))
  const covers = (at: Point, height: number, gap: number) =>
    taken.some((card) => {
      const { x, y } = next.get(card.ref) ?? at
      return Math.abs(x - at.x) < ROOM.width + gap && at.y < y + sizeOf(card).height + gap && y < at.y + height + gap
    })
  const order = fresh.length > 1 ? arrange(drawing) : next
  for (const card of fresh.toSorted((a, b) => (order.get(a.ref)?.x ?? 0) - (order.get(b.ref)?.x ?? 0))) {
    const from = drawing.lines.find((line) => line.to === card.ref)?.from ?? START
    const parent = next.get(from) ?? { x: 0, y: 0 }
    const renamed = fresh.length === 1 && gone.length === 1 ? next.get(gone[0]?.ref ?? '') : undefined
    const old = next.get(card.ref)
    const suits = old && old.x > parent.x && !covers(old, sizeOf(card).height, 0)
    const at = from === START ? { x: parent.x + START_SIZE.width + GAP.x / 2, y: parent.y - 8 } : { x: parent.x + ROOM.width + GAP.x, y: parent.y }
    while (covers(at, Math.max(ROOM.height, sizeOf(card).height), GAP.y + 22)) at.y += 10
    next.set(card.ref, renamed ?? (suits ? old : at))
    taken.push(card)
  }
  return next
}

const keyOf = (file: string) => `positions:${file}`

export function recall(file: string): Positions | undefined {
  try {
    const stored = localStorage.getItem(keyOf(file))
    return stored === null ? undefined : new Map(JSON.parse(stored) as [string, Point][])
  } catch {
    return undefined // a damaged entry costs only the arrangement
  }
}

export function remember(file: string, positions: Positions | undefined) {
  if (positions) localStorage.setItem(keyOf(file), JSON.stringify([...positions]))
  else localStorage.removeItem(keyOf(file))
}
