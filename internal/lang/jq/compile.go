package jq

import (
	"errors"
	"fmt"
	"slices"

	"github.com/itchyny/gojq"

	"github.com/galestream/gale/internal/lang/jq/builtin"
	"github.com/galestream/gale/internal/lang/jq/data"
	"github.com/galestream/gale/internal/lang/jq/syntax"
)

// compiler walks a syntax tree. After an error it goes on, with nodes that give nothing.
type compiler struct {
	err error
	// terms counts those compiled so far, also each time that a function is put in place of a call.
	terms        int
	readsSources bool
	// eitherType says that == takes a number and its text as different, as jq does.
	eitherType bool
	// constants computes what depends on neither the input nor a variable.
	constants *machine
}

func newCompiler(tree *gojq.Query) *compiler {
	const constantSteps = 200_000 // for all of a query
	c := &compiler{eitherType: syntax.ExpectsEitherType(tree), readsSources: syntax.Calls(tree, syntax.SourceVariable)}
	c.constants = newMachine(data.NewConstants())
	c.constants.Begin(nil, constantSteps) //nolint:staticcheck // see data.Budget.Begin
	return c
}

func (c *compiler) failf(format string, args ...any) *node {
	if c.err == nil {
		c.err = fmt.Errorf(format, args...)
	}
	return nothing
}

func (c *compiler) program(tree *gojq.Query) *node {
	if len(tree.Imports) > 0 {
		c.err = errors.New("modules cannot be imported: a query sees only its tuple")
	}
	var s scope
	if c.readsSources {
		s = s.withFrame()
		s = s.with(syntax.SourceVariable, s.innermost())
	}
	return metered(c.query(s, tree))
}

// fold replaces a node with its result, if that is always the same and is quick to compute.
func (c *compiler) fold(n *node) (folded *node) {
	if n.one == nil || n.readsInput || n.varies || n.constant != nil || n == nothing {
		return n
	}
	defer func() {
		if _ = recover(); folded == nil { // it has failed, or run out of steps
			folded = &node{one: n.one, each: n.each, traits: n.varying()}
		}
	}()
	if v := n.one(c.constants, nil, data.Null); !v.Absent() {
		return constant(v)
	}
	return nil
}

func (c *compiler) query(s scope, q *gojq.Query) *node {
	for _, def := range q.FuncDefs {
		s = c.define(s, def)
	}
	if q.Term != nil {
		return c.term(s, q.Term, len(q.Term.SuffixList))
	}
	switch {
	case q.Op == 0:
		return c.failf(`missing query (try ".")`)
	case len(q.Patterns) > 0:
		return c.bindPatterns(s, c.query(s, q.Left), q.Patterns, func(s scope) *node { return c.query(s, q.Right) })
	case q.Op == gojq.OpComma:
		return comma(c.list(s, nil, q))
	}
	return c.fold(c.operator(s, q, c.query(s, q.Left), c.query(s, q.Right)))
}

// list appends the parts between the commas of q, which is nested to the left.
func (c *compiler) list(s scope, parts []*node, q *gojq.Query) []*node {
	if q.Left.Op == gojq.OpComma && len(q.Left.FuncDefs) == 0 {
		parts = c.list(s, parts, q.Left)
	} else {
		parts = append(parts, c.query(s, q.Left))
	}
	return append(parts, c.query(s, q.Right))
}

// queryOr compiles a query that may be left out.
func (c *compiler) queryOr(s scope, q *gojq.Query, otherwise *node) *node {
	if q == nil {
		return otherwise
	}
	return c.query(s, q)
}

