package expr

import (
	"slices"

	"github.com/itchyny/gojq"

	"github.com/galestream/gale/internal/lang/jq/syntax"
)

// known is what reading a query tells of a value in it. The zero known tells nothing.
type known struct {
	what knownAs
	// path leads to a partOfInput from the input, and to a partOfSource from the parents' events.
	path []string
}

type knownAs uint8

const (
	partOfInput knownAs = iota + 1
	partOfSource
	aNumber
	aBoolean
	aString
)

func (k known) isPart() bool { return k.what == partOfInput || k.what == partOfSource }

// fieldFinder follows the input through a query, as far as paths, pipes and select lead.
type fieldFinder []FieldUse

// demand notes what a query takes a value to be, if that is a part of a tuple.
func (f *fieldFinder) demand(k known, as Demand) {
	use, path := FieldUse{As: as}, k.path
	if k.what == partOfSource && len(path) > 0 {
		use.Parent, path = path[0], path[1:]
	}
	if len(path) > 0 {
		use.Field, use.Members = path[0], path[1:]
		*f = append(*f, use)
	}
}

// query returns what is known of each result of q, which may be nil.
func (f *fieldFinder) query(q *gojq.Query, in known) known {
	switch {
	case q == nil || len(q.FuncDefs) > 0:
	case q.Term != nil:
		return f.term(q.Term, in)
	case q.Op == gojq.OpPipe:
		if out := f.query(q.Left, in); len(q.Patterns) == 0 {
			in = out
		}
		return f.query(q.Right, in)
	case q.Op == gojq.OpAssign:
		f.query(q.Right, in)
	case slices.Contains(readsBothSides, q.Op):
		return f.operator(q.Op, f.query(q.Left, in), f.query(q.Right, in))
	}
	return known{}
}

var readsBothSides = append([]gojq.Operator{
	gojq.OpComma, gojq.OpAlt, gojq.OpAnd, gojq.OpOr, gojq.OpAdd, gojq.OpSub, gojq.OpMul, gojq.OpDiv, gojq.OpMod,
}, comparisons...)

func (f *fieldFinder) operator(op gojq.Operator, left, right known) known {
	either := func(what knownAs) bool { return left.what == what || right.what == what }
	both := func(as Demand) {
		f.demand(left, as)
		f.demand(right, as)
	}
	switch op {
	case gojq.OpComma:
		if left.what == right.what && !left.isPart() {
			return left
		}
	case gojq.OpAlt:
		if left.isPart() && len(left.path) > 0 { // text is never replaced
			return left
		}
	case gojq.OpAnd, gojq.OpOr:
		both(AsCondition)
		return known{what: aBoolean}
	case gojq.OpAdd, gojq.OpSub, gojq.OpMul, gojq.OpDiv, gojq.OpMod:
		// Text can be added to text, and split by it, and a string in the query can be repeated.
		switch {
		case either(aString):
		case either(aNumber):
			both(AsNumber)
			return known{what: aNumber}
		case op == gojq.OpSub || op == gojq.OpMod || op != gojq.OpAdd && left.isPart() && right.isPart():
			both(AsNumber)
		}
	default:
		if either(aNumber) {
			both(AsNumber)
		} else if either(aBoolean) {
			both(AsBoolean)
		}
		return known{what: aBoolean}
	}
	return known{}
}

func (f *fieldFinder) term(t *gojq.Term, in known) known {
	out, suffixes := in, t.SuffixList
	if t.Type == gojq.TermTypeIndex {
		suffixes = append([]*gojq.Suffix{{Index: t.Index}}, suffixes...)
	} else {
		out = f.atom(t, in)
	}
	for _, s := range suffixes {
		if s.Optional {
			continue
		}
		names := syntax.LeadingNames([]*gojq.Suffix{s})
		if names == nil || !out.isPart() {
			return known{}
		}
		if out.what == partOfInput && out.path == nil && names[0] != "source" { // that one is a [Reference]
			*f = append(*f, FieldUse{Field: names[0]})
		}
		if out.path = slices.Concat(out.path, names); len(out.path) > 1 {
			f.demand(out, AsItIs)
		}
	}
	return out
}

func (f *fieldFinder) atom(t *gojq.Term, in known) known {
	switch t.Type {
	case gojq.TermTypeIdentity:
		return in
	case gojq.TermTypeNumber:
		return known{what: aNumber}
	case gojq.TermTypeTrue, gojq.TermTypeFalse:
		return known{what: aBoolean}
	case gojq.TermTypeUnary:
		f.demand(f.term(t.Unary.Term, in), AsNumber)
		return known{what: aNumber}
	case gojq.TermTypeQuery:
		return f.query(t.Query, in)
	case gojq.TermTypeFunc:
		return f.call(t.Func, in)
	case gojq.TermTypeIf:
		for _, branch := range append([]*gojq.IfElif{{Cond: t.If.Cond, Then: t.If.Then}}, t.If.Elif...) {
			f.demand(f.query(branch.Cond, in), AsCondition)
			f.query(branch.Then, in)
		}
		f.query(t.If.Else, in)
	case gojq.TermTypeString:
		for _, part := range t.Str.Queries {
			f.query(part, in)
		}
		return known{what: aString}
	case gojq.TermTypeArray:
		f.query(t.Array.Query, in)
	case gojq.TermTypeObject:
		for _, kv := range t.Object.KeyVals {
			f.query(kv.Val, in)
			if kv.Val == nil && kv.Key != "" && kv.Key[0] != '$' && in.what == partOfInput && in.path == nil {
				*f = append(*f, FieldUse{Field: kv.Key})
			}
		}
	}
	return known{}
}

func (f *fieldFinder) call(call *gojq.Func, in known) known {
	switch syntax.SignatureOf(call) {
	case syntax.SourceVariable + "/0":
		return known{what: partOfSource}
	case "select/1":
		f.demand(f.query(call.Args[0], in), AsCondition)
		return in
	case "not/0":
		f.demand(in, AsCondition)
		return known{what: aBoolean}
	case "IN/1":
		return f.operator(gojq.OpEq, in, f.query(call.Args[0], in))
	case "floor/0", "ceil/0", "round/0", "trunc/0", "abs/0", "fabs/0", "sqrt/0":
		f.demand(in, AsNumber)
		return known{what: aNumber}
	case "tonumber/0", "length/0", "now/0":
		return known{what: aNumber}
	}
	return known{}
}
