package topology

import (
	"fmt"
	"maps"
	"slices"

	"github.com/galestream/gale/topology/expr"
	"github.com/galestream/gale/topology/internal/words"
	"github.com/galestream/gale/topology/setting"
)

// reference is a place where a component's code names a parent's event. Its Path
// starts at the component.
type reference struct {
	expr.Reference
	// line is "file:line" for one in a script.
	line string
}

// noteReferences collects the references in the expressions of a config.
func (n *node) noteReferences(config any) {
	for path, custom := range setting.Customs(config) {
		code, ok := custom.(interface{ References() []expr.Reference })
		if !ok {
			continue
		}
		for _, r := range code.References() {
			r.Path = slices.Concat(path, r.Path)
			n.references = append(n.references, reference{Reference: r})
		}
	}
}

// noteScript collects the references in the script that the setting at path gives.
func (n *node) noteScript(path []string, script *Script) {
	for _, r := range expr.ScriptReferences(script.Source) {
		r.Path = path
		n.references = append(n.references, reference{r, fmt.Sprintf("%s:%d", script.File, max(script.Line, 1)+r.Line-1)})
	}
}

// parentFields has, by reference, the fields of all the streams that a bolt reads of
// that parent: nil if one has any, or is not known.
type parentFields map[string][]string

func (p parentFields) add(ref string, fields []string) {
	known, seen := p[ref]
	if fields == nil || seen && known == nil {
		p[ref] = nil
		return
	}
	p[ref] = withFields(append([]string{}, known...), fields)
}

// checkReferences refuses what would be null in every tuple.
func (n *node) checkReferences(parents parentFields) {
	mistaken := func(in input) bool { return n.byRef[in.From.Component] == nil }
	if !n.sound("inputs") || n.misspells("inputs") || slices.ContainsFunc(n.inputs, mistaken) {
		return // its parents are not known
	}
	for _, r := range n.references {
		written, where := r.Root+"."+r.Parent, ""
		if r.line != "" {
			where = " at " + r.line
		}
		switch fields, isParent := parents[r.Parent]; {
		case r.Own && isParent:
			n.failf(r.Path, `reads %q of .source alone, which is the tuple's own field; write %s or $source for the parent's event, or .["source"] for the field`, r.Parent, written)
		case r.Own:
		case !isParent:
			n.failf(r.Path, "uses %s%s, but %s", words.Quote(written), where, n.whyNoParent(r, parents))
		case fields != nil && r.Field != "" && !slices.Contains(fields, r.Field):
			n.failf(r.Path, "uses %s%s, but what it reads of %q has %s%s", words.Quote(written+"."+r.Field), where, r.Parent, fieldList(fields), suggestField(written, r.Field, fields))
		}
	}
}

func (n *node) whyNoParent(r reference, parents parentFields) string {
	var why string
	refs := slices.Sorted(maps.Keys(parents))
	other := n.byRef[r.Parent]
	switch {
	case n.noun == spoutRole.noun:
		why = "a spout has no parents"
	case other == n:
		why = "a bolt is not its own parent; in its checks and its script, its output is the row itself"
	case len(parents) == 0:
		why = "it has no inputs, and so no parents"
	case other != nil:
		why = fmt.Sprintf("%q is not a direct parent; it reads only %s, so pass the value on from there", r.Parent, words.List(refs, "and"))
	default:
		why = "it has no such parent" + hint(n.compiler, r.Parent, "parents", parents)
	}
	if r.Root == ".source" && other == nil && words.Nearest(r.Parent, refs) == "" {
		why += `; for a member of the tuple's own field named source, begin with .["source"]`
	}
	return why
}

// suggestField guesses at a slip, or else at a step that was left out.
func suggestField(parent, field string, fields []string) string {
	meant := words.Nearest(field, fields)
	if meant == "" && slices.Contains(fields, "body") {
		meant = "body." + field
	} else if meant == "" && len(fields) == 1 {
		return "; did you mean a member of " + words.Quote(parent+"."+fields[0]) + "?"
	}
	if meant == "" {
		return ""
	}
	return "; did you mean " + words.Quote(parent+"."+meant) + "?"
}
