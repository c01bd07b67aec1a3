package jq

import (
	"github.com/itchyny/gojq"

	"github.com/galestream/gale/internal/lang/jq/builtin"
	"github.com/galestream/gale/internal/lang/jq/data"
	"github.com/galestream/gale/internal/lang/jq/syntax"
)

var (
	arithmetic = map[gojq.Operator]builtin.Func1{
		gojq.OpAdd: builtin.Add, gojq.OpSub: builtin.Subtract, gojq.OpMul: builtin.Multiply, gojq.OpDiv: builtin.Divide, gojq.OpMod: builtin.Modulo,
	}
	updates = map[gojq.Operator]builtin.Func1{
		gojq.OpUpdateAdd: builtin.Add, gojq.OpUpdateSub: builtin.Subtract, gojq.OpUpdateMul: builtin.Multiply,
		gojq.OpUpdateDiv: builtin.Divide, gojq.OpUpdateMod: builtin.Modulo, gojq.OpUpdateAlt: builtin.Default,
	}
	relations = map[gojq.Operator]builtin.Relation{
		gojq.OpEq: builtin.Equal, gojq.OpNe: builtin.Less | builtin.Greater,
		gojq.OpLt: builtin.Less, gojq.OpLe: builtin.Less | builtin.Equal, gojq.OpGt: builtin.Greater, gojq.OpGe: builtin.Greater | builtin.Equal,
	}
)

// operator compiles q from its two sides.
func (c *compiler) operator(s scope, q *gojq.Query, left, right *node) *node {
	switch op := q.Op; {
	case op == gojq.OpPipe:
		return pipe(left, right)
	case op == gojq.OpAlt:
		return alternative(left, right)
	case op == gojq.OpAnd || op == gojq.OpOr:
		return logical(left, right, op == gojq.OpOr)
	case op == gojq.OpAssign:
		return assign(left, right)
	case op == gojq.OpModify:
		return modify(left, right)
	case updates[op] != nil:
		return bind(s, right, func(inner scope, operand reference) *node {
			return modify(inner.use(s.refer(left)), binary(identity, inner.use(operand), updates[op]))
		})
	case op == gojq.OpMul && (syntax.IsString(q.Left) || syntax.IsString(q.Right)):
		return binary(left, right, builtin.MultiplyAny)
	case arithmetic[op] != nil:
		return binary(left, right, arithmetic[op])
	case s.inPrelude || c.eitherType && syntax.IsEquality(op):
		return binary(left, right, builtin.Comparison(relations[op]))
	case syntax.IsEquality(op):
		return binary(left, right, builtin.Equality(relations[op])).withCondition(comparison(left, right, relations[op]))
	default:
		return binary(left, right, builtin.Ordering(relations[op])).withCondition(comparison(left, right, relations[op]))
	}
}

// binary applies an operator. As in jq, the right side is evaluated first.
func binary(left, right *node, op builtin.Func1) *node {
	t, first, second := traitsOf(left, right), left.one, right.one
	if !areSingle(left, right) {
		return combine(lastFirst(left, right), func(r *data.Run, _ data.Value, sides []data.Value) data.Value { return op(r, sides[0], sides[1]) })
	}
	if right.constant != nil {
		b := *right.constant
		return single(t, func(m *machine, env *frame, in data.Value) data.Value {
			a := first(m, env, in.Bare())
			if a.Absent() {
				return a
			}
			return op(&m.Run, a, b)
		})
	}
	return single(t, func(m *machine, env *frame, in data.Value) data.Value {
		in = in.Bare()
		b := second(m, env, in)
		if b.Absent() {
			return b
		}
		a := first(m, env, in)
		if a.Absent() {
			return a
		}
		return op(&m.Run, a, b)
	})
}

var truth = apply(builtin.Func{Of0: func(_ *data.Run, in data.Value) data.Value { return data.Bool(in.Truthy()) }}, nil)

// logical is and, or or. A left side whose truth is decisive gives that at once.
func logical(left, right *node, decisive bool) *node {
	switch decided := constant(data.Bool(decisive)); {
	case areSingle(left, right):
	case decisive:
		return choose(left, decided, pipe(right, truth))
	default:
		return choose(left, pipe(right, truth), decided)
	}
	first, second := left.one, right.one
	return single(traitsOf(left, right), func(m *machine, env *frame, in data.Value) data.Value {
		in = in.Bare()
		v := first(m, env, in)
		if !v.Absent() && v.Truthy() != decisive {
			v = second(m, env, in)
		}
		if v.Absent() {
			return v
		}
		return data.Bool(v.Truthy())
	}).withCondition(either(left.condition, right.condition, decisive))
}

// apply calls a built-in function. As in gojq, the last argument varies slowest.
func apply(f builtin.Func, args []*node) *node {
	t := traitsOf(args...).reading()
	switch {
	case f.Of0 != nil:
		return single(t, func(m *machine, _ *frame, in data.Value) data.Value {
			in = in.Bare()
			if v := f.Of0(&m.Run, in); !v.IsRefused() {
				return v
			}
			return m.Refuse(f.Original, in)
		})
	case f.Of1 != nil:
		return binary(identity, args[0], func(r *data.Run, in, arg data.Value) data.Value {
			if v := f.Of1(r, in, arg); !v.IsRefused() {
				return v
			}
			return r.Refuse(f.Original, in, arg)
		})
	}
	n := combine(lastFirst(args...), func(r *data.Run, in data.Value, values []data.Value) data.Value {
		if v := f.OfN(r, in.Bare(), values); !v.IsRefused() {
			return v
		}
		return r.Refuse(f.Original, in.Bare(), values...)
	})
	n.traits = t
	return n
}
