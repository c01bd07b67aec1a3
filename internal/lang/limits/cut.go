package limits

import "strings"

// Cut shortens code or a value for an error message.
func Cut(text string) string {
	const longest = 200
	if len(text) <= longest {
		return text
	}
	return strings.ToValidUTF8(text[:longest], "") + "..."
}
