import type { Path } from '../api/types'

/** Things to look at, each of which leads to its place. */
export function Problems({ label, problems, onGo }: { label: string; problems: { message: string; path: Path; line?: number }[]; onGo: (path: Path) => void }) {
  return (
    <ul className="problem-list" aria-label={label}>
      {problems.map(({ message, path, line }, index) => (
        <li key={index}>
          <button type="button" onClick={() => onGo(path)}>
            <span>{message}</span>
            <code className="muted">{[path.join('.'), line && `line ${line}`].filter(Boolean).join(' · ')}</code>
          </button>
        </li>
      ))}
    </ul>
  )
}
