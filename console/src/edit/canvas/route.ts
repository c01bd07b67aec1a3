// Leads a link around the cards between its ends, so that neither it nor its label is hidden.

import type { Point } from '../../graph/layout'

/** A card in the way. */
export interface Stop {
  left: number
  right: number
  top: number
  bottom: number
}

const CLEAR = 14

/** The height nearest to the wish at which none of the cards stands. */
function lane(wish: number, column: Stop[]): number {
  const free = (y: number) => column.every(({ top, bottom }) => y <= top - CLEAR || y >= bottom + CLEAR)
  const heights = [wish, ...column.flatMap(({ top, bottom }) => [top - CLEAR, bottom + CLEAR])].filter(free)
  return heights.reduce((best, y) => (Math.abs(y - wish) < Math.abs(best - wish) ? y : best))
}

export function route(from: Point, to: Point, stops: Stop[]): { path: string; middle: Point } {
  const points = [from]
  let rest = stops.toSorted((a, b) => a.left - b.left)
  for (let first = rest[0]; first; first = rest[0]) {
    const { left, right: edge } = first
    const column = rest.filter((stop) => stop.left < edge)
    const right = Math.max(...column.map((stop) => stop.right))
    const y = lane(from.y + ((to.y - from.y) * ((left + right) / 2 - from.x)) / (to.x - from.x), column)
    points.push({ x: left, y }, { x: right, y })
    rest = rest.slice(column.length)
  }
  points.push(to)
  const curves = points.slice(1).map((end, index) => {
    const start = points[index] ?? from
    const pull = Math.max((end.x - start.x) / 2, end.x < start.x ? 90 : 0)
    return { text: `C${start.x + pull},${start.y} ${end.x - pull},${end.y} ${end.x},${end.y}`, middle: { x: (start.x + end.x) / 2, y: (start.y + end.y) / 2 } }
  })
  return { path: `M${from.x},${from.y}${curves.map((curve) => curve.text).join('')}`, middle: curves[curves.length >> 1]?.middle ?? from }
}
