// Package expr evaluates the expressions in a topology's settings: a [Selector],
// which is a jq query or JavaScript, and a [Value], which is a template, either of
// those, a literal, or a map or list of values. Both are safe for concurrent use.
//
// A query is compiled to run on raw JSON. gojq parses it, and defines what it means.
//
// An evaluation that its context cuts short returns that context's own error.
// Every other error names the expression, and would happen again for the same
// tuple.
package expr

import (
	"cmp"
	"context"
	"fmt"

	"github.com/galestream/gale/internal/lang/jq/builtin"
	"github.com/galestream/gale/topology/value"
)

// Scope is what an expression sees.
type Scope struct {
	// Fields is the input of a query: the tuple's fields.
	Fields value.Value
	// Source has the parents' events by reference. If it is null there is one,
	// Fields, under the reference Parent, unless that is empty.
	Source value.Value
	Parent string
	// event is the event of Parent, if Fields is something made from it.
	event value.Value
}

// With returns the scope of something that a bolt made of the tuple: other fields,
// and the same parents' events.
func (s Scope) With(fields value.Value) Scope {
	s.event, s.Fields = s.sent(), fields
	return s
}

// sent is the event of Parent.
func (s Scope) sent() value.Value { return cmp.Or(s.event, s.Fields) }

// Sources returns the parents' events by reference, as an object.
func (s Scope) Sources() value.Value {
	switch {
	case !s.Source.IsNull():
		return s.Source
	case s.Parent == "":
		return value.Object()
	}
	return value.Object(value.Field(s.Parent, s.sent()))
}

// code is an expression in either language.
type code interface {
	test(ctx context.Context, scope Scope) (bool, error)
	one(ctx context.Context, scope Scope) (value.Value, error)
	each(ctx context.Context, scope Scope, yield func(value.Value) error) error
	// piece returns the only result as escaped text.
	piece(ctx context.Context, scope Scope, before string, escape Escaper) (string, error)
	references() []Reference
	fieldUses() []FieldUse
	resultUses(as Demand) []FieldUse
	// explain returns the code as errors show it, and the values that it looks at.
	explain(ctx context.Context, scope Scope) (name string, facts []string)
}

// explicitCode compiles a setting of the form {jq: ...} or {js: ...}. It reports
// false for a setting that does not name a language.
func explicitCode(v value.Value) (c code, explicit bool, err error) {
	var members []value.Member
	for name, member := range v.Members() {
		members = append(members, value.Field(name, member))
	}
	if len(members) != 1 {
		return nil, false, nil
	}
	switch members[0].Name {
	case "jq":
		c, err = queryOf(members[0].Value)
	case "js":
		c, err = javaScriptOf(members[0].Value)
	default:
		return nil, false, nil
	}
	return c, true, err
}

// queryOf accepts booleans and numbers, because that is how YAML reads the
// queries true and 1.
func queryOf(v value.Value) (code, error) {
	switch v.Kind() {
	case value.KindNull:
		return nil, errEmptyQuery
	case value.KindArray, value.KindObject:
		return nil, fmt.Errorf("a jq query is a string, not an %s; put it in quotes if it starts with { or [", v.Kind())
	}
	q, err := compileQuery(v.Plain())
	if err != nil {
		return nil, err
	}
	return q, nil
}

// CheckOrder returns the error with which a query refuses to order a against b, if their
// order would mislead: "20" against 500, or "9" against "10". Neither may be null.
func CheckOrder(a, b value.Value) error {
	x, _ := a.Text()
	y, _ := b.Text()
	return builtin.CheckOrder(a.Kind(), b.Kind(), x, y)
}
