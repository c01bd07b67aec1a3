import { type Edge, useNodesState, useReactFlow, useViewportStore } from '@xyflow/react'
import { useEffect, useMemo, useRef, useState } from 'react'
import type { Link, Live } from '../api/types'
import { Canvas, FIT } from '../graph/Canvas'
import { layout } from '../graph/layout'
import { rateOf, type Reading } from './reading'
import { type CardNode, cardSize, type Choice, Scene, TaskCard } from './TaskCard'

const nodeTypes = { task: TaskCard }
const READABLE_ZOOM = 0.85

function place({ shapes, links }: Live): CardNode[] {
  const boxes = shapes.map(({ ref, streams, spout }) => {
    const read = new Set(links.filter((link) => link.from === ref).map((link) => link.stream))
    const ports = [...new Set([...streams, ...read])].filter((stream) => read.has(stream))
    return { id: ref, ports, ...cardSize(ports, spout) }
  })
  const points = layout(
    boxes,
    links.map(({ from, to, stream }) => ({ from, to, port: stream })),
  )
  return boxes.map(({ id, ports, width, height }) => ({
    id,
    type: 'task',
    position: points.get(id) ?? { x: 0, y: 0 },
    width,
    height,
    data: { ports, fed: links.some((link) => link.to === id) },
  }))
}

function edgeOf(link: Link, perSecond: number, tapped: boolean): Edge {
  const classes = ['link', link.grouping === 'after' ? 'dashed' : perSecond > 0 && 'watch-flowing', tapped && 'watch-tapped']
  return {
    id: `${link.from}.${link.stream} ${link.grouping} ${link.to}`,
    source: link.from,
    sourceHandle: link.stream,
    target: link.to,
    ariaLabel: `Link from ${link.from}.${link.stream} to ${link.to}`,
    className: classes.filter(Boolean).join(' '),
    style: { strokeWidth: 1.5 + Math.min(Math.round(Math.log10(1 + perSecond)), 5) * 0.6 },
  }
}

/** It is laid out once, for the tasks and links that it starts with. Later readings change only figures and marks. */
export function LiveGraph({ reading, choice, choose }: { reading: Reading; choice?: Choice; choose: (choice?: Choice) => void }) {
  const [placed] = useState(() => place(reading.live))
  const [nodes, , onNodesChange] = useNodesState(placed)
  const edges = useMemo(
    () => reading.live.links.map((link) => edgeOf(link, rateOf(reading.tasks.get(link.from), link.stream), choice?.ref === link.from && choice.stream === link.stream)),
    [reading, choice],
  )
  const scene = useMemo(() => ({ tasks: reading.tasks, choice, choose }), [reading, choice, choose])
  return (
    <Scene value={scene}>
      <Canvas
        className="watch-graph"
        nodes={nodes}
        edges={edges}
        nodeTypes={nodeTypes}
        onNodesChange={onNodesChange}
        nodesDraggable={false}
        nodesConnectable={false}
        nodesFocusable={false}
        edgesFocusable={false}
        elementsSelectable={false}
        onNodeClick={(_, node) => choose({ ref: node.id })}
        onEdgeClick={(_, edge) => choose({ ref: edge.source, stream: edge.sourceHandle ?? '' })}
        onPaneClick={() => choose(undefined)}
      >
        <KeepInView nodes={placed} choice={choice} />
      </Canvas>
    </Scene>
  )
}

/** When a panel opens or closes, a graph that was all in view stays so, and otherwise the chosen task does. */
function KeepInView({ nodes, choice }: { nodes: CardNode[]; choice?: Choice }) {
  const { fitView, setCenter, getViewport } = useReactFlow()
  const width = useViewportStore((state) => state.width)
  const height = useViewportStore((state) => state.height)
  const lastWidth = useRef(width)
  useEffect(() => {
    const { x, y, zoom } = getViewport()
    const inView = ({ position, width: wide = 0, height: high = 0 }: CardNode, room: number) => {
      const [left, top] = [x + position.x * zoom, y + position.y * zoom]
      return left >= 0 && top >= 0 && left + wide * zoom <= room && top + high * zoom <= height
    }
    const wasWhole = nodes.every((node) => inView(node, lastWidth.current))
    const resized = lastWidth.current !== width
    lastWidth.current = width
    const chosen = nodes.find((node) => node.id === choice?.ref)
    const centre = ({ position, width: wide = 0, height: high = 0 }: CardNode, to: number) => void setCenter(position.x + wide / 2, position.y + high / 2, { zoom: to })
    if (chosen && choice?.closeUp && (zoom < READABLE_ZOOM || !wasWhole)) centre(chosen, Math.max(zoom, READABLE_ZOOM))
    else if (resized && wasWhole) void fitView(FIT)
    else if (chosen && !inView(chosen, width)) centre(chosen, zoom)
  }, [nodes, choice, width, height, fitView, setCenter, getViewport])
  return null
}
