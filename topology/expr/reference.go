package expr

import (
	"slices"

	"github.com/galestream/gale/topology/internal/js"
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
func ScriptReferences(source string) []Reference { return referencesIn(js.ScriptChains(source)) }

func referencesIn(chains []js.Chain) (all []Reference) {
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
	all := referencesIn(js.ExpressionChains(j.text))
	for i := range all {
		all[i].Line = 0
	}
	return all
}

func (q *query) references() []Reference { return slices.Clone(q.parents) }
func (literal) references() []Reference  { return nil }
func (r result) references() []Reference { return r.code.references() }

func (t template) references() (all []Reference) {
	for _, h := range t.holes {
		all = append(all, h.query.parents...)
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