// term compiles a term with so many of its suffixes.
func (c *compiler) term(s scope, t *gojq.Term, suffixes int) *node {
	if c.terms++; suffixes == 0 {
		return c.fold(c.atom(s, t))
	}
	last := t.SuffixList[suffixes-1]
	switch {
	case !last.Optional:
		return c.fold(c.suffix(s, c.term(s, t, suffixes-1), last))
	case suffixes == 1 || t.SuffixList[suffixes-2].Optional:
		return try(c.term(s, t, suffixes-1), nothing)
	}
	// A ? covers only the suffix before it. As in gojq, a computed index there reads what it indexes.
	return pipe(c.term(s, t, suffixes-2), try(c.suffix(s, identity, t.SuffixList[suffixes-2]), nothing))
}

func (c *compiler) suffix(s scope, base *node, suffix *gojq.Suffix) *node {
	switch x := suffix.Index; {
	case suffix.Iter:
		return pipe(base, iterate)
	case x.Name != "":
		return index(base, constant(data.String(x.Name)))
	case x.Str != nil:
		return index(base, c.text(s, x.Str, ""))
	case x.IsSlice:
		null := constant(data.Null)
		return index(base, c.fold(sliceKey(c.queryOr(s, x.Start, null), c.queryOr(s, x.End, null))))
	default:
		return index(base, c.query(s, x.Start))
	}
}

func (c *compiler) atom(s scope, t *gojq.Term) *node {
	switch t.Type {
	case gojq.TermTypeIdentity:
		return identity
	case gojq.TermTypeRecurse:
		return c.call(s, "recurse", nil)
	case gojq.TermTypeNull:
		return constant(data.Null)
	case gojq.TermTypeTrue, gojq.TermTypeFalse:
		return constant(data.Bool(t.Type == gojq.TermTypeTrue))
	case gojq.TermTypeNumber:
		return constant(data.Literal(t.Number))
	case gojq.TermTypeString:
		return c.text(s, t.Str, "")
	case gojq.TermTypeFormat:
		if t.Str == nil {
			return c.format(s, t.Format)
		}
		return c.text(s, t.Str, t.Format)
	case gojq.TermTypeIndex:
		return c.suffix(s, identity, &gojq.Suffix{Index: t.Index})
	case gojq.TermTypeFunc:
		args := make([]*node, len(t.Func.Args))
		for i, arg := range t.Func.Args {
			args[i] = c.query(s, arg)
		}
		return c.call(s, t.Func.Name, args)
	case gojq.TermTypeObject:
		return c.object(s, t.Object)
	case gojq.TermTypeArray:
		return collect(c.queryOr(s, t.Array.Query, nothing))
	case gojq.TermTypeUnary:
		sign := builtin.Negate
		if t.Unary.Op == gojq.OpAdd {
			sign = builtin.Plus
		}
		return pipe(c.term(s, t.Unary.Term, len(t.Unary.Term.SuffixList)), apply(builtin.Func{Of0: sign}, nil))
	case gojq.TermTypeIf:
		return c.branches(s, slices.Concat([]*gojq.IfElif{{Cond: t.If.Cond, Then: t.If.Then}}, t.If.Elif), t.If.Else)
	case gojq.TermTypeTry:
		return try(c.query(s, t.Try.Body), c.queryOr(s, t.Try.Catch, nothing))
	case gojq.TermTypeReduce:
		return c.reduce(s, t.Reduce)
	case gojq.TermTypeForeach:
		return c.foreach(s, t.Foreach)
	case gojq.TermTypeLabel:
		inner := s.withFrame()
		return label(c.query(inner.with("label "+t.Label.Ident, inner.innermost()), t.Label.Body))
	case gojq.TermTypeBreak:
		if target := s.find("label "+t.Break, 0); target != nil {
			return breakTo(s.depth - target.depth)
		}
		return c.failf("label not defined: %s", t.Break)
	}
	return c.query(s, t.Query)
}

func (c *compiler) branches(s scope, branches []*gojq.IfElif, otherwise *gojq.Query) *node {
	if len(branches) == 0 {
		return c.queryOr(s, otherwise, identity)
	}
	return choose(c.query(s, branches[0].Cond), c.query(s, branches[0].Then), c.branches(s, branches[1:], otherwise))
}
