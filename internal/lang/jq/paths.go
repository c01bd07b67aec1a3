package jq

import (
	"slices"

	"github.com/galestream/gale/internal/lang/jq/data"
	"github.com/galestream/gale/topology/value"
)

// index is base[key], where both see the same input.
func index(base, key *node) *node {
	if key.constant == nil {
		operands := lastFirst(base, key)
		operands[1].located = true
		return combine(operands, func(r *data.Run, _ data.Value, sides []data.Value) data.Value {
			return data.Index(r, sides[0], sides[1])
		})
	}
	const longest = 64 // of a chain that is worth knowing
	fixed, isChain := *key.constant, base == identity || base.path != nil && len(base.path) < longest
	var n *node
	switch name, isText := key.fixedText(); {
	case !isText || !data.IsName(name):
		n = pipe(base, single(traitsOf().reading(), func(m *machine, _ *frame, in data.Value) data.Value { return data.Index(&m.Run, in, fixed) }))
	case isChain && base.names != nil:
		n = fields(append(slices.Clip(base.names), name))
	default:
		n = pipe(base, fields([]string{name}))
	}
	if isChain {
		n.path = append(slices.Clip(base.path), fixed)
	}
	return n
}

func fields(names []string) *node {
	n := single(traitsOf().reading(), func(m *machine, _ *frame, in data.Value) data.Value { return data.Fields(&m.Run, in, names) })
	n.names = names
	return n
}

func sliceKey(start, end *node) *node {
	return combine(inOrder(start, end), func(r *data.Run, _ data.Value, bounds []data.Value) data.Value {
		return data.SliceKey(r, bounds[0], bounds[1])
	})
}

// iterate is .[].
var iterate = several(traitsOf().reading(), func(m *machine, _ *frame, in data.Value, yield func(data.Value) bool) bool {
	return data.Iterate(&m.Run, in, yield)
})

// descend is ..
var descend = several(traitsOf().reading(), func(m *machine, _ *frame, in data.Value, yield func(data.Value) bool) bool {
	const frames = 4
	var visit func(data.Value) bool
	visit = func(v data.Value) bool {
		if ok := yield(v); !ok || v.Bare().Kind() < value.KindArray {
			return ok
		}
		m.Descend(frames)
		ok := data.Iterate(&m.Run, v, visit)
		m.Ascend(frames)
		return ok
	}
	return visit(in)
})

func getPath(path *node) *node {
	n := combine(inOrder(path), func(r *data.Run, in data.Value, args []data.Value) data.Value { return data.GetPath(r, in, args[0]) })
	n.readsInput = true
	return n
}

var (
	locate = single(traitsOf().reading(), func(m *machine, _ *frame, in data.Value) data.Value { return data.Locate(&m.Run, in.Bare()) })
	pathOf = single(traitsOf().reading(), func(m *machine, _ *frame, in data.Value) data.Value { return data.PathOf(&m.Run, in) })
)

// paths is path(selection).
func paths(selection *node) *node { return pipe(locate, pipe(selection, pathOf)) }

// assign is =.
func assign(selection, to *node) *node {
	all := collect(paths(selection))
	if selection.path != nil {
		all = constant(data.Array([]data.Value{data.Array(selection.path)}))
	}
	n := combine(inOrder(to, all), func(r *data.Run, in data.Value, args []data.Value) data.Value {
		edit := data.NewEdit(r, in.Bare())
		for _, path := range args[1].Elements(r) {
			if !edit.Set(path, args[0]) {
				return data.Failed
			}
		}
		return edit.Value
	})
	n.readsInput = true
	return n
}

// modify is |=. It takes the first result of the update, and deletes what has none.
func modify(selection, update *node) *node {
	all, first := collect(paths(selection)), firstOf(update)
	if selection == iterate {
		return mapValues(first)
	}
	return single(traitsOf(all, first), func(m *machine, env *frame, in data.Value) data.Value {
		selected := all.one(m, env, in)
		if selected.Absent() {
			return selected
		}
		edit := data.NewEdit(&m.Run, in.Bare())
		var unwanted []data.Value
		for _, path := range selected.Elements(&m.Run) {
			v := edit.Get(path)
			if !v.Absent() {
				v = first.one(m, env, v)
			}
			if v.IsNone() {
				unwanted = append(unwanted, path)
			} else if v.Absent() || !edit.Set(path, v) {
				return data.Failed
			}
		}
		if unwanted == nil {
			return edit.Value
		}
		return data.Delete(&m.Run, edit.Value, data.Array(unwanted))
	})
}

// mapValues is .[] |= update, which needs no paths, for an update of at most one result.
func mapValues(update *node) *node {
	elements := collect(pipe(iterate, update))
	return single(traitsOf(elements), func(m *machine, env *frame, in data.Value) data.Value {
		if in = in.Bare(); in.Kind() != value.KindObject {
			return elements.one(m, env, in)
		}
		members := in.Members(&m.Run)
		changed := m.NewMembers(len(members))[:0]
		for _, member := range members {
			if member.Value = update.one(m, env, member.Value); !member.Value.Absent() {
				changed = append(changed, member)
			} else if !member.Value.IsNone() {
				return data.Failed
			}
		}
		return data.Object(changed)
	})
}
