const tokens = /"[^"\\]*(?:\\.[^"\\]*)*"?|\{\s*\}|\[\s*\]|[{}[\],:]|\s+/g

// Deeper levels are not indented further, so that the text cannot grow with the square of the depth.
const DEEPEST = 16

/** Indents JSON text, or the start of some. It changes only white space: parsing would round numbers, and reorder and merge keys. */
export function pretty(json: string): string {
  let depth = 0
  const newLine = () => '\n' + '  '.repeat(Math.max(0, Math.min(depth, DEEPEST)))
  return json.replace(tokens, (token) => {
    switch (token) {
      case '{':
      case '[':
        depth++
        return token + newLine()
      case '}':
      case ']':
        depth--
        return newLine() + token
      case ',':
        return token + newLine()
      case ':':
        return ': '
      default:
        return token.trim()
    }
  })
}
