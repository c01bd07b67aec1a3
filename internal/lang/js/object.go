package js

import (
	"reflect"
	"slices"

	"github.com/dop251/goja"

	"github.com/galestream/gale/topology/value"
)

var (
	objectType  = reflect.TypeFor[*object]()
	promiseType = reflect.TypeFor[*goja.Promise]()
	proxyType   = reflect.TypeFor[goja.Proxy]()
)

// object is a JSON object as a script sees it: a source, whose members are decoded when they are
// first read, and the script's changes on top of that.
type object struct {
	r      *Runtime
	source *source // nil for a literal that did not begin as a copy
	// changes has the members that were set. One with neither text nor value hides that of the source.
	changes table
	changed bool
	// literal says that the script has made the object; see literal.go.
	literal bool
	level   uint8
}

// The levels of Object.preventExtensions, Object.seal and Object.freeze.
const (
	closed = iota + 1
	sealed
	frozen
)

// decodeObject allocates an object together with its source.
func (r *Runtime) decodeObject(text value.Part, fields Fields) *object {
	both := new(struct {
		object object
		source source
	})
	both.object.r, both.object.source = r, &both.source
	both.source.text, both.source.fields = text, fields
	return &both.object
}

// Object is an object whose members Go provides, at no cost for those that are not read.
type Object struct {
	// Value is what a script is given.
	Value  goja.Value
	object *object
}

// NewObject returns an object with these members.
func (r *Runtime) NewObject(fields Fields) Object {
	o := r.decodeObject(value.Part{}, fields)
	return Object{r.VM.NewDynamicObject(o), o}
}

// Renew makes the object ask its fields again, for a caller that knows that no script holds it.
// It reports false if one has changed it.
func (o Object) Renew() bool {
	if o.object.changed {
		return false
	}
	s := o.object.source
	clear(s.read.members)
	s.read, s.complete = table{members: s.read.members[:0]}, false
	return true
}

func asObject(v goja.Value) *object {
	if o, ok := v.(*goja.Object); ok && o.ExportType() == objectType {
		return o.Export().(*object)
	}
	return nil
}

func (o *object) untouched() bool { return !o.changed && o.source.untouched() }

func (m *member) hides() bool { return m.live == nil && m.text == "" }

func (o *object) inSource(name string) bool {
	return o.source != nil && o.source.find(o.r, name) != nil
}

// Get and the four methods after it implement [goja.DynamicObject].
func (o *object) Get(name string) goja.Value {
	if m := o.changes.find(name); m != nil {
		return m.value(o.r)
	}
	if o.source != nil {
		if m := o.source.find(o.r, name); m != nil {
			return m.value(o.r)
		}
	}
	return nil
}

func (o *object) Has(name string) bool {
	if m := o.changes.find(name); m != nil {
		return !m.hides()
	}
	return o.inSource(name)
}

func (o *object) Set(name string, v goja.Value) bool {
	switch {
	case o.level >= frozen, o.level >= closed && !o.Has(name):
		return false
	case v == nil && o.Has(name): // Object.defineProperty without a value
		return true
	case v == nil:
		v = goja.Undefined()
	}
	o.put(name, "", v)
	return true
}

func (o *object) Delete(name string) bool {
	if !o.Has(name) {
		return true
	} else if o.level >= sealed {
		return false
	}
	if m := o.changes.find(name); m != nil {
		o.changes.remove(m)
	}
	if o.inSource(name) {
		o.changes.add(name).moved = true
	}
	o.changed = true
	return true
}

func (o *object) Keys() []string {
	if o.source != nil { // since goja asks for each member next
		o.source.readAll(o.r)
	}
	list := o.list()
	names := namesOf(list)
	o.r.lists.giveBack(list)
	switch {
	case !slices.ContainsFunc(names, isIndex):
	case !o.literal:
		o.r.orders.note(names)
	case o.source != nil:
		o.r.orders.note(namesOf(o.source.read.members))
		fallthrough
	default:
		indexesFirst(names)
	}
	return names
}

func namesOf(members []member) []string {
	names := make([]string, len(members))
	for i := range members {
		names[i] = members[i].name
	}
	return names
}

// put sets a member to a value, or to a text that is no object or array.
func (o *object) put(name, text string, live goja.Value) {
	m := o.changes.find(name)
	if m == nil {
		m = o.changes.add(name)
	} else if m.hides() {
		o.changes.remove(m)
		m = o.changes.add(name)
		m.moved = true
	}
	m.text, m.live, o.changed = text, live, true
}

// list returns the members in the order in which they came, each with a text that says what it
// holds, or else with its value. Give the list back to the runtime's lists.
func (o *object) list() []member {
	list := o.r.lists.take()
	if o.source != nil {
		list = o.source.list(o.r, list)
	}
	if len(o.changes.members) == 0 {
		return list
	}
	moved := false
	for i := range list {
		switch m := o.changes.find(list[i].name); {
		case m == nil:
		case m.moved:
			list[i].removed, moved = true, true
		default:
			list[i], m.placed = m.listed(), true
		}
	}
	if moved {
		list = slices.DeleteFunc(list, func(m member) bool { return m.removed })
	}
	for i := range o.changes.members {
		if m := &o.changes.members[i]; !m.placed && !m.hides() {
			list = append(list, m.listed())
		}
	}
	return list
}

// hasToJSON reports whether the object, which a script holds as live, may have that method. JSON has no functions.
func (o *object) hasToJSON(live *goja.Object) bool {
	prototype := live.Prototype()
	return o.changes.find("toJSON") != nil || prototype != nil && prototype.Get("toJSON") != nil
}

// lock serves Object.freeze and its kin, which goja refuses for a dynamic object.
func lock(call goja.FunctionCall, vm *goja.Runtime) goja.Value {
	o := asObject(call.Argument(0))
	if o == nil {
		return goja.Undefined()
	}
	o.level = max(o.level, uint8(call.Argument(1).ToInteger()))
	return vm.ToValue(o.level)
}
