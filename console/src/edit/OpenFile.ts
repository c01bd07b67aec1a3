import { api, ApiError, CONFLICT } from '../api/client'
import { messageOf } from '../api/hooks'
import type { File } from '../api/types'
import { type Joins, keepJoins } from './joins'
import { read } from './text/read'
import { rewrite } from './text/rewrite'
import type { Settings } from './text/settings'

export interface FileState {
  text: string
  /** What the text says, or last said while it does not parse. */
  value: Settings
  /** Why it does not parse. */
  unreadable?: string
  /** The version on the disk that the text began from. */
  base: File
  /** The disk has another version, which was not taken because of unsaved changes. */
  behind: boolean
  /** The disk's version, when the user has to choose. */
  conflict?: File
  past: string[]
  future: string[]
}

const MOST_STEPS = 200
const QUICK_MS = 1000

export const isDirty = (state: FileState) => state.text !== state.base.text

function firstText(file: string): string {
  const stem = file.replace(/^.*[/\\]|\.[^.]*$/g, '')
  const name = stem.replace(/[^\w-]+/g, '-').replace(/^-+/, '').slice(0, 64) || 'topology'
  return rewrite(/\.json$/i.test(file) ? '{}\n' : '', { name })
}

function reading(text: string): Partial<FileState> {
  try {
    return { text, value: read(text).value, unreadable: undefined }
  } catch (error) {
    return { text, unreadable: messageOf(error) }
  }
}

/** A topology file's text, its undo history, and how it stands to the disk. */
export class OpenFile {
  readonly name: string
  #state: FileState
  #listeners = new Set<() => void>()
  #last = { subject: '', time: 0 }
  #saving: Promise<unknown> = Promise.resolve()
  #joins: Joins = new Map()

  constructor(name: string, disk: File) {
    const text = disk.revision ? disk.text : firstText(name)
    this.name = name
    this.#state = { text, value: {}, base: { text, revision: disk.revision }, behind: false, past: [], future: [], ...reading(text) }
  }

  state = () => this.#state

  subscribe = (listener: () => void) => {
    this.#listeners.add(listener)
    return () => void this.#listeners.delete(listener)
  }

  #set(change: Partial<FileState>) {
    this.#state = { ...this.#state, ...change }
    this.#listeners.forEach((listener) => listener())
  }

  /** One step to undo, which takes in the last if that had the same subject and was a moment ago. */
  write(text: string, subject = '') {
    const { text: old, past } = this.#state
    if (text === old) return
    const goesOn = subject !== '' && subject === this.#last.subject && Date.now() - this.#last.time < QUICK_MS
    this.#last = { subject, time: Date.now() }
    this.#set({ ...reading(text), past: goesOn ? past : [...past.slice(1 - MOST_STEPS), old], future: [] })
  }

  /** Applies edits in turn, as one step. If one throws, nothing changes. Returns the tasks whose join settings they took out. */
  edit(edits: ((value: Settings) => Settings)[], subject = ''): string[] {
    const text = edits.reduce((now, edit) => rewrite(now, edit(read(now).value)), this.#state.text)
    const edited = read(text).value
    const { value, joins, dropped } = keepJoins(this.#joins, this.#state.value, edited)
    this.write(value === edited ? text : rewrite(text, value), subject)
    this.#joins = joins
    return dropped
  }

  /** Has any save wait for an edit that is under way. */
  awaiting(edit: Promise<void>): Promise<void> {
    this.#saving = Promise.allSettled([this.#saving, edit])
    return edit
  }

  undo() {
    const { text, past, future } = this.#state
    this.#travel(past.at(-1), past.slice(0, -1), [...future, text])
  }

  redo() {
    const { text, past, future } = this.#state
    this.#travel(future.at(-1), [...past, text], future.slice(0, -1))
  }

  #travel(text: string | undefined, past: string[], future: string[]) {
    this.#last.subject = ''
    if (text !== undefined) this.#set({ ...reading(text), past, future })
  }

  /** Takes the disk's version. Undo brings back what it replaces. */
  take(disk: File) {
    this.write(disk.text)
    this.#set({ base: disk, behind: false, conflict: undefined })
  }

  /** Takes up a change on the disk, unless that would lose one made here. */
  async refresh() {
    await this.#saving
    const saving = this.#saving
    const disk = await api.read(this.name)
    if (saving !== this.#saving) return // the answer may be older than that save
    if (disk.revision === this.#state.base.revision) {
      if (this.#state.behind) this.#set({ behind: false })
    } else if (disk.revision === '') {
      this.#set({ base: disk, behind: false }) // it was removed, so the text here is the only copy
    } else if (!isDirty(this.#state) || disk.text === this.#state.text) {
      // Every step in the history lacks the change, so going back to one and saving would overwrite it unasked.
      this.take(disk)
      this.#set({ past: [], future: [] })
    } else if (!this.#state.behind) {
      this.#set({ behind: true })
    }
  }

  /** Has the user choose between the text and what is on the disk now. */
  async compare() {
    this.#set({ conflict: await api.read(this.name), behind: true })
  }

  putOff() {
    this.#set({ conflict: undefined })
  }

  /** Saves over the version that the text began from, or over the one given. False means a conflict. */
  save(over?: File): Promise<boolean> {
    const saved = this.#saving.then(() => this.#save(over ?? this.#state.base))
    this.#saving = saved.catch(() => undefined) // the caller hears of it
    return saved
  }

  async #save(over: File): Promise<boolean> {
    const { text } = this.#state
    try {
      // The answer has stand-ins for any secrets that were typed.
      const base = await api.save({ file: this.name, text }, over.revision)
      this.#last.subject = ''
      this.#set({ ...(this.#state.text === text && reading(base.text)), base, behind: false, conflict: undefined })
      return true
    } catch (error) {
      if (!(error instanceof ApiError && error.status === CONFLICT)) throw error
      await this.compare()
      return false
    }
  }
}
