package regex

import (
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// program is an expression as a graph of steps, each of which names the next.
type program struct {
	// first is nil if the expression is left to package regexp.
	first *step
	// anchored says that a match can start only where the text does.
	anchored bool
	// starts has the bytes that a match can start with, or is nil if it can be empty.
	starts *[256]bool
	// needle is text that each match has, at most lead bytes after its start, or anywhere if lead is negative.
	needle string
	lead   int
}

type operation uint8

const (
	opMatch   operation = iota
	opLiteral           // text
	opRun               // from least to most characters of class
	opEither            // next, or else other
	opSave              // the position, in bounds[slot]
	opAssert            // condition
)

type step struct {
	op          operation
	next, other *step
	text        string
	class       *class
	least, most int
	lazy        bool
	slot        int
	condition   syntax.EmptyOp
}

// class is a set of characters.
type class struct {
	ascii  [utf8.RuneSelf]bool
	ranges []rune // pairs of a first and a last, in order
}

func newClass(ranges ...rune) *class {
	c := &class{ranges: ranges}
	for r := range c.ascii {
		c.ascii[r] = c.has(rune(r))
	}
	return c
}

func (c *class) has(r rune) bool {
	at, found := slices.BinarySearch(c.ranges, r)
	return found || at%2 == 1
}

// classOf returns the class of an expression that matches one character, and nil for any other.
func classOf(re *syntax.Regexp) *class {
	switch {
	case re.Op == syntax.OpCharClass:
		return newClass(re.Rune...)
	case re.Op == syntax.OpAnyChar:
		return newClass(0, unicode.MaxRune)
	case re.Op == syntax.OpAnyCharNotNL:
		return newClass(0, '\n'-1, '\n'+1, unicode.MaxRune)
	case re.Op != syntax.OpLiteral || len(re.Rune) != 1:
		return nil
	}
	r := re.Rune[0]
	ranges := []rune{r, r}
	for other := unicode.SimpleFold(r); re.Flags&syntax.FoldCase != 0 && other != r; other = unicode.SimpleFold(other) {
		ranges = append(ranges, other, other)
	}
	slices.Sort(ranges)
	return newClass(ranges...)
}

// literalOf returns the text of an expression that matches just those bytes. U+FFFD also matches
// any byte that is not UTF-8.
func literalOf(re *syntax.Regexp) (string, bool) {
	if re.Op != syntax.OpLiteral || re.Flags&syntax.FoldCase != 0 {
		return "", false
	}
	text := string(re.Rune)
	return text, !strings.ContainsRune(text, utf8.RuneError)
}

var conditions = map[syntax.Op]syntax.EmptyOp{
	syntax.OpBeginLine: syntax.EmptyBeginLine, syntax.OpEndLine: syntax.EmptyEndLine,
	syntax.OpBeginText: syntax.EmptyBeginText, syntax.OpEndText: syntax.EmptyEndText,
	syntax.OpWordBoundary: syntax.EmptyWordBoundary, syntax.OpNoWordBoundary: syntax.EmptyNoWordBoundary,
}

// compiler counts the steps, since counted repetition multiplies them.
type compiler struct {
	steps   int
	refused bool
}

const mostSteps = 2000

func compile(tree *syntax.Regexp) (p program) {
	var c compiler
	if p.first = c.before(&step{op: opMatch}, tree); c.refused {
		return program{}
	}
	p.survey(tree)
	return p
}

// before returns the steps that match re and then go on with next.
func (c *compiler) before(next *step, re *syntax.Regexp) *step {
	if c.steps++; c.steps > mostSteps {
		c.refused = true
		return next
	}
	if text, ok := literalOf(re); ok {
		return &step{op: opLiteral, text: text, next: next}
	} else if class := classOf(re); class != nil {
		return &step{op: opRun, class: class, least: 1, most: 1, next: next}
	}
	switch re.Op {
	case syntax.OpEmptyMatch:
	case syntax.OpNoMatch:
		return &step{op: opRun, class: newClass(), least: 1, most: 1, next: next}
	case syntax.OpLiteral:
		for _, r := range slices.Backward(re.Rune) {
			class := classOf(&syntax.Regexp{Op: re.Op, Flags: re.Flags, Rune: []rune{r}})
			next = &step{op: opRun, class: class, least: 1, most: 1, next: next}
		}
	case syntax.OpCapture:
		return &step{op: opSave, slot: 2 * re.Cap, next: c.before(&step{op: opSave, slot: 2*re.Cap + 1, next: next}, re.Sub[0])}
	case syntax.OpConcat:
		for _, sub := range slices.Backward(re.Sub) {
			next = c.before(next, sub)
		}
	case syntax.OpAlternate:
		rest := c.before(next, re.Sub[len(re.Sub)-1])
		for _, sub := range slices.Backward(re.Sub[:len(re.Sub)-1]) {
			rest = &step{op: opEither, next: c.before(next, sub), other: rest}
		}
		return rest
	case syntax.OpStar, syntax.OpPlus, syntax.OpQuest, syntax.OpRepeat:
		return c.repeat(next, re)
	default:
		return &step{op: opAssert, condition: conditions[re.Op], next: next}
	}
	return next
}

// counts returns how often a repetition matches its part. most is negative if there is no bound.
func counts(re *syntax.Regexp) (least, most int) {
	switch re.Op {
	case syntax.OpStar:
		return 0, -1
	case syntax.OpPlus:
		return 1, -1
	case syntax.OpQuest:
		return 0, 1
	}
	return re.Min, re.Max
}

func (c *compiler) repeat(next *step, re *syntax.Regexp) *step {
	least, most := counts(re)
	part, lazy := re.Sub[0], re.Flags&syntax.NonGreedy != 0
	if class := classOf(part); class != nil {
		return &step{op: opRun, class: class, least: least, most: most, lazy: lazy, next: next}
	}
	if shortest, _ := widths(part); shortest == 0 && most != 1 {
		c.refused = true // engines differ in how often they repeat what matches nothing
		return next
	}
	optional := func(more *step) step {
		if lazy {
			return step{op: opEither, next: next, other: more}
		}
		return step{op: opEither, next: more, other: next}
	}
	rest := next
	if most < 0 {
		rest = new(step)
		*rest = optional(c.before(rest, part))
	}
	for range most - least {
		rest = new(optional(c.before(rest, part)))
	}
	for range least {
		rest = c.before(rest, part)
	}
	return rest
}
