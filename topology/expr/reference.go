package expr

import (
	"regexp"

	"github.com/galestream/gale/internal/lang/jscode"
)

// Reference is a place where code writes out which parent's event it reads.
type Reference struct {
	// Root is how the code reaches the events: ".source", "$source" or "context.source".
	Root string
	// Parent is the component, and Field the member of its event, or "" if none is written out.
	Parent, Field string
	// Own marks what only looks like one, such as .source | .name. It reads the
	// tuple's own field, which is hardly meant if name is a parent.
	Own bool
	// Assumed says that the code has no fallback for an event that is null. It may work all
	// the same, as a sum does. Needed says that it is sure to fail, and InText that its result
	// is part of a template's text, which null cannot be.
	Assumed, Needed, InText bool
	// Path leads to the code within a map or list of values.
	Path []string
	// Line counts from 1 in a script, and is zero elsewhere.
	Line int
}

// References returns where the selector reads a parent's event.
func (s Selector) References() []Reference {
	if s.code == nil {
		return nil
	}
	return s.code.references()
}

// References returns where the value reads a parent's event.
func (v Value) References() []Reference {
	if v.form == nil {
		return nil
	}
	return v.form.references()
}

// ScriptReferences returns where a bolt's script reads a parent's event.
func ScriptReferences(source string) []Reference { return referencesIn(jscode.ScriptChains(source)) }

func referencesIn(chains []jscode.Chain) (all []Reference) {
	for _, c := range chains {
		if c.Root != "context" || len(c.Members) < 2 || c.Members[0] != "source" {
			continue
		}
		r := Reference{Root: "context.source", Parent: c.Members[1], Line: c.Line}
		if len(c.Members) > 2 {
			r.Field = c.Members[2]
		}
		all = append(all, r)
	}
	return all
}

func (j *javaScript) references() []Reference {
	all := assumedBy(j.text, referencesIn(jscode.ExpressionChains(j.text)))
	for i, r := range all {
		all[i].Line, all[i].Needed = 0, r.Assumed && r.Field != "" // reading a member of undefined throws
	}
	return all
}

// fallback matches the operators and functions with which jq or JavaScript can get around
// a null. It also matches within strings, and so errs toward trusting the code.
var fallback = regexp.MustCompile(`//|\?|\|\||&&|[=!]=\s*(null|undefined)|null\s*[=!]=|\.\.\.|` +
	`(^|[^.\w])(if|try|and|or|not|select|values|type|typeof|has|add|min|max|objects|strings|numbers)\b|\.(filter|find|assign)\(`)

// assumedBy marks the references of a piece of code that has no fallback.
func assumedBy(code string, references []Reference) []Reference {
	assumed := !fallback.MatchString(code)
	for i := range references {
		references[i].Assumed = assumed
	}
	return references
}

func (q *query) references() (all []Reference) {
	for _, r := range q.parents {
		all = append(all, Reference{Root: r.Root, Parent: r.Parent, Field: r.Field, Own: r.Own})
	}
	return assumedBy(q.text, all)
}

func (literal) references() []Reference  { return nil }
func (r result) references() []Reference { return r.code.references() }

// eventPath matches a query that only reads a part of a parent's event, and so is null without it.
var eventPath = regexp.MustCompile(`^\s*[.$]source(\.\w+|\.?\[(-?\d+|"[^"\\]*")\])+\s*$`)

func (t template) references() (all []Reference) {
	for _, h := range t.holes {
		for _, r := range h.query.references() {
			r.InText, r.Needed = true, eventPath.MatchString(h.query.text)
			all = append(all, r)
		}
	}
	return all
}

func (c collection) references() (all []Reference) {
	for _, e := range c.entries {
		for _, r := range e.form.references() {
			r.Path = append([]string{e.step}, r.Path...)
			all = append(all, r)
		}
	}
	return all
}
