package regex

import (
	"regexp/syntax"
	"unicode/utf8"
)

// survey notes what lets a search pass over places where no match can start.
func (p *program) survey(tree *syntax.Regexp) {
	lead := 0
	for i, part := range sequence(nil, tree) {
		p.anchored = p.anchored || i == 0 && part.Op == syntax.OpBeginText
		// A needle that tells where to start is worth more than a longer one that does not.
		if text, ok := literalOf(part); ok && len(text) > len(p.needle) && (lead < endless || p.needle == "" || p.lead < 0) {
			if p.needle, p.lead = text, lead; lead >= endless {
				p.lead = -1
			}
		}
		_, longest := widths(part)
		lead = min(lead+longest, endless)
	}
	if starts := new([256]bool); addStarts(starts, p.first, map[*step]bool{}) {
		p.starts = starts
	}
}

// sequence appends the parts that an expression matches one after another.
func sequence(parts []*syntax.Regexp, re *syntax.Regexp) []*syntax.Regexp {
	if re.Op != syntax.OpConcat && re.Op != syntax.OpCapture {
		return append(parts, re)
	}
	for _, sub := range re.Sub {
		parts = sequence(parts, sub)
	}
	return parts
}

// endless stands for any large width.
const endless = 1 << 10

// widths returns bounds on the bytes of a match.
func widths(re *syntax.Regexp) (shortest, longest int) {
	switch re.Op {
	case syntax.OpLiteral:
		shortest, longest = len(re.Rune), utf8.UTFMax*len(re.Rune)
		if text, ok := literalOf(re); ok {
			longest = len(text)
		}
	case syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return 1, utf8.UTFMax
	case syntax.OpConcat, syntax.OpCapture:
		for _, sub := range re.Sub {
			least, most := widths(sub)
			shortest, longest = shortest+least, longest+most
		}
	case syntax.OpAlternate:
		shortest = endless
		for _, sub := range re.Sub {
			least, most := widths(sub)
			shortest, longest = min(shortest, least), max(longest, most)
		}
	case syntax.OpStar, syntax.OpPlus, syntax.OpQuest, syntax.OpRepeat:
		least, most := counts(re)
		if shortest, longest = widths(re.Sub[0]); most < 0 {
			most = endless
		}
		shortest, longest = least*shortest, most*longest
	}
	return min(shortest, endless), min(longest, endless)
}

// addStarts marks the bytes that a match from s can start with. It reports false if one can be empty.
func addStarts(starts *[256]bool, s *step, seen map[*step]bool) bool {
	if seen[s] {
		return true
	}
	seen[s] = true
	switch s.op {
	case opMatch:
		return false
	case opLiteral:
		starts[s.text[0]] = true
		return true
	case opEither:
		return addStarts(starts, s.next, seen) && addStarts(starts, s.other, seen)
	case opRun:
		for b := range starts {
			starts[b] = starts[b] || b >= utf8.RuneSelf || s.class.ascii[b]
		}
		if s.least > 0 {
			return true
		}
	}
	return addStarts(starts, s.next, seen)
}
