package data

import (
	"errors"
	"unsafe"

	"github.com/galestream/gale/topology/value"
)

// location is a value together with the way to it. This is how path(f) and assignments learn
// what f selects: they give f a located input, [Index] and [Iterate] then give located results, and
// pipes, conditions and calls pass those on like any others. A step that computes something takes
// the [Value.Bare] input, so its result has no path.
type location struct {
	value, key Value
	parent     *location
	steps      int
}

// Locate returns v as the start of paths.
func Locate(r *Run, v Value) Value { return r.locate(location{value: v}) }

func (r *Run) locate(l location) Value {
	r.used = true
	kept := &r.locations.take(1)[0]
	*kept = l
	return Value{p: unsafe.Pointer(kept), tag: uint64(formLocated)}
}

// Bare returns v without its path, if it has one.
func (v Value) Bare() Value {
	if v.form() == formLocated {
		return (*location)(v.p).value
	}
	return v
}

// IsLocated reports whether v has a path.
func (v Value) IsLocated() bool { return v.form() == formLocated }

// step returns a part of v, which is located if v is.
func (v Value) step(r *Run, key, part Value) Value {
	if v.form() != formLocated || part.Absent() {
		return part
	}
	parent := (*location)(v.p)
	return r.locate(location{part, key, parent, parent.steps + 1})
}

// PathOf returns the path of a located value as an array, and fails for any other.
func PathOf(r *Run, v Value) Value {
	if v.form() != formLocated {
		what := v.Kind().String()
		if v.Kind() != value.KindNull {
			what += " (" + Preview(r, v) + ")"
		}
		return r.Fail(errors.New("invalid path against: " + what))
	}
	l := (*location)(v.p)
	path := r.NewValues(l.steps)
	for ; l.parent != nil; l = l.parent {
		path[l.steps-1] = l.key
	}
	return Array(path)
}

var getting = NewOriginal("getpath($a)")

// GetPath is getpath(path).
func GetPath(r *Run, v, path Value) Value {
	part := v
	for _, key := range path.Elements(r) {
		if part = Index(r, part, key); part.Absent() {
			break
		}
	}
	if part.Absent() || path.Kind() != value.KindArray {
		return r.Refuse(getting, v.Bare(), path)
	}
	return part
}
