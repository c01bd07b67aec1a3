import { Graph, layout as arrange, type EdgeLabel, type GraphLabel, type NodeLabel, type OrderConstraint } from '@dagrejs/dagre'

export interface Box {
  id: string
  width: number
  height: number
  /** Its output ports, from the top down. */
  ports?: string[]
}

export interface Wire {
  from: string
  to: string
  port?: string
}

export interface Point {
  x: number
  y: number
}

/** Between columns there is room for a link's label. */
export const GAP = { x: 150, y: 28 }

/** Gives each box's top left corner, from left to right. Wires to unknown boxes are ignored. */
export function layout(nodes: Box[], edges: Wire[]): Map<string, Point> {
  const graph = new Graph<GraphLabel, NodeLabel, EdgeLabel>()
  graph.setGraph({ rankdir: 'LR', ranksep: GAP.x / 2, nodesep: GAP.y, edgesep: GAP.y })
  const keys = new Map(nodes.map((node, index) => [node.id, `n${index}`]))
  const constraints: OrderConstraint[] = []
  nodes.forEach(({ width, height }, index) => graph.setNode(`n${index}`, { width, height }))
  // Each port in use is a node too, held in its order, so that links do not cross as they leave a task.
  nodes.forEach((node, index) => {
    const out = edges.filter((edge) => edge.from === node.id && edge.to !== node.id && keys.has(edge.to))
    const place = (port?: string) => node.ports?.indexOf(port ?? '') ?? -1
    const ports = [...new Set(out.map((edge) => edge.port))].sort((a, b) => place(a) - place(b))
    ports.forEach((port, order) => {
      const key = `n${index}p${order}`
      graph.setNode(key, { width: 0, height: 0 })
      graph.setEdge(`n${index}`, key, { weight: out.length + 1 })
      if (order > 0) constraints.push({ left: `n${index}p${order - 1}`, right: key })
      // Dagre puts the last of equals on top.
      for (const edge of out.toReversed()) {
        if (edge.port === port) graph.setEdge(key, keys.get(edge.to) ?? '', {})
      }
    })
  })
  if (nodes.length > 0) arrange(graph, { constraints, useDynamic: false })
  return new Map(
    nodes.map(({ id, width, height }, index) => {
      const { x = 0, y = 0 } = graph.node(`n${index}`)
      return [id, { x: Math.round(x - width / 2), y: Math.round(y - height / 2) }]
    }),
  )
}
