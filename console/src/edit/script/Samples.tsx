import { Bookmark, MailWarning, Radio, Square } from 'lucide-react'
import { useEffect, useRef, useState } from 'react'
import { api } from '../../api/client'
import { useAction } from '../../api/hooks'
import { Code } from '../../ui/Code'
import { Notice } from '../../ui/parts'
import { useSamples } from '../../watch/samples'
import type { Input } from '../form/parents'

const TAPPED = 3
const LETTERS = 20

/** A tuple to choose. */
interface Offer {
  from: string
  note: string
  load: () => Promise<string>
}

interface Props {
  topology: string
  bolt: string
  inputs: Input[]
  from: string
  text: string
  onFrom: (parent: string) => void
  onText: (text: string) => void
  onTake: (from: string, tuples: string[]) => void
  onRun: () => void
}

/** The rows to test on: typed, or taken from a tap, a dead letter or the kept samples. */
export function Samples({ topology, bolt, inputs, from, text, onFrom, onText, onTake, onRun }: Props) {
  const parents = [...new Set(inputs.map((input) => input.from))]
  const kept = useSamples(topology).toSorted((a, b) => Number(parents.includes(b.component)) - Number(parents.includes(a.component)))
  const { error, run } = useAction()
  const [choice, setChoice] = useState<{ title: string; offers: Offer[] }>()
  const [tap, setTap] = useState<'starting' | 'on'>()
  const ending = useRef<AbortController>(null)
  useEffect(() => () => ending.current?.abort(), [])

  async function listen() {
    const controller = (ending.current = new AbortController())
    let room = TAPPED
    setChoice(undefined)
    setTap('starting')
    try {
      await Promise.all(inputs.filter((input) => input.from === from).map(({ stream }) =>
        api.tap(topology, { component: from, stream, where: '' }, controller.signal, (news) => {
          const tuples = news.tuples.slice(0, room).map(({ tuple }) => tuple)
          room -= tuples.length
          setTap('on')
          if (tuples.length > 0) onTake(from, tuples)
          if (room === 0) controller.abort()
        })))
    } catch (failure) {
      if (!controller.signal.aborted) throw failure
    } finally {
      controller.abort()
      setTap(undefined)
    }
  }

  async function listLetters() {
    setChoice(undefined)
    const { total } = await api.letters(topology, bolt, 0, 1)
    const { letters } = await api.letters(topology, bolt, Math.max(0, total - LETTERS), LETTERS)
    const offers = letters.filter((letter) => !letter.undecoded).toReversed().map((letter) => ({
      from: letter.from,
      note: `${letter.tuple}\n${letter.reason}`,
      load: async () => (letter.cut ? await api.letter(topology, letter.id) : letter).tuple,
    }))
    setChoice({ title: offers.length > 0 ? 'Its latest dead letters' : `${bolt} has no dead letters.`, offers })
  }

  function listKept() {
    const offers = kept.map(({ component, tuple }) => ({ from: component, note: `${tuple}\nfrom ${component}`, load: () => Promise.resolve(tuple) }))
    setChoice({ title: offers.length > 0 ? 'Kept samples' : 'None is kept. Keep a tuple from a tap or a dead letter in the watch view.', offers })
  }

  async function take(offer: Offer) {
    onTake(offer.from, [await offer.load()])
    setChoice(undefined)
  }

  return (
    <section className="samples" aria-label="Samples">
      <div className="row">
        <h3>Sample rows</h3>
        {parents.length === 1 && <span className="muted clip">from {from}</span>}
        {parents.length > 1 && (
          <select aria-label="Parent that sends them" value={from} onChange={(event) => onFrom(event.target.value)}>
            {parents.map((parent) => <option key={parent} value={parent}>from {parent}</option>)}
          </select>
        )}
        <span className="row push sources">
          {tap ? (
            <button type="button" onClick={() => ending.current?.abort()}><Square /> Stop</button>
          ) : (
            <button type="button" disabled={from === ''} title={`Take the next ${TAPPED} tuples from the parent`} onClick={() => run(listen)}><Radio /> Tap</button>
          )}
          <button type="button" title="Take one of this bolt's dead letters" onClick={() => run(listLetters)}><MailWarning /> Dead letter</button>
          <button type="button" title="Take a sample that was kept in the watch view" onClick={listKept}><Bookmark /> Kept{kept.length > 0 && ` (${kept.length})`}</button>
        </span>
      </div>
      {tap === 'on' && <Notice>Listening to {from} for {TAPPED} tuples…</Notice>}
      {error && <Notice tone="warn">{error}</Notice>}
      {choice && (
        <div className="offers card" role="group" aria-label={choice.title}>
          <div className="row">
            <span className="muted">{choice.title}</span>
            <button type="button" className="push" onClick={() => setChoice(undefined)}>Cancel</button>
          </div>
          {choice.offers.map((offer, i) => (
            <button type="button" key={i} className="offer" onClick={() => run(() => take(offer))}>
              {offer.note.split('\n', 2).map((line, n) => <span key={n} className={n === 0 ? 'clip mono' : 'clip muted'}>{line.slice(0, 200)}</span>)}
            </button>
          ))}
        </div>
      )}
      <Code language="json" label="Sample rows" placeholder={'One JSON object a line, such as {"body": "text"}'} value={text} onChange={onText} onRun={onRun} />
    </section>
  )
}
