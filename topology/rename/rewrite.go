package rename

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/galestream/gale/internal/lang/jscode"
)

// The parsers say what code reads, but not where it is written. So each place where the
// name occurs is given this one in turn, and the parser is asked whether it is then read.
const probe = "gale_probe_of_rename"

// Each place costs a few parses, so a text is given up when they would take this many bytes.
const maxProbing = 16 << 20

// use is what the name can mean in one piece of code.
type use struct {
	language
	// parent says that the component is a parent of the one with the code.
	parent bool
	// field says that the code sees a joined tuple, which has a field of that name, and
	// maybeField that it may.
	field, maybeField bool
}

// places returns where a word occurs whole.
func places(text, word string) (at []int) {
	for _, span := range words.FindAllStringIndex(text, -1) {
		if text[span[0]:span[1]] == word {
			at = append(at, span[0])
		}
	}
	return at
}

var words = regexp.MustCompile(`\w+`)

// rewrite returns code with the new name, and why it may still have the old one.
func (r *renaming) rewrite(text string, u use) (rewritten string, doubts []string) {
	at := places(text, r.from)
	var sources []int
	if u.parent {
		sources = places(text, "source")
	}
	if len(at)+len(sources) == 0 && (u.language != script || !r.callable || !strings.Contains(text, "withName")) {
		return text, nil
	}
	whole := u.read(text)
	switch {
	case len(at) > 0 && !whole.parses:
		return text, []string{"it has the old name, but does not parse, so what that means there cannot be told"}
	case (len(at)+len(sources))*len(text) > maxProbing:
		return text, []string{"it has the old name too often to be searched"}
	case whole.computed && r.callable:
		doubts = append(doubts, "it calls a bolt by a name that it computes")
	}
	known := len(doubts)
	var unexplained []int
	for _, i := range sources {
		end := i + len("source")
		if reference, ok := u.read(text[:end] + "." + probe + text[end:]).parent(probe); ok && reference.Field == "" && !writtenOut.MatchString(text[end:]) {
			doubts = append(doubts, fmt.Sprintf("%suses %s as a whole, or with a name that it computes", u.where(text, i), reference.Root))
		}
	}
	rewritten = text
	for _, i := range slices.Backward(at) {
		before, after := text[:i], text[i+len(r.from):]
		switch {
		case r.means(u, before, after):
			start, name := r.spell(u, before)
			rewritten = rewritten[:start] + name + rewritten[i+len(r.from):]
		case r.mayMean(u, before, after):
			doubts = append(doubts, fmt.Sprintf("%shas %q where it may or may not mean the component", u.where(text, i), r.from))
		case u.parent && u.isJS() && u.untraced(before, after):
			unexplained = append(unexplained, i)
		}
	}
	if len(doubts) == known && len(unexplained) > 0 && u.escapes(text, whole, sources) {
		doubts = append(doubts, fmt.Sprintf("%shas %q, and reaches the context's source in a way that cannot be followed", u.where(text, slices.Min(unexplained)), r.from))
	}
	if whole.parses && !u.read(rewritten).parses {
		return text, []string{fmt.Sprintf("it would not parse with %q in it", r.to)}
	}
	return rewritten, slices.Compact(slices.Sorted(slices.Values(doubts)))
}

var (
	writtenOut = regexp.MustCompile(`^\??\.\w`)
	// access matches what comes before a member's name: . or ." or [" and so on.
	access = regexp.MustCompile(`(\.\s*"?|\.?\[\s*["'])$`)
	// deeper matches that after something else than the input itself.
	deeper      = regexp.MustCompile(`(\.\w+|\$\w+|"\])\??(\.|\.?\[")$`)
	afterSource = regexp.MustCompile(`\bsource\s*(\??\.\s*|(\?\.)?\[\s*["'])$`)
	joinsTerm   = regexp.MustCompile(`[\w\])"?]$`)
	keyword     = regexp.MustCompile(`(^|[^.\w$])(and|or|if|then|elif|else|try|catch|reduce|foreach)$`)
)

