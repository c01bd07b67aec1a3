package jq

import (
	"slices"

	"github.com/itchyny/gojq"

	"github.com/galestream/gale/internal/lang/jq/builtin"
	"github.com/galestream/gale/internal/lang/jq/data"
	"github.com/galestream/gale/internal/lang/jq/syntax"
	"github.com/galestream/gale/topology/value"
)

// bindPatterns is source as patterns | body.
func (c *compiler) bindPatterns(s scope, source *node, patterns []*gojq.Pattern, body func(scope) *node) *node {
	if len(patterns) == 1 {
		return c.destructure(s, source, patterns[0], body)
	}
	// With ?//, each pattern gives an array of the variables of all, and the body takes them from that.
	all := &gojq.Pattern{}
	for _, name := range syntax.Variables(patterns) {
		all.Array = append(all.Array, &gojq.Pattern{Name: name})
	}
	return bind(s, source, func(s scope, whole reference) *node {
		inner := s.withFrame()
		shared := metered(c.destructure(inner, inner.use(inner.innermost()), all, body))
		var attempts *node
		for _, p := range slices.Backward(patterns) {
			attempt := framed(c.variablesOf(s, s.use(whole), p, all.Array), inner.use(inner.refer(shared)))
			if attempts != nil {
				attempt = orElse(attempt, attempts)
			}
			attempts = attempt
		}
		return attempts
	})
}

// variablesOf gives an array of some variables, which are null unless the pattern sets them.
func (c *compiler) variablesOf(s scope, source *node, p *gojq.Pattern, variables []*gojq.Pattern) *node {
	for _, v := range variables {
		s = s.with(v.Name, s.refer(constant(data.Null)))
	}
	return c.destructure(s, source, p, func(s scope) *node {
		values := make([]*node, len(variables))
		for i, v := range variables {
			values[i] = c.call(s, v.Name, nil)
		}
		return collect(comma(values))
	})
}

func (c *compiler) destructure(s scope, source *node, p *gojq.Pattern, body func(scope) *node) *node {
	if len(p.Array) > 0 {
		source = pipe(source, arrayOrNull)
	}
	return bind(s, source, func(s scope, whole reference) *node {
		if p.Name != "" {
			return body(s.with(p.Name, whole))
		}
		return c.destructureFrom(s, whole, p, 0, body)
	})
}

// destructureFrom binds the parts of an array's or an object's pattern, from the ith on.
func (c *compiler) destructureFrom(s scope, whole reference, p *gojq.Pattern, i int, body func(scope) *node) *node {
	rest := func(s scope) *node { return c.destructureFrom(s, whole, p, i+1, body) }
	if i < len(p.Array) {
		return c.destructure(s, index(s.use(whole), constant(data.Int(i))), p.Array[i], rest)
	} else if i >= len(p.Object) {
		return body(s)
	}
	member, name := p.Object[i], ""
	var key *node
	switch {
	case member.KeyQuery != nil:
		key = c.query(s, member.KeyQuery)
	case member.KeyString != nil:
		key = c.text(s, member.KeyString, "")
	case member.Key[0] == '$':
		name, key = member.Key, constant(data.String(member.Key[1:]))
	default:
		key = constant(data.String(member.Key))
	}
	return bind(s, pipe(s.use(whole), index(identity, key)), func(s scope, part reference) *node {
		if name != "" {
			s = s.with(name, part)
		}
		if member.Val == nil {
			return rest(s)
		}
		return c.destructure(s, s.use(part), member.Val, rest)
	})
}

var arrayOrNull = apply(builtin.Func{Original: data.NewOriginal(". as [$a] | $a"), Of0: func(_ *data.Run, in data.Value) data.Value {
	if in.IsNull() || in.Kind() == value.KindArray {
		return in
	}
	return data.Refused
}}, nil)
