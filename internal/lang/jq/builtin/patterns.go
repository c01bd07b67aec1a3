package builtin

import (
	"errors"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/galestream/gale/internal/lang/jq/data"
	"github.com/galestream/gale/internal/lang/regex"
)

// pattern is a regular expression with jq's flags.
type pattern struct {
	patternText
	*regex.Regex
	global bool
}

type patternText struct{ source, flags string }

// Patterns may come from tuples, so only a few short ones are kept.
const mostKept, longestKept = 256, 1024

var kept struct {
	sync.Mutex
	patterns map[patternText]*pattern
}

// lastPattern remembers the pattern that one place in a query has used last. So one that is
// written out is compiled once, and found without a lock.
type lastPattern struct{ atomic.Pointer[pattern] }

func (last *lastPattern) of(r *data.Run, text patternText) (*pattern, error) {
	if p := last.Load(); p != nil && p.patternText == text {
		return p, nil
	}
	kept.Lock()
	p := kept.patterns[text]
	kept.Unlock()
	if p == nil {
		var err error
		if p, err = compilePattern(r, text); err != nil {
			return nil, err
		}
		keep(p)
	}
	last.Store(p)
	return p, nil
}

func keep(p *pattern) {
	kept.Lock()
	defer kept.Unlock()
	if len(kept.patterns) == 0 || len(kept.patterns) == mostKept {
		kept.patterns = map[patternText]*pattern{}
	}
	if len(p.source)+len(p.flags) <= longestKept {
		kept.patterns[p.patternText] = p
	}
}

var errFlag = errors.New("a flag is unknown")

func compilePattern(r *data.Run, text patternText) (*pattern, error) {
	if strings.Trim(text.flags, "gim") != "" {
		return nil, errFlag
	}
	r.Spend(100 * len(text.source))
	p := &pattern{patternText: patternText{strings.Clone(text.source), strings.Clone(text.flags)}, global: strings.Contains(text.flags, "g")}
	source := p.source
	if strings.Contains(p.flags, "i") {
		source = "(?i)" + source
	}
	if strings.Contains(p.flags, "m") {
		source = "(?s)" + source
	}
	var err error
	p.Regex, err = regex.Compile(source)
	return p, err
}

// isGlobal reports whether flags ask for all matches.
func isGlobal(r *data.Run, flags data.Value) data.Value {
	text, _ := flags.Text(r)
	return data.Bool(strings.Contains(text, "g"))
}
