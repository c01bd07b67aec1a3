package expr

import (
	"regexp"
	"slices"
	"strconv"

	"github.com/itchyny/gojq"

	"github.com/galestream/gale/topology/internal/js"
	"github.com/galestream/gale/topology/value"
)

// FieldUse is a place where a setting names a field of its input.
type FieldUse struct {
	// Root is what stands before the field's dot: nothing in jq, and "row" in JavaScript.
	Root, Field string
	// Text is set for literal text that only looks like a path, such as .body.id
	// in a value without {{ }}.
	Text string
	// Path leads to the code within a map or list of values.
	Path []string
}

// FieldUses returns the fields that the selector is certain to read. It may read others.
func (s Selector) FieldUses() []FieldUse {
	if s.code == nil {
		return nil
	}
	return s.code.fieldUses()
}

// FieldUses returns the fields that the value is certain to read, or seems meant to.
func (v Value) FieldUses() []FieldUse {
	if v.form == nil {
		return nil
	}
	return v.form.fieldUses()
}

// Assigns reports whether the selector is a jq assignment. As a condition that is
// always met, since its result is the changed tuple.
func (s Selector) Assigns() bool {
	q, ok := s.code.(*query)
	return ok && q.whole.tree.Op == gojq.OpAssign
}

func (q *query) fieldUses() []FieldUse {
	var f fieldFinder
	f.query(q.whole.tree)
	return f
}

func (j *javaScript) fieldUses() (all []FieldUse) {
	for _, c := range js.ExpressionChains(j.text) {
		if c.Root == "row" && len(c.Members) > 0 {
			all = append(all, FieldUse{Root: c.Root, Field: c.Members[0]})
		}
	}
	return all
}

func (r result) fieldUses() []FieldUse  { return r.code.fieldUses() }
func (l literal) fieldUses() []FieldUse { return pathsIn(l.value) }

func (t template) fieldUses() (all []FieldUse) {
	for _, h := range t.holes {
		all = append(all, h.query.fieldUses()...)
	}
	return all
}

func (c collection) fieldUses() (all []FieldUse) {
	for _, e := range c.entries {
		all = append(all, below(e.step, e.form.fieldUses())...)
	}
	return all
}

var barePath = regexp.MustCompile(`^\.(\w+)(\.\w+|\[\d+\])*$`)

// pathsIn returns the texts in a literal that are written like a path.
func pathsIn(v value.Value) (all []FieldUse) {
	text, _ := v.Text()
	if match := barePath.FindStringSubmatch(text); match != nil {
		return []FieldUse{{Field: match[1], Text: text}}
	}
	for name, member := range v.Members() {
		all = append(all, below(name, pathsIn(member))...)
	}
	for i, element := range v.Elements() {
		all = append(all, below(strconv.Itoa(i), pathsIn(element))...)
	}
	return all
}

func below(step string, uses []FieldUse) []FieldUse {
	for i := range uses {
		uses[i].Path = slices.Insert(uses[i].Path, 0, step)
	}
	return uses
}

// fieldFinder visits the parts of a query whose input is the query's own, unchanged.
type fieldFinder []FieldUse

// query reports whether each result of q is still that input.
func (f *fieldFinder) query(q *gojq.Query) (unchanged bool) {
	switch {
	case q == nil || len(q.FuncDefs) > 0:
	case q.Term != nil:
		return f.term(q.Term)
	case q.Op == gojq.OpPipe:
		return (f.query(q.Left) || len(q.Patterns) > 0) && f.query(q.Right)
	case q.Op == gojq.OpAssign:
		f.query(q.Right)
	case slices.Contains(readsBothSides, q.Op):
		f.query(q.Left)
		f.query(q.Right)
	}
	return false
}

var readsBothSides = []gojq.Operator{
	gojq.OpComma, gojq.OpAlt, gojq.OpAnd, gojq.OpOr, gojq.OpAdd, gojq.OpSub, gojq.OpMul, gojq.OpDiv, gojq.OpMod,
	gojq.OpEq, gojq.OpNe, gojq.OpGt, gojq.OpLt, gojq.OpGe, gojq.OpLe,
}

func (f *fieldFinder) term(t *gojq.Term) (unchanged bool) {
	switch t.Type {
	case gojq.TermTypeIdentity:
		unchanged = true
	case gojq.TermTypeIndex:
		if name, fixed := fixedName(t.Index); fixed && name != "source" { // that one is a [Reference]
			*f = append(*f, FieldUse{Field: name})
		}
	case gojq.TermTypeQuery:
		unchanged = f.query(t.Query)
	case gojq.TermTypeFunc:
		if unchanged = signatureOf(t.Func) == "select/1"; unchanged {
			f.query(t.Func.Args[0])
		}
	case gojq.TermTypeIf:
		for _, branch := range append([]*gojq.IfElif{{Cond: t.If.Cond, Then: t.If.Then}}, t.If.Elif...) {
			f.query(branch.Cond)
			f.query(branch.Then)
		}
		f.query(t.If.Else)
	case gojq.TermTypeString:
		for _, part := range t.Str.Queries {
			f.query(part)
		}
	case gojq.TermTypeArray:
		f.query(t.Array.Query)
	case gojq.TermTypeObject:
		for _, kv := range t.Object.KeyVals {
			if f.query(kv.Val); kv.Val == nil && kv.Key != "" && kv.Key[0] != '$' {
				*f = append(*f, FieldUse{Field: kv.Key})
			}
		}
	}
	return unchanged && len(t.SuffixList) == 0
}
