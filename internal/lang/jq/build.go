package jq

import (
	"slices"
	"strings"

	"github.com/itchyny/gojq"

	"github.com/galestream/gale/internal/lang/jq/builtin"
	"github.com/galestream/gale/internal/lang/jq/data"
)

// collect is [...].
func collect(elements *node) *node {
	return single(traitsOf(elements), func(m *machine, env *frame, in data.Value) data.Value {
		mark := m.Mark()
		if !elements.each(m, env, in.Bare(), m.push) {
			m.Drop(mark)
			return data.Failed
		}
		return data.Array(m.Collect(mark))
	})
}

// text compiles a string, which may have \(...) in it and a format such as @uri before it.
func (c *compiler) text(s scope, str *gojq.String, format string) *node {
	if str.Queries == nil {
		return constant(data.String(str.Str))
	}
	parts := make([]*node, len(str.Queries))
	for i, q := range str.Queries {
		switch parts[i] = c.query(s, q); {
		case q.Term.Str != nil: // the literal text
		case format != "":
			parts[i] = pipe(parts[i], c.format(s, format))
		case s.find("tostring", 0) != nil:
			parts[i] = pipe(parts[i], c.call(s, "tostring", nil))
		}
	}
	return c.fold(combine(lastFirst(parts...), builtin.Interpolate))
}

func (c *compiler) format(s scope, name string) *node {
	switch name {
	case "@text":
		return c.call(s, "tostring", nil)
	case "@json":
		return c.call(s, "tojson", nil)
	}
	return c.call(scope{depth: s.depth}, "format", []*node{constant(data.String(name[1:]))})
}

func (c *compiler) object(s scope, object *gojq.Object) *node {
	var parts []*node // a name and a value in turn, where nil is the input's member of that name
	for _, kv := range object.KeyVals {
		var name, member *node
		switch {
		case kv.KeyQuery != nil:
			name = c.query(s, kv.KeyQuery)
		case kv.KeyString != nil:
			name = c.text(s, kv.KeyString, "")
		case kv.Key[0] != '$':
			name = constant(data.String(kv.Key))
		case kv.Val == nil:
			name, member = constant(data.String(kv.Key[1:])), c.call(s, kv.Key, nil)
		default:
			name = c.call(s, kv.Key, nil)
		}
		if member = c.queryOr(s, kv.Val, member); member == nil && name.constant != nil {
			member = index(identity, name)
		}
		parts = append(parts, name, member)
	}
	if fixed := fixedObject(parts); fixed != nil {
		return fixed
	}
	return anyObject(parts)
}

// fixedObject builds an object of one result whose names are written out and differ, so that each
// member's place is known. It returns nil for any other.
func fixedObject(parts []*node) *node {
	type member struct {
		name  string
		one   oneFunc
		place int
	}
	var members []member
	var names []string
	for pair := range slices.Chunk(parts, 2) {
		name, isFixed := pair[0].fixedText()
		if !isFixed || pair[1].one == nil {
			return nil
		}
		members, names = append(members, member{name: name, one: pair[1].one}), append(names, name)
	}
	if slices.SortFunc(names, strings.Compare); len(slices.Compact(names)) < len(members) {
		return nil
	}
	for i := range members {
		members[i].place, _ = slices.BinarySearch(names, members[i].name)
	}
	object, lookups := data.Object, 0
	if !slices.ContainsFunc(names, func(name string) bool { return !data.IsPlain(name) }) {
		object = data.PlainObject
	}
	for _, part := range parts {
		if part.readsInput {
			lookups++
		}
	}
	return single(traitsOf(parts...), func(m *machine, env *frame, in data.Value) data.Value {
		if in = in.Bare(); lookups > 2 {
			in.ExpectLookups(&m.Run)
		}
		built := m.NewMembers(len(members))
		for i := range members {
			member := &members[i]
			v := member.one(m, env, in)
			if v.Absent() {
				return v
			}
			built[member.place] = data.Member{Name: member.name, Value: v}
		}
		return object(built)
	})
}

// fixedText returns the content of a node that is a constant string.
func (n *node) fixedText() (string, bool) {
	if n.constant == nil {
		return "", false
	}
	return n.constant.Built()
}

var naming = data.NewOriginal("{($a): null}")

func anyObject(parts []*node) *node {
	given := slices.Clone(parts)
	for i := range given {
		if given[i] == nil {
			given[i] = identity
		}
	}
	return combine(inOrder(given...), func(r *data.Run, _ data.Value, values []data.Value) data.Value {
		members := r.NewMembers(len(values) / 2)
		for i := len(members) - 1; i >= 0; i-- {
			key, member := values[2*i], values[2*i+1]
			name, isText := key.Text(r)
			if !isText {
				return r.Refuse(naming, data.Null, key)
			}
			if parts[2*i+1] == nil {
				if member = data.Field(r, member, name); member.Absent() {
					return member
				}
			}
			members[i] = data.Member{Name: name, Value: member}
		}
		return data.Object(data.SortMembers(members))
	})
}
