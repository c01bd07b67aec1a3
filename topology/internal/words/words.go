// Package words phrases the parts that messages about a topology share: lists
// of names, and suggestions for a near miss.
package words

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/dustin/go-humanize/english"
)

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

// Nearest returns the name that word is most likely a slip for, or "" if none is
// close. Case and separators count for nothing.
func Nearest(word string, names []string) string {
	word = separators.Replace(strings.ToLower(word))
	nearest, least := "", min(max(len(word)/3, 1), 3)+1
	for _, name := range names {
		folded := separators.Replace(strings.ToLower(name))
		if max(len(folded)-len(word), len(word)-len(folded)) >= least {
			continue
		}
		distance := levenshtein.ComputeDistance(word, folded)
		if distance == 2 && sameLetters(word, folded) {
			distance = 1 // two letters changed places
		}
		if distance < least && distance < len(folded) {
			nearest, least = name, distance
		}
	}
	return nearest
}

func sameLetters(a, b string) bool {
	return slices.Equal(slices.Sorted(slices.Values([]byte(a))), slices.Sorted(slices.Values([]byte(b))))
}

// Suggest returns `; did you mean "name"?` for the [Nearest] name, or "".
func Suggest(word string, names []string) string {
	if nearest := Nearest(word, names); nearest != "" {
		return fmt.Sprintf("; did you mean %q?", nearest)
	}
	return ""
}

// Hint ends a message about an unknown word: with a suggestion, or else with
// the names there are. What names them in the plural.
func Hint(word, what string, names []string) string {
	if suggestion := Suggest(word, names); suggestion != "" {
		return suggestion
	}
	if len(names) == 0 {
		return "; there are no " + what
	}
	return "; the " + what + " are " + List(names, "and")
}

// List quotes names and joins them: `"a", "b" and "c"`. A long list is cut short.
func List(names []string, conjunction string) string {
	const most = 24
	var parts []string
	for _, name := range names[:min(len(names), most)] {
		parts = append(parts, Quote(name))
	}
	if len(names) > most {
		parts = append(parts, fmt.Sprintf("%d more", len(names)-most))
	}
	return english.WordSeries(parts, conjunction)
}

// Quote quotes text for a one-line message, and cuts it short if it is long.
func Quote(text string) string {
	if start := fmt.Sprintf("%.80s", text); start != text {
		text = start + "…"
	}
	return strconv.Quote(text)
}
