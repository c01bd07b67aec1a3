// Sample rows are JSON text from end to end, so that no number is rounded.

/** Splits text into the JSON objects that it holds: one a line, or each over several. It throws at one that is none. */
export function splitRows(text: string): string[] {
  const rows: string[] = []
  let row = ''
  let first = 0
  let depth = 0
  const finish = () => {
    try {
      JSON.parse(row) // only to check it
    } catch {
      throw new Error(`The row at line ${first} is not JSON. Write one object a line, such as {"body": "text"}.`)
    }
    if (!row.trimStart().startsWith('{')) throw new Error(`The row at line ${first} is not an object. Give it a field, as in {"body": ${row.trim().slice(0, 20)}}.`)
    rows.push(row.trim())
    row = ''
    depth = 0
  }
  for (const [i, line] of text.split('\n').entries()) {
    if (row === '' && line.trim() === '') continue
    if (row === '') first = i + 1
    row += `${line}\n`
    for (const [token] of line.matchAll(/"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\]]/g)) depth += '{['.includes(token) ? 1 : '}]'.includes(token) ? -1 : 0
    if (depth <= 0) finish()
  }
  if (row !== '') finish()
  return rows
}

/** The text with that row after it, on one line. A line break in JSON is only ever white space. */
export const withRow = (text: string, row: string) => [text.trimEnd(), row.replace(/[\r\n]\s*/g, '')].filter(Boolean).join('\n')
