package jq

import "github.com/galestream/gale/internal/lang/jq/data"

func pipe(left, right *node) *node {
	if left == identity {
		return right
	} else if right == identity {
		return left
	}
	t, first, second := traitsOf(left, right), left.one, right.one
	t.readsInput = left.readsInput
	switch {
	case areSingle(left, right):
		return single(t, func(m *machine, env *frame, in data.Value) data.Value {
			if in = first(m, env, in); in.Absent() {
				return in
			}
			return second(m, env, in)
		}).withCondition(ofText(left.names, right.textTest))
	case first != nil:
		return several(t, func(m *machine, env *frame, in data.Value, yield func(data.Value) bool) bool {
			if in = first(m, env, in); in.Absent() {
				return in.IsNone()
			}
			return right.each(m, env, in, yield)
		}).withTails(right)
	}
	return several(t, func(m *machine, env *frame, in data.Value, yield func(data.Value) bool) bool {
		return left.each(m, env, in, func(v data.Value) bool { return right.each(m, env, v, yield) })
	})
}

func comma(parts []*node) *node {
	return several(traitsOf(parts...), func(m *machine, env *frame, in data.Value, yield func(data.Value) bool) bool {
		m.Spend(len(parts))
		for _, part := range parts {
			if !part.each(m, env, in, yield) {
				return false
			}
		}
		return true
	}).withTails(parts[len(parts)-1])
}

// choose is if.
func choose(condition, then, otherwise *node) *node {
	t, test := traitsOf(condition, then, otherwise), condition.one
	branch := func(v data.Value) *node {
		if v.Truthy() {
			return then
		}
		return otherwise
	}
	switch {
	case condition.constant != nil:
		return branch(*condition.constant)
	case test == nil:
		return several(t, func(m *machine, env *frame, in data.Value, yield func(data.Value) bool) bool {
			return condition.each(m, env, in.Bare(), func(v data.Value) bool { return branch(v).each(m, env, in, yield) })
		})
	case then == identity && otherwise == nothing: // select
		return single(t, func(m *machine, env *frame, in data.Value) data.Value {
			if v := test(m, env, in.Bare()); v.Absent() {
				return v
			} else if v.Truthy() {
				return in
			}
			return data.None
		})
	case areSingle(then, otherwise):
		return single(t, func(m *machine, env *frame, in data.Value) data.Value {
			v := test(m, env, in.Bare())
			if v.Absent() {
				return v
			}
			return branch(v).one(m, env, in)
		})
	}
	return several(t, func(m *machine, env *frame, in data.Value, yield func(data.Value) bool) bool {
		v := test(m, env, in.Bare())
		if v.Absent() {
			return v.IsNone()
		}
		return branch(v).each(m, env, in, yield)
	}).withTails(then, otherwise)
}

// alternative is //. As in gojq, an error on its left is not caught.
func alternative(left, right *node) *node {
	t := traitsOf(left, right)
	if areSingle(left, right) {
		return single(t, func(m *machine, env *frame, in data.Value) data.Value {
			if v := left.one(m, env, in); !v.IsNone() && v.Bare().Truthy() {
				return v
			}
			return right.one(m, env, in)
		})
	}
	return several(t, func(m *machine, env *frame, in data.Value, yield func(data.Value) bool) bool {
		found := false
		ok := left.each(m, env, in, func(v data.Value) bool {
			if !v.Bare().Truthy() {
				return true
			}
			found = true
			return yield(v)
		})
		return ok && (found || right.each(m, env, in, yield))
	}).withTails(right)
}

func try(body, handler *node) *node {
	// Wording an error takes time, so that is left out if nothing reads it.
	if handler.readsInput {
		handler = pipe(single(traitsOf(), func(m *machine, _ *frame, _ data.Value) data.Value { return m.Caught() }), handler)
	}
	return orElse(body, handler)
}

// orElse runs the handler on the same input if the body fails.
func orElse(body, handler *node) *node {
	t := traitsOf(body, handler)
	if areSingle(body, handler) {
		return single(t, func(m *machine, env *frame, in data.Value) data.Value {
			if v := body.one(m, env, in); !v.Absent() || v.IsNone() || m.breaking != nil {
				return v
			}
			return handler.one(m, env, in)
		})
	}
	return several(t, func(m *machine, env *frame, in data.Value, yield func(data.Value) bool) bool {
		goesOn := true // A failure in what follows is not the body's.
		ok := body.each(m, env, in, func(v data.Value) bool {
			goesOn = yield(v)
			return goesOn
		})
		return ok || goesOn && m.breaking == nil && handler.each(m, env, in, yield)
	})
}

// label runs its body within a frame that stands for the label.
func label(body *node) *node {
	return several(traitsOf(body), func(m *machine, env *frame, in data.Value, yield func(data.Value) bool) bool {
		own := m.enter(env, data.Null)
		ok := body.each(m, own, in, yield)
		if m.leave(1); m.breaking == own {
			m.breaking = nil
			return true
		}
		return ok
	})
}

func breakTo(hops int) *node {
	return single(traitsOf().varying(), func(m *machine, env *frame, _ data.Value) data.Value {
		m.breaking = env.up(hops)
		return data.Failed
	})
}
