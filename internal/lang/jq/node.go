package jq

import "github.com/galestream/gale/internal/lang/jq/data"

type (
	// oneFunc runs a part of a query that has at most one result. It gives that, [data.None] or [data.Failed].
	oneFunc = func(m *machine, env *frame, in data.Value) data.Value
	// eachFunc runs any part of a query. It reports false if it has failed, or if yield has returned false.
	eachFunc = func(m *machine, env *frame, in data.Value, yield func(data.Value) bool) bool
)

// node is a compiled part of a query. Most parts have at most one result, and then run as plain calls.
// Only the others need a closure for what follows them.
type node struct {
	one  oneFunc // nil if there may be several results
	each eachFunc
	traits

	// The rest tells of nodes that others can do better with than call.
	constant *data.Value
	// hops is set for a variable, and is the number of frames between the innermost and its own.
	hops *int
	// path is set for a chain of indexes that are written out, such as .a[0].
	path []data.Value
	// names is set for a chain of names, such as .a.b.
	names []string
	// condition is set for the simplest tests of members, and textTest for those of the input itself.
	condition condition
	textTest  func(string) bool
	// tails are the calls after which the node does nothing more.
	tails []*call
}

// traits is what holds for a node if it holds for any part of it.
type traits struct {
	// size counts the parts, and so bounds the frames that they put on the stack.
	size       int
	readsInput bool
	// varies says that the results depend on more than the input, such as on a variable.
	varies bool
}

// traitsOf returns the traits of a node that gives its input to each of its parts.
func traitsOf(parts ...*node) traits {
	t := traits{size: 1}
	for _, part := range parts {
		t = traits{t.size + part.size, t.readsInput || part.readsInput, t.varies || part.varies}
	}
	return t
}

func (t traits) reading() traits { t.readsInput = true; return t }
func (t traits) varying() traits { t.varies = true; return t }

func areSingle(parts ...*node) bool {
	for _, part := range parts {
		if part.one == nil {
			return false
		}
	}
	return true
}

// single makes a node of at most one result.
func single(t traits, one oneFunc) *node {
	return &node{traits: t, one: one, each: func(m *machine, env *frame, in data.Value, yield func(data.Value) bool) bool {
		return deliver(one(m, env, in), yield)
	}}
}

// deliver turns the outcome of a [oneFunc] into that of an [eachFunc].
func deliver(v data.Value, yield func(data.Value) bool) bool {
	if v.Absent() {
		return v.IsNone()
	}
	return yield(v)
}

// several makes a node of any number of results. It counts as larger, since what follows it runs on top of its frames.
func several(t traits, each eachFunc) *node {
	t.size += 2
	return &node{traits: t, each: each}
}

func (n *node) withCondition(c condition) *node {
	n.condition = c
	return n
}

func (n *node) withTails(of ...*node) *node {
	for _, last := range of {
		n.tails = append(n.tails, last.tails...)
	}
	return n
}

var (
	identity = single(traitsOf().reading(), func(_ *machine, _ *frame, in data.Value) data.Value { return in })
	nothing  = single(traitsOf(), func(*machine, *frame, data.Value) data.Value { return data.None })
)

func constant(v data.Value) *node {
	n := single(traitsOf(), func(*machine, *frame, data.Value) data.Value { return v })
	n.constant = &v
	return n
}

// operand is a node whose result another computes with.
type operand struct {
	*node
	slot int
	// located says that it is given the input's path, if that has one.
	located bool
}

// inOrder returns operands of which the first varies slowest, and lastFirst the opposite.
func inOrder(nodes ...*node) []operand {
	operands := make([]operand, len(nodes))
	for i, n := range nodes {
		operands[i] = operand{node: n, slot: i}
	}
	return operands
}

func lastFirst(nodes ...*node) []operand {
	operands := make([]operand, len(nodes))
	for i, n := range nodes {
		operands[len(nodes)-1-i] = operand{node: n, slot: i}
	}
	return operands
}

func (o operand) input(in data.Value) data.Value {
	if o.located {
		return in
	}
	return in.Bare()
}

// across calls body with values set to each combination of the operands' results.
func across(m *machine, env *frame, in data.Value, operands []operand, values []data.Value, body func() bool) bool {
	for i, o := range operands {
		if o.one == nil {
			slot, rest := o.slot, operands[i+1:]
			return o.each(m, env, o.input(in), func(v data.Value) bool {
				values[slot] = v
				return across(m, env, in, rest, values, body)
			})
		}
		v := o.one(m, env, o.input(in))
		if v.Absent() {
			return v.IsNone()
		}
		values[o.slot] = v
	}
	return body()
}

// combine makes a node that gives what finish does for each combination of the operands' results.
// finish is given the input as it came, and must not keep the slice.
func combine(operands []operand, finish func(r *data.Run, in data.Value, values []data.Value) data.Value) *node {
	nodes := make([]*node, len(operands))
	for i, o := range operands {
		nodes[i] = o.node
	}
	if !areSingle(nodes...) {
		return several(traitsOf(nodes...), func(m *machine, env *frame, in data.Value, yield func(data.Value) bool) bool {
			values := m.NewValues(len(operands))
			return across(m, env, in, operands, values, func() bool { return deliver(finish(&m.Run, in, values), yield) })
		})
	}
	return single(traitsOf(nodes...), func(m *machine, env *frame, in data.Value) data.Value {
		values := m.NewValues(len(operands))
		for _, o := range operands {
			v := o.one(m, env, o.input(in))
			if v.Absent() {
				return v
			}
			values[o.slot] = v
		}
		return finish(&m.Run, in, values)
	})
}

// meterFrom is the size from which a node is metered where it is used. Functions that each use the
// one before twice would otherwise run for exponential time without a loop to spend from the budget.
const meterFrom = 64

// metered returns a node that spends for its size, and then counts as small.
func metered(n *node) *node {
	if n.size < meterFrom {
		return n
	}
	t := n.traits
	if t.size = 1; n.one != nil {
		return single(t, func(m *machine, env *frame, in data.Value) data.Value {
			m.Descend(n.size)
			v := n.one(m, env, in)
			m.Ascend(n.size)
			return v
		})
	}
	return several(t, func(m *machine, env *frame, in data.Value, yield func(data.Value) bool) bool {
		m.Descend(n.size)
		ok := n.each(m, env, in, yield)
		m.Ascend(n.size)
		return ok
	})
}
