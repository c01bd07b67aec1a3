package jq

import (
	"slices"
	"strings"

	"github.com/itchyny/gojq"

	"github.com/galestream/gale/internal/lang/jq/data"
	"github.com/galestream/gale/internal/lang/jq/syntax"
)

// function is a def. One that does not call itself is put in place of each call to it, where its
// arguments are known. Any other runs body, with a frame for each argument.
type function struct {
	def   *gojq.FuncDef
	scope scope
	// body is nil while it is being compiled.
	body      *node
	recursive bool
	// closures and values have the places of the arguments that are passed as code, and as results.
	closures, values []int
}

// mostTerms is the size of a compiled query from which functions are called and not put in place.
const mostTerms = 50_000

// define returns the scope in which a function is known.
func (c *compiler) define(s scope, def *gojq.FuncDef) scope {
	f := &function{def: def}
	s.symbols = &symbol{name: def.Name, arity: len(def.Args), function: f, outer: s.symbols}
	f.scope = s
	inner := s
	for i, parameter := range def.Args {
		// A parameter $x is also a function x.
		if name, isValue := strings.CutPrefix(parameter, "$"); !isValue || syntax.Calls(def.Body, name) {
			f.closures, inner = append(f.closures, i), inner.withFrame()
			inner = inner.with(name, inner.refer(runClosure))
		}
	}
	for i, parameter := range def.Args {
		if parameter[0] == '$' {
			f.values, inner = append(f.values, i), inner.withFrame()
			inner = inner.with(parameter, inner.innermost())
		}
	}
	f.body = c.query(inner, def.Body)
	for _, tail := range f.body.tails {
		tail.loops = tail.function == f && f.closures == nil
	}
	return s
}

// runClosure runs the argument in the innermost frame.
var runClosure = several(traitsOf().reading().varying(), func(m *machine, env *frame, in data.Value, yield func(data.Value) bool) bool {
	size := env.code.size + 1
	m.Descend(size)
	ok := env.code.each(m, env.env, in, yield)
	m.Ascend(size)
	return ok
})

func (c *compiler) callFunction(s scope, f *function, args []*node) *node {
	switch f.recursive = f.recursive || f.body == nil; {
	case !f.recursive && len(args) == 0:
		return s.use(f.scope.refer(f.body))
	case !f.recursive && c.terms < mostTerms:
		return c.inline(s, f.scope, f.def, args)
	}
	site := &call{function: f, args: args, hops: s.depth - f.scope.depth}
	for slot, i := range f.values {
		site.operands = append(site.operands, operand{node: args[i], slot: slot})
	}
	n := several(traitsOf(args...).reading().varying(), site.each)
	if !slices.ContainsFunc(site.operands, func(o operand) bool { return o.one == nil }) {
		n.tails = []*call{site}
	}
	return n
}

// inline compiles a function's body for one call. It runs in the caller's environment, but sees
// the names of the place where it was defined.
func (c *compiler) inline(caller, home scope, def *gojq.FuncDef, args []*node) *node {
	home.depth = caller.depth
	for i, parameter := range def.Args {
		home = home.with(strings.TrimPrefix(parameter, "$"), caller.refer(args[i]))
	}
	var from func(s scope, i int) *node
	from = func(s scope, i int) *node {
		switch {
		case i == len(args):
			return c.query(s, def.Body)
		case def.Args[i][0] != '$':
			return from(s, i+1)
		}
		return bind(s, s.use(caller.refer(args[i])), func(s scope, arg reference) *node { return from(s.with(def.Args[i], arg), i+1) })
	}
	return metered(from(home, 0))
}

// call is a place where a function is called.
type call struct {
	function *function
	args     []*node
	operands []operand
	// hops is the number of frames that the caller has and the function does not see.
	hops int
	// loops says that this is the last thing that the function does in calling itself, so the call takes no stack.
	loops bool
}

func (c *call) each(m *machine, env *frame, in data.Value, yield func(data.Value) bool) bool {
	if c.operands == nil {
		return c.with(m, env, in, nil, yield)
	}
	values := m.NewValues(len(c.operands))
	return across(m, env, in, c.operands, values, func() bool { return c.with(m, env, in, values, yield) })
}

func (c *call) with(m *machine, env *frame, in data.Value, values []data.Value, yield func(data.Value) bool) (ok bool) {
	if c.loops {
		m.again = repetition{true, in, values}
		return true
	}
	f, home := c.function, env.up(c.hops)
	for _, i := range f.closures {
		home = m.enter(home, data.Null)
		home.code, home.env = c.args[i], env
	}
	for size := f.body.size + 2; ; {
		inner := home
		for _, v := range values {
			inner = m.enter(inner, v)
		}
		m.Descend(size)
		ok = f.body.each(m, inner, in, yield)
		m.Ascend(size)
		if m.leave(len(values)); !m.again.wanted {
			break
		}
		in, values, m.again = m.again.in, m.again.values, repetition{}
	}
	m.leave(len(f.closures))
	return ok
}

// repetition is what a function calls itself with, as the last thing that it does.
type repetition struct {
	wanted bool
	in     data.Value
	values []data.Value
}
