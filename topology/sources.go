package topology

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/galestream/gale/internal/lang/jscode"
	"github.com/galestream/gale/topology/expr"
	"github.com/galestream/gale/topology/internal/words"
	"github.com/galestream/gale/topology/setting"
)

// ParentUser is a [setting.Custom] that tells [Compile] where its code reads a parent's event.
type ParentUser interface{ References() []expr.Reference }

// reference is a place where a component's code names a parent's event. Its Path
// starts at the component.
type reference struct {
	expr.Reference
	// line is "file:line" for one in a script.
	line string
	// setting is the path of the expression, which may be a map or a list that holds the code.
	setting []string
}

// noteReferences collects the references in the expressions of a config.
func (n *node) noteReferences(config any) {
	for path, custom := range setting.Customs(config) {
		code, ok := custom.(ParentUser)
		if !ok {
			continue
		}
		for _, r := range code.References() {
			r.Path = slices.Concat(path, r.Path)
			n.references = append(n.references, reference{Reference: r, setting: slices.Clone(path)})
		}
	}
}

// noteScript collects the references in the script that the setting at path gives.
func (n *node) noteScript(path []string, source string, origins *jscode.Origins) {
	for _, r := range expr.ScriptReferences(source) {
		r.Path = path
		n.references = append(n.references, reference{Reference: r, line: origins.Place(r.Line)})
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
	if n.component.Bolt != nil && n.component.join() == nil && n.sound("join") && !n.misspells("join") {
		n.checkMerge(parents)
	}
}

// checkMerge refuses what needs two parents' events in a bolt without a join, whose tuples
// each have one. That is one expression which reads both, or two texts which read one each.
//
// Code that gets by with the null, such as a map or a sum, is a problem only in an editor,
// where it is what a join that was switched off leaves behind.
func (n *node) checkMerge(parents parentFields) {
	var earlier []reference
	var refused [][]string
	for _, r := range n.references {
		if _, isParent := parents[r.Parent]; !isParent || r.Own || !r.Assumed || !r.Needed && !n.editing {
			continue
		}
		i := slices.IndexFunc(earlier, func(other reference) bool {
			return other.Parent != r.Parent && (slices.Equal(other.setting, r.setting) || other.InText && r.InText)
		})
		earlier = append(earlier, r)
		if i < 0 || slices.ContainsFunc(refused, func(path []string) bool { return slices.Equal(path, r.setting) }) {
			continue
		}
		refused = append(refused, r.setting)
		other, where := earlier[i], ""
		if !slices.Equal(other.setting, r.setting) {
			where = fmt.Sprintf(" (in %s)", strings.Join(other.setting, "."))
		}
		either, fallback := other.written()+" // "+r.written(), `// ""`
		if r.Root == "context.source" {
			either, fallback = fmt.Sprintf("context.source.%s ?? context.source.%s", other.Parent, r.Parent), `?. and ?? ""`
		}
		n.failf(r.Path, "needs both %q%s and %q, but it merges its inputs, so each tuple comes from only one; write join: true to have both, or %s for whichever came, or give each a default with %s",
			other.Parent, where, r.Parent, either, fallback)
	}
}

// written is the reference in jq, as far as its field.
func (r reference) written() string {
	return strings.TrimSuffix(".source."+r.Parent+"."+r.Field, ".")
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
