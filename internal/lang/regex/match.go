package regex

import (
	"regexp/syntax"
	"strings"
	"unicode/utf8"
)

// matcher is one search by backtracking.
type matcher struct {
	text   string
	bounds []int
	// steps is how many are left. Once it is negative, all that is tried fails.
	steps int
}

const (
	// A search may take stepsPerByte for each byte of the text, and someSteps more, but never more than mostWork.
	stepsPerByte, someSteps, mostWork = 16, 1024, 1 << 20
	// mostDepth bounds the stack, which grows with each choice that may be taken back.
	mostDepth = 10_000
	// stepBytes is how many bytes can be copied in the time of a step.
	stepBytes = 4
)

// find is [Regex.Find], but may give up.
func (p *program) find(meter Meter, text string, from int, bounds []int) (found, sure bool) {
	if p.first == nil {
		return false, false
	}
	for i := range bounds {
		bounds[i] = -1
	}
	allowed := min(someSteps+stepsPerByte*(len(text)-from), mostWork)
	m := matcher{text, bounds, allowed}
	found, reached := m.search(p, from)
	meter.SpendBytes(reached - from + stepBytes*(allowed-m.steps))
	return found, m.steps >= 0
}

// search tries each place where a match can start, and also returns how far it came.
func (m *matcher) search(p *program, at int) (found bool, reached int) {
	text, needleAt := m.text, -1
	if p.anchored {
		return at == 0 && m.matchAt(p, 0), at
	}
	for m.steps >= 0 {
		if p.needle != "" && needleAt < at {
			next := strings.Index(text[at:], p.needle)
			if next < 0 {
				return false, len(text)
			}
			if needleAt = at + next; p.lead >= 0 && next > p.lead {
				at = startOfCharacter(text, at, needleAt-p.lead)
			}
		}
		// Bytes that are passed over are ASCII, or else only the first bytes of characters are marked.
		for p.starts != nil && at < len(text) && !p.starts[text[at]] {
			at++
		}
		if m.matchAt(p, at) {
			return true, at
		} else if at == len(text) {
			break
		}
		_, width := utf8.DecodeRuneInString(text[at:])
		at += width
	}
	return false, at
}

// startOfCharacter moves at back to a place where a character starts, but not before first.
func startOfCharacter(text string, first, at int) int {
	for at > first && !utf8.RuneStart(text[at]) {
		at--
	}
	return at
}

func (m *matcher) matchAt(p *program, at int) bool {
	m.bounds[0] = at
	return m.match(p.first, at, 0)
}

// match reports whether the steps from s match at text[at].
func (m *matcher) match(s *step, at, depth int) bool {
	if depth > mostDepth {
		m.steps = -1
	}
	for ; m.steps >= 0; s = s.next {
		m.steps--
		switch s.op {
		case opMatch:
			m.bounds[1] = at
			return true
		case opLiteral:
			if at == len(m.text) || m.text[at] != s.text[0] || !strings.HasPrefix(m.text[at:], s.text) {
				return false
			}
			at += len(s.text)
		case opAssert:
			if !m.holds(s.condition, at) {
				return false
			}
		case opSave:
			was := m.bounds[s.slot]
			if m.bounds[s.slot] = at; m.match(s.next, at, depth+1) {
				return true
			}
			m.bounds[s.slot] = was
			return false
		case opEither:
			return m.match(s.next, at, depth+1) || m.match(s.other, at, depth+1)
		case opRun:
			var count int
			if at, count = m.advance(s.class, at, s.least); count < s.least {
				return false
			} else if s.most != s.least {
				return m.matchMore(s, at, depth+1)
			}
		}
	}
	return false
}

// matchMore matches the optional characters of a run, and what follows it.
func (m *matcher) matchMore(s *step, at, depth int) bool {
	more := s.most - s.least
	if s.most < 0 {
		more = len(m.text)
	}
	if s.lazy {
		for count := 1; count > 0 && more >= 0 && m.steps >= 0; more-- {
			if m.match(s.next, at, depth) {
				return true
			}
			at, count = m.advance(s.class, at, 1)
		}
		return false
	}
	for end, _ := m.advance(s.class, at, more); m.steps >= 0; {
		if m.match(s.next, end, depth) {
			return true
		} else if end == at {
			break
		}
		_, width := utf8.DecodeLastRuneInString(m.text[at:end])
		end -= width
	}
	return false
}

// advance passes over at most so many characters of a class.
func (m *matcher) advance(c *class, at, most int) (end, count int) {
	for text := m.text; count < most && at < len(text); count++ {
		if b := text[at]; b < utf8.RuneSelf {
			if !c.ascii[b] {
				break
			}
			at++
		} else if r, width := utf8.DecodeRuneInString(text[at:]); c.has(r) {
			at += width
		} else {
			break
		}
	}
	m.steps -= count / 2
	return at, count
}

// holds looks at bytes and not at characters, since the conditions tell only ASCII apart.
func (m *matcher) holds(condition syntax.EmptyOp, at int) bool {
	before, after := rune(-1), rune(-1)
	if at > 0 {
		before = rune(m.text[at-1])
	}
	if at < len(m.text) {
		after = rune(m.text[at])
	}
	return syntax.EmptyOpContext(before, after)&condition != 0
}
