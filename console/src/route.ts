import { useSyncExternalStore } from 'react'

/** The address of a view, such as href('topologies', name, 'dead'). */
export const href = (...parts: string[]) => '#/' + parts.map(encodeURIComponent).join('/')

export function go(...parts: string[]) {
  location.hash = href(...parts)
}

function subscribe(changed: () => void) {
  addEventListener('hashchange', changed)
  return () => removeEventListener('hashchange', changed)
}

/** The parts of the present address. */
export function useRoute(): string[] {
  const hash = useSyncExternalStore(subscribe, () => location.hash)
  return hash.split('/').slice(1).filter(Boolean).map(decodeURIComponent)
}
