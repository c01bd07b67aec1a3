package expr

import (
	"regexp"
	"slices"
	"strconv"

	"github.com/itchyny/gojq"

	"github.com/galestream/gale/internal/lang/jscode"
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

	// As, unless it is zero, is what the code takes a part of the field to be. Members
	// lead from the field to that part, and Parent is set if the field is of a parent's event.
	As      Demand
	Members []string
	Parent  string
}

// Demand is a way of using a value that goes wrong if the value is text.
type Demand uint8

// The demands, each with an example.
const (
	AsNumber    Demand = iota + 1 // .total > 500
	AsBoolean                     // .paid == true
	AsCondition                   // select(.paid)
	AsOrdered                     // the greatest .total in a window
	AsItIs                        // .query.id, which goes wrong only if the source withholds it
)

// FieldUses returns the fields that the selector is certain to read. It may read others.
func (s Selector) FieldUses() []FieldUse {
	if s.code == nil {
		return nil
	}
	return s.code.fieldUses()
}

// ResultUses returns the use that a component makes of a field by putting a demand on the
// selector's result. There is none unless that result is a part of the field, unchanged.
func (s Selector) ResultUses(as Demand) []FieldUse {
	if s.code == nil {
		return nil
	}
	return s.code.resultUses(as)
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
	return ok && q.tree.Op == gojq.OpAssign
}

func (q *query) fieldUses() []FieldUse {
	var f fieldFinder
	f.query(q.tree, known{what: partOfInput})
	return f
}

func (q *query) resultUses(as Demand) []FieldUse {
	var within, f fieldFinder
	f.demand(within.query(q.tree, known{what: partOfInput}), as)
	return f
}

// ScriptUses returns the parts of its row that a script's processRow reads.
func ScriptUses(source string) []FieldUse { return partsRead(jscode.ScriptRowChains(source)) }

// partsRead returns a use for each step of the chains from row that is below a field.
func partsRead(chains []jscode.Chain) (all []FieldUse) {
	for _, c := range chains {
		for end := 2; c.Root == "row" && end <= len(c.Members); end++ {
			all = append(all, rowUses(AsItIs, c.Members[:end])...)
		}
	}
	return all
}

func (j *javaScript) fieldUses() (all []FieldUse) {
	chains := jscode.ExpressionChains(j.text)
	for _, c := range chains {
		if c.Root == "row" && len(c.Members) > 0 {
			all = append(all, FieldUse{Root: c.Root, Field: c.Members[0]})
		}
	}
	_, numbers, booleans := jscode.RowUses(j.text)
	return slices.Concat(all, partsRead(chains), rowUses(AsNumber, numbers...), rowUses(AsBoolean, booleans...))
}

// resultUses allows text as a condition, since in JavaScript that asks whether it is empty.
func (j *javaScript) resultUses(as Demand) []FieldUse {
	if result, _, _ := jscode.RowUses(j.text); result != nil && as != AsCondition {
		return rowUses(as, result)
	}
	return nil
}

func rowUses(as Demand, paths ...[]string) (all []FieldUse) {
	for _, path := range paths {
		all = append(all, FieldUse{Root: "row", Field: path[0], Members: path[1:], As: as})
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
