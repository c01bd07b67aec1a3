package js

import (
	"slices"
	"strings"

	"github.com/dop251/goja"

	"github.com/galestream/gale/internal/lang/jscode"
)

// An object of goja's own is costly to make and to read back, and a spread into one decodes every
// member of a row. So package jscode turns most object literals into calls of the functions here,
// which make an [object] instead.
func (r *Runtime) defineLiterals() {
	r.defineHidden(jscode.MakeObject, r.makeObject)
	r.defineHidden(jscode.MakeRest, r.makeRest)
}

func (r *Runtime) newLiteral() *object { return &object{r: r, changed: true, literal: true} }

// makeObject is [jscode.MakeObject].
func (r *Runtime) makeObject(call goja.FunctionCall) goja.Value {
	live, rest := call.Arguments[0], call.Arguments[1:]
	o := asObject(live)
	if o == nil {
		o = r.newLiteral()
		live = r.VM.NewDynamicObject(o)
	}
	o.changes.members = slices.Grow(o.changes.members, len(rest)/2)
	for ; len(rest) >= 2; rest = rest[2:] {
		o.put(rest[0].String(), "", rest[1])
	}
	if len(rest) > 0 {
		o.spread(rest[0])
	}
	return live
}

// makeRest is [jscode.MakeRest].
func (r *Runtime) makeRest(call goja.FunctionCall) goja.Value {
	o, omitted := r.newLiteral(), make([]string, len(call.Arguments)-1)
	for i, name := range call.Arguments[1:] {
		omitted[i] = name.String()
	}
	o.spread(call.Arguments[0], omitted...)
	return r.VM.NewDynamicObject(o)
}

// spread copies the members of any value, other than the omitted ones, which o must not have.
func (o *object) spread(v goja.Value, omitted ...string) {
	switch from := asObject(v); {
	case goja.IsUndefined(v), goja.IsNull(v):
		return
	case from == nil:
		o.copyForeign(v.ToObject(o.r.VM), omitted)
		return
	case o.source == nil && len(o.changes.members) == 0 && from.source != nil && from.source.fields == nil:
		from.noteOrder(from.changes.members)
		o.source, o.changes.members = from.source, append(o.changes.members, from.changes.members...)
		o.changes.rebuild()
	default:
		o.copyMembers(from)
	}
	for _, name := range omitted {
		o.Delete(name)
	}
}

// copyMembers leaves text as it is, but decodes objects and arrays, which both objects must share.
func (o *object) copyMembers(from *object) {
	list := from.list()
	from.noteOrder(list)
	o.changes.members = slices.Grow(o.changes.members, len(list))
	for i := range list {
		if m := &list[i]; m.live == nil && isContainer(m.text) {
			o.put(m.name, "", from.Get(m.name))
		} else {
			o.put(m.name, m.text, m.live)
		}
	}
	o.r.lists.giveBack(list)
}

func (o *object) copyForeign(from *goja.Object, omitted []string) {
	for _, name := range from.Keys() {
		o.r.watch.poll()
		if slices.Contains(omitted, name) {
			continue
		}
		if v := from.Get(name); v != nil {
			o.put(name, "", v)
		} else if strings.ContainsRune(name, '\uFFFD') {
			o.r.Throw("%s cannot be copied", halfPairInName)
		}
	}
}

// noteOrder tells the runtime's [orders] of the object, if one of these members calls for that.
func (o *object) noteOrder(members []member) {
	if hasIndexes(members) {
		o.Keys()
	}
}
