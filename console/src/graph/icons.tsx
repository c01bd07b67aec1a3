import { Box, Braces, Clock, Code, CopyX, Database, FileText, Gauge, Globe, Hourglass, Layers, type LucideIcon, Mail, Merge, MessageSquare, Play, Rabbit, Radio, ScrollText, Split, Table, Terminal, Timer, Trash2 } from 'lucide-react'

/** A sink is a bolt that emits nothing but its errors. */
export type Role = 'spout' | 'bolt' | 'sink'

const icons = new Map<string, LucideIcon>(
  Object.entries({
    cron: Clock,
    dedupe: CopyX,
    delay: Hourglass,
    discard: Trash2,
    email: Mail,
    file: FileText,
    filter: Split,
    http: Globe,
    jq: Braces,
    kafka: Layers,
    log: ScrollText,
    match: Merge,
    nats: Radio,
    rabbitmq: Rabbit,
    script: Code,
    shell: Terminal,
    sms: MessageSquare,
    smtp: Mail,
    sql: Database,
    start: Play,
    table: Table,
    throttle: Gauge,
    window: Timer,
  }),
)

export function TaskIcon({ type, role }: { type: string; role: Role }) {
  const { Icon } = { Icon: icons.get(type) ?? Box }
  return (
    <span className={`task-icon ${role}`} aria-hidden>
      <Icon />
    </span>
  )
}
