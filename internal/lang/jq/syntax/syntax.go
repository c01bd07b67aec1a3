// Package syntax reads gojq's syntax trees, for the compiler and for the checks of a topology.
package syntax

import (
	"cmp"
	"errors"
	"reflect"
	"slices"
	"strconv"

	"github.com/itchyny/gojq"

	"github.com/galestream/gale/internal/lang/numeral"
	"github.com/galestream/gale/topology/setting"
)

// Walk visits every node of a tree, or of a slice of trees.
func Walk(tree any, visit func(node any)) { walk(reflect.ValueOf(tree), visit) }

func walk(v reflect.Value, visit func(node any)) {
	switch v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() {
			visit(v.Interface())
			walk(v.Elem(), visit)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			walk(v.Field(i), visit)
		}
	case reflect.Slice:
		for i := range v.Len() {
			walk(v.Index(i), visit)
		}
	}
}

// Signature returns a function's name as jq writes it, such as map/1.
func Signature(name string, arity int) string { return name + "/" + strconv.Itoa(arity) }

// SignatureOf returns the signature of the function that is called.
func SignatureOf(call *gojq.Func) string { return Signature(call.Name, len(call.Args)) }

// Calls reports whether a query uses a function or a variable of that name.
func Calls(tree *gojq.Query, name string) (found bool) {
	Walk(tree, func(node any) {
		call, ok := node.(*gojq.Func)
		found = found || ok && call.Name == name
	})
	return found
}

// Variables returns the names that patterns bind, each once.
func Variables(patterns []*gojq.Pattern) (names []string) {
	for _, p := range patterns {
		names = append(append(names, p.Name), Variables(p.Array)...)
		for _, member := range p.Object {
			if names = append(names, member.Key); member.Val != nil {
				names = append(names, Variables([]*gojq.Pattern{member.Val})...)
			}
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" || name[0] != '$' })
}

// IsVariable reports whether a term begins with a variable.
func IsVariable(t *gojq.Term) bool { return t.Type == gojq.TermTypeFunc && t.Func.Name[0] == '$' }

// IsString reports whether a query is a string that is written out, with or without \(...) in it.
func IsString(q *gojq.Query) bool {
	return q.Term != nil && q.Term.Type == gojq.TermTypeString && len(q.Term.SuffixList) == 0
}

// IsEquality reports whether an operator is == or !=.
func IsEquality(op gojq.Operator) bool { return op == gojq.OpEq || op == gojq.OpNe }

// LeadingNames returns the names that suffixes begin with.
func LeadingNames(suffixes []*gojq.Suffix) (names []string) {
	for _, s := range suffixes {
		if s.Optional {
			continue
		}
		name, fixed := fixedName(s.Index)
		if !fixed {
			break
		}
		names = append(names, name)
	}
	return names
}

func fixedName(x *gojq.Index) (string, bool) {
	switch {
	case x == nil || x.IsSlice:
	case x.Name != "":
		return x.Name, true
	case x.Str != nil:
		return x.Str.Str, x.Str.Queries == nil
	case IsString(x.Start):
		return x.Start.Term.Str.Str, x.Start.Term.Str.Queries == nil
	}
	return "", false
}

// ExpectsEitherType reports whether a query tests for a number both as a number and as
// text, as .code == 200 or .code == "200" does.
func ExpectsEitherType(tree *gojq.Query) bool {
	var number, text bool
	Walk(tree, func(node any) {
		if q, ok := node.(*gojq.Query); ok && IsEquality(q.Op) {
			for _, side := range []*gojq.Query{q.Left, q.Right} {
				number = number || side.Term != nil && side.Term.Type == gojq.TermTypeNumber
				text = text || IsString(side) && numeral.Is(side.Term.Str.Str)
			}
		}
	})
	return number && text
}

var errDefaultTrue = errors.New("// replaces false as well as null, so // true never gives false; write != false in its place")

// Check refuses what is surely a mistake: a ${NAME} in a string, and x // true, which is meant
// to keep a false and does not.
func Check(tree *gojq.Query) (err error) {
	Walk(tree, func(node any) {
		switch node := node.(type) {
		case *gojq.String:
			err = cmp.Or(err, setting.CheckCode(node.Str))
		case *gojq.Query:
			if (node.Op == gojq.OpAlt || node.Op == gojq.OpUpdateAlt) && node.Right.Term != nil && node.Right.Term.Type == gojq.TermTypeTrue {
				err = cmp.Or(err, errDefaultTrue)
			}
		}
	})
	return err
}
