import { Background, Controls, type Edge, MiniMap, type Node, ReactFlow, type ReactFlowProps } from '@xyflow/react'

/** How the whole graph is brought into view. */
export const FIT = { padding: '40px', maxZoom: 1 } as const

const LARGE = 15

/** React Flow in the console's look. It fills what is left of a .split. */
export function Canvas<N extends Node = Node, E extends Edge = Edge>({ children, ...props }: ReactFlowProps<N, E>) {
  return (
    <div className="canvas">
      <ReactFlow<N, E> fitView fitViewOptions={FIT} minZoom={0.1} maxZoom={1.75} zoomOnDoubleClick={false} deleteKeyCode={null} {...props}>
        <Background gap={20} size={1.2} />
        <Controls showInteractive={false} fitViewOptions={FIT} />
        {(props.nodes?.length ?? 0) > LARGE && <MiniMap pannable zoomable nodeBorderRadius={12} style={{ width: 170, height: 110 }} />}
        {children}
      </ReactFlow>
    </div>
  )
}
