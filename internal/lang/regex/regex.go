// Package regex finds the matches of a regular expression with Go's syntax and meaning.
//
// Package regexp takes tens of nanoseconds for each byte of the text, as the price of never taking
// more than linear time. So a search first runs a plain backtracking matcher, which is many times as
// quick on the usual patterns, and gives that a number of steps in proportion to the text. Only a search
// that runs out of them goes to package regexp. The time thus stays linear.
package regex

import (
	"regexp"
	"regexp/syntax"
	"sync"
	"unicode/utf8"
)

// Regex is a compiled expression. It is safe for concurrent use.
type Regex struct {
	standard *regexp.Regexp
	// later matches one character and then the expression, as its first group. It lets a search
	// from the middle of a text see what comes before, as ^ and \b must.
	later   func() *regexp.Regexp
	program program
}

// Compile is [regexp.Compile].
func Compile(pattern string) (*Regex, error) {
	standard, err := regexp.Compile(pattern)
	if err != nil {
		return nil, err
	}
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil, err
	}
	re := &Regex{standard: standard, program: compile(tree)}
	re.later = sync.OnceValue(func() *regexp.Regexp {
		later, _ := regexp.Compile(`(?s:.)(` + tree.String() + `)`) // which fails only at the limit on size
		return later
	})
	return re, nil
}

// Names returns the name of each group, or "". Group 0 is the whole match.
func (re *Regex) Names() []string { return re.standard.SubexpNames() }

// Meter is told of the work of a search.
type Meter interface {
	// SpendBytes is called after work that took about as long as copying n bytes.
	SpendBytes(n int)
	// Guard is called before work that may take long.
	Guard()
}

// Find looks for the first match that starts at text[from] or later. It sets bounds, which has two
// places for each of [Regex.Names], to the start and the end of each group, or to -1.
func (re *Regex) Find(meter Meter, text string, from int, bounds []int) bool {
	if found, sure := re.program.find(meter, text, from, bounds); sure {
		return found
	}
	meter.Guard()
	defer meter.SpendBytes(len(text) - from)
	if from == 0 {
		return copy(bounds, re.standard.FindStringSubmatchIndex(text)) > 0
	}
	_, width := utf8.DecodeLastRuneInString(text[:from])
	found := re.later().FindStringSubmatchIndex(text[from-width:])
	for i := 2; i < len(found); i++ {
		if bounds[i-2] = found[i]; found[i] >= 0 {
			bounds[i-2] += from - width
		}
	}
	return found != nil
}
