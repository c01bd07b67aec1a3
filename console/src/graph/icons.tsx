import { Box, Braces, Clock, Code, Database, FileText, Globe, Layers, type LucideIcon, Mail, MessageSquare, Play, Rabbit, ScrollText, Split, Timer, Trash2 } from 'lucide-react'

/** A sink is a bolt that emits nothing but its errors. */
export type Role = 'spout' | 'bolt' | 'sink'

const icons = new Map<string, LucideIcon>(
  Object.entries({
    cron: Clock,
    discard: Trash2,
    email: Mail,
    file: FileText,
    filter: Split,
    http: Globe,
    jq: Braces,
    kafka: Layers,
    log: ScrollText,
    rabbitmq: Rabbit,
    script: Code,
    sms: MessageSquare,
    smtp: Mail,
    sql: Database,
    start: Play,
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
