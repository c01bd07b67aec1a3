package data

import (
	"fmt"
	"slices"

	"github.com/galestream/gale/internal/lang/limits"
	"github.com/galestream/gale/topology/value"
)

// Edit changes a value at any number of paths. It copies an array or an object when it first changes
// it, marks the copy as its own, and makes further changes to that in place.
type Edit struct {
	// Value is the result so far.
	Value Value
	r     *Run
	owner uint32
}

var (
	setting, deleting = NewOriginal("setpath($a; $b)"), NewOriginal("delpaths($a)")

	errIndex    = fmt.Errorf("setting that index would make more than %d elements", limits.Length)
	errLongPath = fmt.Errorf("a path has more than %d steps", limits.Depth)
)

// NewEdit starts to change v.
func NewEdit(r *Run, v Value) Edit {
	e := Edit{Value: v, r: r}
	e.disown()
	return e
}

// disown makes all that the edit has copied so far immutable.
func (e *Edit) disown() {
	e.r.edits++
	e.owner, e.r.used = e.r.edits, true
}

func (v Value) owner() uint32 {
	if v.form() == formArray || v.form() == formObject {
		return v.extra()
	}
	return 0
}

func (v Value) ownedBy(owner uint32) Value {
	v.tag |= uint64(owner) << 32
	return v
}

// Get is getpath(path). Later changes leave its result alone.
func (e *Edit) Get(path Value) Value {
	v := GetPath(e.r, e.Value, path)
	if v.owner() == e.owner {
		e.disown()
	}
	return v
}

// Set is setpath(path; to). It reports false if it has failed.
func (e *Edit) Set(path, to Value) bool {
	keys, changed := path.Elements(e.r), Refused
	if err := checkSettable(e.r, keys); err != nil {
		e.r.Fail(err)
		return false
	}
	if path.Kind() == value.KindArray {
		changed = e.set(e.Value, keys, to)
	}
	if changed.IsRefused() {
		e.r.Refuse(setting, e.Value, path, to)
		return false
	}
	e.Value = changed
	return true
}

// checkSettable adds up the indexes of a path, since each may be that of a new array.
func checkSettable(r *Run, path []Value) error {
	if len(path) > limits.Depth {
		return errLongPath
	}
	room := limits.Length
	for _, key := range path {
		if at, isIndex := key.Whole(r); isIndex && at >= room {
			return errIndex
		} else if isIndex {
			room -= max(at, 0)
		}
	}
	return nil
}

// Delete is delpaths(paths). So that no index moves meanwhile, it first sets each path to
// [None], and then sweeps those away.
func Delete(r *Run, v, paths Value) Value {
	all := paths.Elements(r)
	if len(all) > 1 { // an array or an object goes before what is in it
		all = r.NewArray(all...).elements()
		slices.SortFunc(all, func(a, b Value) int { return Compare(r, a, b) })
	}
	e, wrong := NewEdit(r, v), paths.Kind() != value.KindArray
	for i := 0; i < len(all) && !wrong; i++ {
		e.Value = e.set(e.Value, all[i].Elements(r), None)
		wrong = e.Value.IsRefused() || all[i].Kind() != value.KindArray
	}
	if wrong {
		return r.Refuse(deleting, v, paths)
	}
	return e.sweep(e.Value)
}

func (e *Edit) sweep(v Value) Value {
	switch {
	case v.IsNone():
		return Null
	case v.owner() != e.owner:
		return v
	case v.form() == formArray:
		kept := slices.DeleteFunc(v.elements(), Value.IsNone)
		for i := range kept {
			kept[i] = e.sweep(kept[i])
		}
		return Array(kept)
	}
	kept := slices.DeleteFunc(v.members(), func(m Member) bool { return m.Value.IsNone() })
	for i := range kept {
		kept[i].Value = e.sweep(kept[i].Value)
	}
	return Object(kept)
}

// set returns v with the change made, or [Refused].
func (e *Edit) set(v Value, path []Value, to Value) Value {
	if len(path) == 0 {
		return to
	}
	e.r.Descend(2)
	defer e.r.Ascend(2)
	switch key, kind := path[0].Kind(), v.Kind(); {
	case key != value.KindString && key != value.KindNumber && key != value.KindObject:
	case v.IsNone():
		return v
	case key == value.KindString:
		if kind == value.KindObject || kind == value.KindNull {
			return e.setMember(v, path, to)
		}
	case kind != value.KindArray && kind != value.KindNull:
	case key == value.KindNumber:
		return e.setElement(v, path, to)
	default:
		return e.setSlice(v, path, to)
	}
	return Refused
}

func (e *Edit) setMember(object Value, path []Value, to Value) Value {
	name, _ := path[0].Text(e.r)
	members := object.Members(e.r)
	at, found := search(members, name)
	member, after := Null, at
	if found {
		member, after = members[at].Value, at+1
	} else if to.IsNone() {
		return object
	}
	if member = e.set(member, path[1:], to); member.IsRefused() {
		return Refused
	}
	if !found || object.owner() != e.owner {
		own := e.r.NewMembers(at + 1 + len(members) - after)
		copy(own, members[:at])
		copy(own[at+1:], members[after:])
		members = own
	}
	members[at] = Member{name, member}
	return Object(members).ownedBy(e.owner)
}

func (e *Edit) setElement(array Value, path []Value, to Value) Value {
	at, _ := path[0].Whole(e.r)
	elements, element := array.Elements(e.r), Null
	if at < 0 {
		at += len(elements)
	}
	switch {
	case at >= 0 && at < len(elements):
		element = elements[at]
	case to.IsNone():
		return array
	case at < 0:
		return Refused
	}
	if element = e.set(element, path[1:], to); element.IsRefused() {
		return Refused
	}
	if at >= len(elements) || array.owner() != e.owner {
		own := e.r.NewValues(max(at+1, len(elements)))
		copy(own, elements)
		elements = own
	}
	elements[at] = element
	return Array(elements).ownedBy(e.owner)
}

func (e *Edit) setSlice(array Value, path []Value, to Value) Value {
	elements := array.Elements(e.r)
	start, end, ok := bounds(e.r, path[0], len(elements))
	if !ok {
		return Refused
	} else if start == end && to.IsNone() {
		return array
	}
	middle := e.set(Array(elements[start:end]), path[1:], to)
	if middle.IsNone() {
		middle = Array(slices.Repeat([]Value{None}, end-start))
	} else if middle.Kind() != value.KindArray {
		return Refused
	}
	return Concat(e.r, elements[:start], middle.Elements(e.r), elements[end:]).ownedBy(e.owner)
}

// Concat returns a new array of the elements of several.
func Concat(r *Run, parts ...[]Value) Value {
	size := 0
	for _, part := range parts {
		size += len(part)
	}
	all := r.NewValues(size)[:0]
	for _, part := range parts {
		all = append(all, part...)
	}
	return Array(all)
}
