import { type ReactNode, useLayoutEffect, useRef } from 'react'
import type { Point } from '../../graph/layout'

/** A small dialog near a point, kept within the window. Escape or a click elsewhere closes it. */
export function Popover({ label, at, onClose, children }: { label: string; at: Point; onClose: () => void; children: ReactNode }) {
  const box = useRef<HTMLDivElement>(null)
  useLayoutEffect(() => {
    const element = box.current
    if (!element) return
    element.showPopover()
    element.querySelector<HTMLElement>('input, select')?.focus()
    const place = () => {
      element.style.left = `${Math.max(8, Math.min(at.x, innerWidth - element.offsetWidth - 8))}px`
      element.style.top = `${Math.max(8, Math.min(at.y, element.offsetTop || at.y, innerHeight - element.offsetHeight - 8))}px`
    }
    place()
    const observer = new ResizeObserver(place)
    observer.observe(element)
    return () => observer.disconnect()
  }, [at])
  return (
    <div ref={box} popover="auto" className="popup" role="dialog" aria-label={label} onToggle={(event) => event.newState === 'closed' && onClose()}>
      {children}
    </div>
  )
}
