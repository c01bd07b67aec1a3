// The topologies that the tests of the watching views run.

import { expect, onTestFinished } from 'vitest'
import { freePort, type Gale, patiently } from './harness'

/** Sends each message whose `kind` is sms, one at a time, and discards the rest. */
export const notify = (port: number) => `name: notify
integrations:
  gateway: {type: sms, url: "\${SMS_URL}", account: "\${SMS_ACCOUNT}", token: "\${SMS_TOKEN}"}
spouts:
  inbox: {type: http, listen: "127.0.0.1:${port}"}
bolts:
  route:
    type: filter
    inputs: [inbox]
    routes:
      - {stream: sms, when: '.body.kind == "sms"'}
      - {stream: other}
  sms:
    type: sms
    integration: gateway
    inputs: [route.sms]
    concurrency: 1
    from: "+15005550006"
    to: "+15005550001"
    text: "{{ .body.text }}"
  drop: {type: discard, inputs: [route.other]}
`

/** A bolt with state, to add to notify. */
export const tally = `  tally:
    type: script
    inputs: [{from: inbox, fields: [body.kind]}]
    script: |
      function processRow(rowNo, row, context) {
        context.state.set((context.state.get() ?? 0) + 1)
        return null
      }
`

export const sms = (text: string) => JSON.stringify({ kind: 'sms', text })

/** Writes notify.yaml, and returns the means to send messages to it. */
export async function inbox(gale: Gale, file = notify) {
  const port = await freePort()
  await gale.write('notify.yaml', file(port))
  const post = async (lines: string[]) => (await fetch(`http://127.0.0.1:${port}/`, { method: 'POST', body: lines.join('\n') })).status
  return {
    port,
    send: (...lines: string[]) => expect.poll(() => post(lines), patiently).toBe(202),
    /** Sends them five times a second, until the test ends or the result is called. */
    repeat: (...lines: string[]) => {
      const timer = setInterval(() => void post(lines).catch(() => 0), 200) // a later one gets through
      const stop = () => clearInterval(timer)
      onTestFinished(stop)
      return stop
    },
  }
}
