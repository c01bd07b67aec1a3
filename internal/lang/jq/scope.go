package jq

import "github.com/galestream/gale/internal/lang/jq/data"

// scope is what the compiler knows at a place in a query.
type scope struct {
	// symbols has the names in reach, innermost first.
	symbols *symbol
	// depth is the number of frames in the environment there.
	depth int
	// inPrelude says that comparisons are jq's own, and not the strict ones.
	inPrelude bool
}

// symbol is a function, or else a name for a node: a variable, a parameter or a label.
type symbol struct {
	name  string
	arity int
	reference
	function *function
	outer    *symbol
}

// reference is a node with the depth that it was compiled for, so that it can be used further in.
type reference struct {
	node  *node
	depth int
}

func (s scope) find(name string, arity int) *symbol {
	for found := s.symbols; found != nil; found = found.outer {
		if found.name == name && found.arity == arity {
			return found
		}
	}
	return nil
}

func (s scope) with(name string, r reference) scope {
	s.symbols = &symbol{name: name, reference: r, outer: s.symbols}
	return s
}

func (s scope) withFrame() scope {
	s.depth++
	return s
}

func (s scope) refer(n *node) reference { return reference{n, s.depth} }

// innermost returns the variable in the frame that was added last.
func (s scope) innermost() reference { return s.refer(variable(0)) }

// use returns a node that runs r here.
func (s scope) use(r reference) *node {
	n, hops := metered(r.node), s.depth-r.depth
	switch {
	case n.hops != nil:
		return variable(*n.hops + hops)
	case n.tails == nil && (hops == 0 || !n.varies):
		return n
	case n.one != nil:
		return single(traitsOf(n), func(m *machine, env *frame, in data.Value) data.Value { return n.one(m, env.up(hops), in) })
	}
	// A node that may be used twice has no tails.
	return several(traitsOf(n), func(m *machine, env *frame, in data.Value, yield func(data.Value) bool) bool {
		return n.each(m, env.up(hops), in, yield)
	})
}

func variable(hops int) *node {
	n := single(traitsOf().varying(), func(_ *machine, env *frame, in data.Value) data.Value {
		v := env.up(hops).value
		if in.IsLocated() && in.Bare() == v { // as in . as $x | $x.a = 1
			return in
		}
		return v
	})
	n.hops = &hops
	return n
}

// bind runs a body for each result of a source, which the body can refer to. A constant or another
// variable needs no frame for that.
func bind(s scope, source *node, body func(inner scope, result reference) *node) *node {
	if source.constant != nil || source.hops != nil {
		return body(s, s.refer(source))
	}
	inner := s.withFrame()
	return framed(source, body(inner, inner.innermost()))
}

// framed runs a body with each result of a source in a new frame.
func framed(source, body *node) *node {
	t := traitsOf(source, body)
	if areSingle(source, body) {
		return single(t, func(m *machine, env *frame, in data.Value) data.Value {
			v := source.one(m, env, in.Bare())
			if !v.Absent() {
				v = body.one(m, m.enter(env, v), in)
				m.leave(1)
			}
			return v
		})
	}
	within := func(m *machine, env *frame, in, v data.Value, yield func(data.Value) bool) bool {
		ok := body.each(m, m.enter(env, v), in, yield)
		m.leave(1)
		return ok
	}
	if source.one == nil {
		return several(t, func(m *machine, env *frame, in data.Value, yield func(data.Value) bool) bool {
			return source.each(m, env, in.Bare(), func(v data.Value) bool { return within(m, env, in, v, yield) })
		})
	}
	return several(t, func(m *machine, env *frame, in data.Value, yield func(data.Value) bool) bool {
		v := source.one(m, env, in.Bare())
		return v.IsNone() || !v.Absent() && within(m, env, in, v, yield)
	}).withTails(body)
}
