import { type Node, type OnConnectEnd, useReactFlow, useViewportStore, ViewportPortal } from '@xyflow/react'
import { Network } from 'lucide-react'
import { useEffect, useEffectEvent, useMemo, useRef, useState } from 'react'
import type { Check } from '../../api/types'
import { Canvas, FIT } from '../../graph/Canvas'
import type { Point } from '../../graph/layout'
import { addLink, addTask, changeLink, freeName, removeLink, type Source } from '../edits'
import { type Catalog, takesJoin, type TypeInfo } from '../form/catalog'
import type { Edit } from '../useDraft'
import { changed, type Settings } from '../text/settings'
import { ANY, hasOneStream, type Section, tasksOf } from '../topology'
import { type Actions, ActionsContext } from './actions'
import { StartCard, TaskCard } from './cards'
import { choicesAt } from './choices'
import { draw, sizeOf, START } from './drawing'
import { LinkLine, type LineEdge } from './LinkLine'
import { LinkSettings } from './LinkSettings'
import { Picker } from './Picker'
import { feedAtStart } from './start'
import { useScene } from './useScene'

const nodeTypes = { start: StartCard, task: TaskCard }
const edgeTypes = { link: LinkLine }

/** The least zoom at which a card can be read, and the space kept around a selected one. */
const READABLE = 0.55
const MARGIN = 48

/** An empty canvas has its start node at the left, with room to build to the right. */
const EMPTY_VIEW = { x: 60, y: 200, zoom: 1 }

interface Props {
  file: string
  value: Settings
  check: Check
  catalog: Catalog
  selected?: string
  /** Both must keep their identity, or every card is drawn again. */
  edit: Edit
  select: (ref: string | undefined) => void
}

