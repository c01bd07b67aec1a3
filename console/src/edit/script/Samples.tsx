import { Bookmark, MailWarning, Radio, Square } from 'lucide-react'
import { useEffect, useRef, useState } from 'react'
import { api } from '../../api/client'
import { useAction } from '../../api/hooks'
import type { Letter, Tapped } from '../../api/types'
import { Code } from '../../ui/Code'
import { Notice } from '../../ui/parts'
import { useSamples } from '../../watch/samples'
import type { Input } from '../form/parents'
import { type Feed, rowOf } from './feed'

const TAPPED = 3
const LETTERS = 20
const ORIGINS = { joined: 'as joined', produced: 'as it makes them', called: 'as parameters' }

/** A letter names the stream that its tuple came on, as in `orders.default`. */
const senderOf = (letter: Letter) => letter.from.split('.')[0] ?? ''

/** A tuple to choose. */
interface Offer {
  from: string
  note: string
  load: () => Promise<string>
}

interface Props {
  topology: string
  bolt: string
  feed: Feed
  from: string
  text: string
  /** A row of the right form. */
  example?: string
  onFrom?: (parent: string) => void
  onText: (text: string) => void
  onTake: (from: string, row: string) => void
  onRun: () => void
}

/** The rows to test on: typed, or taken from a tap, a dead letter or the kept samples. */
export function Samples({ topology, bolt, feed, from, text, example = '{"body": "text"}', onFrom, onText, onTake, onRun }: Props) {
  const { kind, senders } = feed
  const tapped = kind === 'joined' ? senders : [from]
  const kept = useSamples(topology).toSorted((a, b) => Number(senders.includes(b.component)) - Number(senders.includes(a.component)))
  const { error, run } = useAction()
  const [choice, setChoice] = useState<{ title: string; offers: Offer[] }>()
  const [tap, setTap] = useState<'starting' | 'on'>()
  const ending = useRef<AbortController>(null)
  useEffect(() => () => ending.current?.abort(), [])

  async function listen() {
    const controller = (ending.current = new AbortController())
    const streams = feed.streams.filter((input) => tapped.includes(input.from))
    const heard = new Map(tapped.map((sender): [string, string[]] => [sender, []]))
    const listening = new Set<Input>()
    let taken = 0
    const hear = (input: Input, news: Tapped) => {
      if (listening.add(input).size === streams.length) setTap('on')
      const queue = heard.get(input.from) ?? []
      queue.push(...news.tuples.slice(0, TAPPED - queue.length).map(({ tuple }) => tuple))
      // A join's tuples are paired in the order in which they came.
      for (; [...heard.values()].every((tuples) => tuples.length > taken); taken++) {
        onTake(from, rowOf(feed, new Map([...heard].map(([sender, tuples]) => [sender, tuples[taken] ?? '{}']))))
      }
      if (taken === TAPPED) controller.abort()
    }
    setChoice(undefined)
    setTap('starting')
    try {
      await Promise.all(streams.map((input) => api.tap(topology, { component: input.from, stream: input.stream, where: '', show: 'tuples' }, controller.signal, (news) => hear(input, news))))
    } catch (failure) {
      if (!controller.signal.aborted) throw failure
    } finally {
      controller.abort()
      setTap(undefined)
    }
  }

  async function listLetters() {
    setChoice(undefined)
    // A spout's events are in the letters of the bolts that read it.
    const owner = kind === 'source' ? '' : bolt
    const { total } = await api.letters(topology, owner, 0, 1)
    const { letters } = await api.letters(topology, owner, Math.max(0, total - LETTERS), LETTERS)
    const offers = letters.filter((letter) => !letter.undecoded && (kind !== 'source' || senderOf(letter) === bolt)).toReversed().map((letter) => ({
      from: senderOf(letter),
      note: `${letter.tuple}\n${letter.reason}`,
      load: async () => (letter.cut ? await api.letter(topology, letter.id) : letter).tuple,
    }))
    setChoice({ title: offers.length > 0 ? 'Its latest dead letters' : kind === 'source' ? `None of the latest dead letters came from ${bolt}.` : `${bolt} has no dead letters.`, offers })
  }

  function listKept() {
    const offers = kept.map(({ component, tuple }) => ({ from: component, note: `${tuple}\nfrom ${component}`, load: () => Promise.resolve(senders.includes(component) ? rowOf(feed, new Map([[component, tuple]])) : tuple) }))
    setChoice({ title: offers.length > 0 ? 'Kept samples' : 'None is kept. Keep a tuple from a tap or a dead letter in the watch view.', offers })
  }

  async function take(offer: Offer) {
    onTake(offer.from, await offer.load())
    setChoice(undefined)
  }

  return (
    <section className="samples" aria-label="Samples">
      <div className="row">
        <h3>Sample rows</h3>
        {kind === 'source' ? null : kind !== 'input' || senders.length === 1 ? (
          <span className="muted clip">{kind === 'input' ? `from ${from}` : ORIGINS[kind]}</span>
        ) : (
          <select aria-label="Parent that sends them" value={from} onChange={(event) => onFrom?.(event.target.value)}>
            {senders.map((parent) => <option key={parent} value={parent}>from {parent}</option>)}
          </select>
        )}
        <span className="row push sources">
          {tap ? (
            <button type="button" onClick={() => ending.current?.abort()}><Square /> Stop</button>
          ) : (
            <button type="button" disabled={from === ''} title={`Take the next ${TAPPED} tuples of ${tapped.join(' and ')} in the running topology`} onClick={() => run(listen)}><Radio /> Tap</button>
          )}
          <button type="button" title="Take one of the latest dead letters" onClick={() => run(listLetters)}><MailWarning /> Dead letter</button>
          <button type="button" title="Take a sample that was kept in the watch view" onClick={listKept}><Bookmark /> Kept{kept.length > 0 && ` (${kept.length})`}</button>
        </span>
      </div>
      {tap === 'on' && <Notice>Listening to {tapped.join(' and ')} for {TAPPED} tuples…{kind === 'produced' && ' They have been through any script that it runs now.'}</Notice>}
      {error && <Notice tone="warn">{error}</Notice>}
      {choice && (
        <div className="takes card" role="group" aria-label={choice.title}>
          <div className="row">
            <span className="muted">{choice.title}</span>
            <button type="button" className="push" onClick={() => setChoice(undefined)}>Cancel</button>
          </div>
          {choice.offers.map((offer, i) => (
            <button type="button" key={i} className="take" onClick={() => run(() => take(offer))}>
              {offer.note.split('\n', 2).map((line, n) => <span key={n} className={n === 0 ? 'clip mono' : 'clip muted'}>{line.slice(0, 200)}</span>)}
            </button>
          ))}
        </div>
      )}
      <Code language="json" label="Sample rows" placeholder={`One JSON object a line, such as ${kind === 'joined' ? rowOf(feed, new Map()) : example}`} value={text} onChange={onText} onRun={onRun} />
    </section>
  )
}