// tail spares a pattern that ends in $ the search through a long text.
func tail(text string) string { return text[max(len(text)-200, 0):] }

// means reports whether the name between two texts surely is the component's.
func (r *renaming) means(u use, before, after string) bool {
	probed := u.read(before + probe + after)
	if _, ok := probed.parent(probe); ok && u.parent {
		return true
	}
	if r.callable && (slices.Contains(probed.callees, probe) || slices.Contains(probed.callees, r.spec.Name+"/"+probe)) {
		return true
	}
	if !u.field {
		return false
	}
	if u.isJS() {
		root, depth := probed.depth(probe)
		return root == "row" && depth == 0
	}
	// jq reads .source of nothing but the tuple as the parents' events.
	step := access.FindString(tail(before))
	reference, ok := u.read(strings.TrimSuffix(before, step) + ".source" + step + probe + after).parent(probe)
	return step != "" && ok && reference.Root == ".source"
}

// mayMean reports whether a name that is not known to be the component's could be.
func (r *renaming) mayMean(u use, before, after string) bool {
	if !u.parent && !u.maybeField {
		return false
	}
	if _, depth := u.read(before + probe + after).depth(probe); depth > 0 || depth == 0 && !u.maybeField {
		return false
	}
	// Only a string, a comment or a template's text can take these brackets.
	if quoted := u.read(before + probe + " ] ] " + after).parses; quoted {
		bracketed := strings.HasSuffix(strings.TrimRight(before[:max(len(before)-1, 0)], " "), "[")
		return isQuoted(before, after) && (u.maybeField && !deeper.MatchString(tail(before)) || bracketed && afterSource.MatchString(tail(before)) || r.readsErrors) &&
			u.read(before+probe+after[:1]+" ] ] "+after[:1]+after).parses != quoted
	}
	return afterSource.MatchString(tail(before)) || u.maybeField && (u.isJS() || !deeper.MatchString(tail(before)))
}

// untraced reports whether the word between two texts of JavaScript may name a member,
// being code or a whole string, and is in no chain from the row or the context.
func (u use) untraced(before, after string) bool {
	if _, depth := u.read(before + probe + after).depth(probe); depth >= 0 {
		return false
	}
	return isQuoted(before, after) || !u.read(before+probe+" ] ] "+after).parses
}

// escapes reports whether JavaScript may reach the parents' events other than by a chain
// that is written out. However the context is passed on, that takes the word source.
func (u use) escapes(text string, whole reading, sources []int) bool {
	return slices.ContainsFunc(whole.chains, func(c jscode.Chain) bool { return c.Root == "context" && slices.Equal(c.Members, []string{"source"}) }) ||
		slices.ContainsFunc(sources, func(i int) bool { return u.untraced(text[:i], text[i+len("source"):]) })
}

func isQuoted(before, after string) bool {
	return before != "" && after != "" && before[len(before)-1] == after[0] && strings.ContainsAny(after[:1], "\"'`")
}

// spell returns the new name as it must be written after a text, and from where.
func (r *renaming) spell(u use, before string) (start int, name string) {
	lead, dotted := strings.CutSuffix(strings.TrimRight(before, " \t\n"), ".")
	switch bracketed := `["` + r.to + `"]`; {
	case !dotted || r.to[0] > '9':
		return len(before), r.to
	case u.isJS() && strings.HasSuffix(lead, "?"), !u.isJS() && (!joinsTerm.MatchString(tail(lead)) || keyword.MatchString(tail(lead))):
		return len(lead) + 1, bracketed
	default:
		return len(lead), bracketed
	}
}

// where begins a sentence about a place.
func (u use) where(text string, at int) string {
	if strings.Contains(strings.TrimSpace(text), "\n") {
		return fmt.Sprintf("line %d ", 1+strings.Count(text[:at], "\n"))
	}
	return "it "
}