/** The topology as cards and links. It needs a ReactFlowProvider. */
export function Board({ file, value, check, catalog, selected, edit, select }: Props) {
  const flow = useReactFlow()
  const far = useViewportStore((viewport) => viewport.transform[2] < READABLE)
  const frame = useRef<HTMLDivElement>(null)
  const drawing = useMemo(() => draw(value, check, catalog), [value, check, catalog])
  const scene = useScene(file, drawing, selected)
  const [beganEmpty] = useState(drawing.cards.length === 0)
  const [popup, setPopup] = useState<{ at: Point; source?: Source; line?: string }>()
  const line = drawing.lines.find(({ id }) => id === popup?.line)
  const tasks = tasksOf(value)
  // A popover reports its closing late, when the next may be open already.
  const close = () => setPopup((now) => (now === popup ? undefined : now))

  const actions = useMemo<Actions>(
    () => ({
      select,
      offer: (source, at) => setPopup({ source, at }),
      editLink: ({ id }, at) => setPopup({ line: id, at }),
      deleteLink: (link) => edit([(root) => removeLink(root, link)]),
      setJoin: (ref, join) =>
        edit([(root) => (tasksOf(root).some((task) => task.ref === ref && task.join !== join) ? changed(root, [{ path: ['bolts', ref, 'join'], value: join || undefined }]) : root)]),
    }),
    [edit, select],
  )

  const linking = (source: Source, to: string) => (root: Settings) => {
    const task = tasksOf(root).find(({ ref }) => ref === to)
    const starts = task?.section === 'spouts' && source.stream === 'default' && hasOneStream(check, source.from)
    return addLink(root, starts ? { ...source, stream: ANY } : source, to, takesJoin(catalog, task?.type ?? ''))
  }

  function add(source: Source, section: Section, kind: TypeInfo, linked: boolean) {
    const ref = freeName(kind.type.replace(/\W/g, '_'), tasks.map((task) => task.ref))
    const needs = catalog.integrations.find(({ type }) => type === kind.integration)
    const made = (root: Settings) => addTask(root, section, ref, kind, needs)
    const link = source.from !== START ? linking(source, ref) : section === 'bolts' && linked ? (root: Settings) => feedAtStart(root, ref) : undefined
    if (edit([(root) => link?.(made(root)) ?? made(root)])) select(ref)
  }

  const choices = (source: Source) =>
    choicesAt(source, catalog, tasks, drawing.cards, (section, kind, linked) => add(source, section, kind, linked), (to) => edit([linking(source, to)]))

  const onConnectEnd: OnConnectEnd = (event, { fromHandle, toHandle }) => {
    const { clientX: x, clientY: y } = 'changedTouches' in event ? (event.changedTouches[0] ?? { clientX: 0, clientY: 0 }) : event
    if (!fromHandle?.id) return
    const source = { from: fromHandle.nodeId, stream: fromHandle.id }
    const under = document.elementFromPoint(x, y)
    const to = toHandle?.type === 'target' ? toHandle.nodeId : under?.closest<HTMLElement>('.react-flow__node-task')?.dataset.id
    if (to === source.from && toHandle?.type !== 'target') return // a slip of the hand, not a wish for a cycle
    if (to) edit([linking(source, to)])
    else if (under?.closest('.react-flow__pane')) setPopup({ source, at: { x, y } })
  }

  function tidy() {
    scene.tidy()
    void flow.fitView({ ...FIT, duration: 200 })
  }

  const reveal = useEffectEvent((ref: string) => {
    const [card, at, box] = [drawing.cards.find((one) => one.ref === ref), scene.positions.get(ref), frame.current?.getBoundingClientRect()]
    if (!card || !at || !box?.width) return
    const { width, height } = sizeOf(card)
    const { x, y, zoom } = flow.getViewport()
    const within = (offset: number, start: number, size: number, room: number) => Math.max(MARGIN - start * zoom, Math.min(offset, room - MARGIN - (start + size) * zoom))
    const next =
      zoom < READABLE
        ? { x: box.width / 2 - at.x - width / 2, y: box.height / 2 - at.y - height / 2, zoom: 1 }
        : { x: within(x, at.x, width, box.width), y: within(y, at.y, Math.max(height, 130), box.height), zoom }
    if (next.x !== x || next.y !== y) void flow.setViewport(next, { duration: 200, interpolate: 'linear' })
  })
  useEffect(() => {
    if (selected !== undefined) reveal(selected)
  }, [selected])

  return (
    <ActionsContext value={actions}>
      <div className={far ? 'board far' : 'board'} ref={frame} role="region" aria-label="Canvas">
        <Canvas<Node, LineEdge>
          nodes={scene.nodes}
          edges={scene.edges}
          nodeTypes={nodeTypes}
          edgeTypes={edgeTypes}
          fitView={!beganEmpty}
          defaultViewport={EMPTY_VIEW}
          elementsSelectable={false}
          nodesFocusable={false}
          edgesFocusable={false}
          connectOnClick={false}
          nodeDragThreshold={3}
          connectionDragThreshold={3}
          onNodesChange={scene.onNodesChange}
          onNodeDragStop={(_, node) => scene.dropped(node)}
          onConnectEnd={onConnectEnd}
          onPaneClick={() => selected !== undefined && select(undefined)}
        >
          {drawing.cards.length === 0 && (
            <ViewportPortal>
              <div className="first-step" style={{ left: scene.positions.get(START)?.x, top: scene.positions.get(START)?.y }}>
                <h2>Click Start to add a task</h2>
                <p className="muted">A spout brings messages in, and a bolt chosen here runs once. Click a port to add the next task, or drag from a port to a task to link them.</p>
              </div>
            </ViewportPortal>
          )}
        </Canvas>
        {drawing.cards.length > 0 && (
          <button type="button" className="arrange" title="Lay the tasks out automatically" onClick={tidy}>
            <Network /> Arrange
          </button>
        )}
      </div>
      {popup?.source && (
        <Picker
          key={`${popup.source.from} ${popup.source.stream}`}
          label="Add a task"
          at={popup.at}
          onClose={close}
          choices={choices(popup.source)}
        />
      )}
      {popup && line && <LinkSettings key={line.id} line={line} check={check} at={popup.at} onClose={close} onChange={(how) => edit([(root) => changeLink(root, line, how)], how.fields && line.id)} />}
    </ActionsContext>
  )
}
