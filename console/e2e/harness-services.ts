// Stand-ins on loopback for what a topology talks to. Each lasts until the test ends.

import { once } from 'node:events'
import { createServer as httpServer, type RequestListener } from 'node:http'
import { type AddressInfo, createServer, type Server, type Socket } from 'node:net'
import { createInterface } from 'node:readline'
import { text } from 'node:stream/consumers'
import { onTestFinished } from 'vitest'

async function bind(server: Server): Promise<number> {
  await once(server.listen(0, '127.0.0.1'), 'listening')
  return (server.address() as AddressInfo).port
}

async function listen(server: Server): Promise<string> {
  const sockets: Socket[] = []
  server.on('connection', (socket) => sockets.push(socket))
  onTestFinished(async () => {
    sockets.forEach((socket) => socket.destroy())
    await once(server.close(), 'close')
  })
  return `127.0.0.1:${await bind(server)}`
}

/** A port for an http spout to listen on. */
export async function freePort(): Promise<number> {
  const server = createServer()
  const port = await bind(server)
  await once(server.close(), 'close')
  return port
}

/** Serves HTTP, and returns its origin. */
export const serve = async (answer: RequestListener) => `http://${await listen(httpServer(answer))}`

/** Speaks Twilio's Messages API. A test may change how it answers. */
export async function smsGateway() {
  const gateway = {
    url: '',
    /** The texts that it has accepted. */
    received: [] as string[],
    /** 400 makes a dead letter whose reason has `refusal`, and 503 makes the bolt wait. */
    status: 201,
    refusal: 'refused',
    /** In milliseconds. */
    delay: 0,
  }
  gateway.url = await serve((request, response) => {
    const answer = (form: string) => {
      const accepted = gateway.status < 300
      if (accepted) gateway.received.push(new URLSearchParams(form).get('Body') ?? '')
      response.writeHead(gateway.status, { 'Content-Type': 'application/json' })
      response.end(JSON.stringify(accepted ? { sid: `SM${gateway.received.length}`, status: 'queued' } : { code: 21211, message: gateway.refusal }))
    }
    text(request).then(
      (form) => setTimeout(answer, gateway.delay, form),
      () => response.destroy(),
    )
  })
  return gateway
}

/** Accepts every mail and every login. `received` has each mail with its headers. */
export async function mailServer() {
  const received: string[] = []
  const replies: Record<string, string> = { EHLO: '250-stand-in\r\n250 AUTH PLAIN', AUTH: '235 welcome', DATA: '354 go on', QUIT: '221 bye' }
  const server = createServer((socket) => {
    let mail: string[] | undefined
    const hear = (line: string) => {
      if (!mail) {
        const verb = line.slice(0, 4).toUpperCase()
        if (verb === 'DATA') mail = []
        socket.write(`${replies[verb] ?? '250 ok'}\r\n`)
      } else if (line === '.') {
        received.push(mail.join('\n'))
        mail = undefined
        socket.write('250 queued\r\n')
      } else {
        mail.push(line)
      }
    }
    createInterface({ input: socket, crlfDelay: Infinity })
      .on('line', hear)
      .on('error', () => socket.destroy()) // as when a worker is killed
    socket.write('220 stand-in\r\n')
  })
  return { url: `smtp://${await listen(server)}`, received }
}
