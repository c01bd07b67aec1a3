package jq

import (
	"github.com/itchyny/gojq"

	"github.com/galestream/gale/internal/lang/jq/builtin"
	"github.com/galestream/gale/internal/lang/jq/data"
	"github.com/galestream/gale/topology/value"
)

func (c *compiler) reduce(s scope, r *gojq.Reduce) *node {
	turns := c.turns(s, r.Query, r.Patterns, r.Update, func(scope) *node { return nothing })
	return framed(c.query(s, r.Start), single(traitsOf(turns), func(m *machine, env *frame, in data.Value) data.Value {
		if !turns.each(m, env, in, nil) {
			return data.Failed
		}
		return env.value
	}))
}

func (c *compiler) foreach(s scope, f *gojq.Foreach) *node {
	turns := c.turns(s, f.Query, f.Patterns, f.Update, func(s scope) *node { return c.queryOr(s, f.Extract, identity) })
	return framed(c.query(s, f.Start), turns)
}

// turns compiles the loop of reduce or foreach, to run within a frame that has the state.
func (c *compiler) turns(s scope, source *gojq.Query, patterns []*gojq.Pattern, update *gojq.Query, extract func(scope) *node) *node {
	outer := s.withFrame()
	return c.bindPatterns(outer, c.query(outer, source), patterns, func(s scope) *node {
		hops := s.depth - outer.depth
		load := single(traitsOf().varying(), func(_ *machine, env *frame, _ data.Value) data.Value { return env.up(hops).value })
		store := single(traitsOf().varying(), func(_ *machine, env *frame, in data.Value) data.Value {
			env.up(hops).value = in
			return in
		})
		return pipe(load, pipe(c.query(s, update), pipe(store, extract(s))))
	})
}

func firstOf(n *node) *node {
	if n.one != nil {
		return n
	}
	return single(traitsOf(n), func(m *machine, env *frame, in data.Value) data.Value { return m.take(n, env, in, m.takeFirst) })
}

func lastOf(n *node) *node {
	return single(traitsOf(n), func(m *machine, env *frame, in data.Value) data.Value {
		last := data.None
		if !n.each(m, env, in, func(v data.Value) bool { last = v; return true }) {
			return data.Failed
		}
		return last
	})
}

// anyOf tells whether a node has a result that is neither false nor null.
func anyOf(n *node) *node {
	return single(traitsOf(n), func(m *machine, env *frame, in data.Value) data.Value {
		v := m.take(n, env, in.Bare(), m.takeTruthy)
		if v.Absent() && !v.IsNone() {
			return v
		}
		return data.Bool(!v.IsNone())
	})
}

// counted is limit, or else skip, for a count of one result that is above zero.
func counted(count, n *node, limits bool) *node {
	return several(traitsOf(count, n), func(m *machine, env *frame, in data.Value, yield func(data.Value) bool) bool {
		left, enough := count.one(m, env, in.Bare()), false
		ok := n.each(m, env, in, func(v data.Value) bool {
			if left = builtin.Subtract(&m.Run, left, data.Int(1)); left.Absent() {
				return false
			}
			sign := data.CompareNumbers(&m.Run, left, data.Int(0))
			if (limits || sign < 0) && !yield(v) {
				return false
			}
			enough = limits && sign <= 0
			return !enough
		})
		return ok || enough
	})
}

var ranging = data.NewOriginal("range($a; $b; $c)")

// numbers is range(from; to; by).
func numbers(args []*node) *node {
	operands := inOrder(args...)
	return several(traitsOf(args...), func(m *machine, env *frame, in data.Value, yield func(data.Value) bool) bool {
		r, values := &m.Run, m.NewValues(len(args))
		return across(m, env, in, operands, values, func() bool {
			for _, v := range values {
				if v.Kind() != value.KindNumber {
					r.Refuse(ranging, data.Null, values...)
					return false
				}
			}
			to, by := values[1].Parsed(r), values[2].Parsed(r)
			direction := data.CompareNumbers(r, by, data.Int(0))
			for at := values[0]; direction*data.CompareNumbers(r, at, to) < 0; at = builtin.Add(r, at, by) {
				if r.Spend(1); !yield(at) {
					return false
				}
			}
			return true
		})
	})
}
