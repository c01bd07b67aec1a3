import { Check, Copy, type LucideIcon, X } from 'lucide-react'
import { type ButtonHTMLAttributes, type ReactNode, useEffect, useRef, useState } from 'react'

export type Tone = 'good' | 'warn' | 'bad' | ''

export function IconButton({ label, icon: Icon, className = '', ...rest }: { label: string; icon: LucideIcon } & ButtonHTMLAttributes<HTMLButtonElement>) {
  return (
    <button type="button" className={`icon ${className}`} title={label} aria-label={label} {...rest}>
      <Icon />
    </button>
  )
}

export function CopyButton({ text, label }: { text: string; label: string }) {
  const [copied, setCopied] = useState(false)
  return (
    <IconButton
      label={label}
      icon={copied ? Check : Copy}
      className="nodrag"
      onMouseLeave={() => setCopied(false)}
      onClick={(event) => {
        event.stopPropagation()
        void navigator.clipboard.writeText(text).then(() => setCopied(true))
      }}
    />
  )
}

export const Badge = ({ tone = '', children }: { tone?: Tone; children: ReactNode }) => <span className={`badge ${tone}`}>{children}</span>

export const Notice = ({ tone = '', children }: { tone?: Tone; children: ReactNode }) => (
  <div className={`notice ${tone}`} role={tone === 'bad' ? 'alert' : 'status'}>
    {children}
  </div>
)

export const Empty = ({ title, children }: { title: string; children?: ReactNode }) => (
  <div className="empty">
    <h2>{title}</h2>
    <div>{children}</div>
  </div>
)

/** A choice of a few, all in view. */
export function Segments<V extends string>(props: { label: string; options: Record<V, string>; value: V; onChange: (value: V) => void }) {
  return (
    <span className="segments nodrag" role="group" aria-label={props.label}>
      {(Object.keys(props.options) as V[]).map((value) => (
        <button type="button" key={value} aria-pressed={value === props.value} onClick={() => props.onChange(value)}>
          {props.options[value]}
        </button>
      ))}
    </span>
  )
}

export function Dialog(props: { title: string; wide?: boolean; footer?: ReactNode; onClose: () => void; children: ReactNode }) {
  const dialog = useRef<HTMLDialogElement>(null)
  useEffect(() => dialog.current?.showModal(), [])
  return (
    <dialog ref={dialog} className={props.wide ? 'wide' : ''} aria-label={props.title} onClose={props.onClose}>
      <header>
        <h2 className="clip">{props.title}</h2>
        <IconButton label="Close" icon={X} className="push" onClick={props.onClose} />
      </header>
      <div className="body stack">{props.children}</div>
      {props.footer && <footer>{props.footer}</footer>}
    </dialog>
  )
}

/** The column beside a canvas. */
export function Panel(props: { label: string; header: ReactNode; onClose: () => void; children: ReactNode }) {
  return (
    <aside className="panel" aria-label={props.label}>
      <header>
        {props.header}
        <IconButton label="Close panel" icon={X} className="push" onClick={props.onClose} />
      </header>
      <div className="body stack">{props.children}</div>
    </aside>
  )
}
