import type { Step, Tree } from '../api/types'
import { Badge, Notice, type Tone } from '../ui/parts'
import { duration, whole } from './format'

const INDENT = 14
const tones: Partial<Record<Step['outcome'], Tone>> = { failed: 'bad', retry: 'warn', unavailable: 'warn', parked: 'warn' }

/** What became of one message, with each step below the one that it came from. */
export function TraceTree({ tree }: { tree: Tree }) {
  return (
    <div className="watch-trace">
      <p className="muted">From {tree.source}</p>
      <ol aria-label="Steps">
        {tree.steps.map((step, at) => (
          <li key={at} style={{ marginLeft: step.depth * INDENT }}>
            <div className="watch-wrap">
              <b>{step.kind === 'receive' || step.kind === 'process' ? step.component : `${step.kind} ${step.component}`}</b>
              {step.worker && <Badge>{step.worker}</Badge>}
              {step.retries > 0 && <Badge tone="warn">retries: {whole(step.retries)}</Badge>}
              {tones[step.outcome] && <Badge tone={tones[step.outcome]}>{step.outcome}</Badge>}
            </div>
            {step.depth > 0 && (
              <div className="muted">
                {step.stream && `came on ${step.stream}, waited ${duration(step.waitNanos / 1e9)}, `}took {duration(step.durationNanos / 1e9)}
              </div>
            )}
            <div>{step.summary}</div>
          </li>
        ))}
      </ol>
      {!tree.complete && <Notice tone="warn">This is incomplete: more of it was still under way.</Notice>}
    </div>
  )
}
