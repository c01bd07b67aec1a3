const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 })
const twoDigits = new Intl.NumberFormat('en', { maximumSignificantDigits: 2 })

export const whole = (n: number) => Math.round(n).toLocaleString('en')

/** At most five characters, for a card. */
export const brief = (n: number) => (n < 10 ? twoDigits : compact).format(n)

export const rate = (perSecond: number) => `${brief(perSecond < 10 ? Math.round(perSecond * 10) / 10 : Math.round(perSecond))}/s`

export const percent = (share: number) => `${Math.round(100 * share)}%`

export const count = (n: number, noun: string) => `${whole(n)} ${noun}${n === 1 ? '' : 's'}`

const units = { min: 60, s: 1, ms: 1e-3, µs: 1e-6, ns: 1e-9 }

/** Zero means that nothing has been timed. */
export function duration(seconds: number): string {
  const unit = Object.entries(units).find(([, size]) => seconds >= size)
  if (!unit) return '–'
  const n = seconds / unit[1]
  return `${n < 10 ? twoDigits.format(n) : whole(n)} ${unit[0]}`
}

/** In the reader's time zone. */
export const moment = (time: string | number) => new Date(time).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'medium', hourCycle: 'h23' })

export const clock = (time: string) => new Date(time).toLocaleTimeString(undefined, { timeStyle: 'medium', hourCycle: 'h23' })
