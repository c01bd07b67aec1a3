package js

import (
	"strings"
	"unicode/utf8"

	"github.com/dop251/goja"

	"github.com/galestream/gale/internal/lang/limits"
	"github.com/galestream/gale/topology/value"
)

// stringifyData is JSON.stringify for the usual case: rows, literals, arrays and what JSON can hold.
// It runs no code of the script's, and returns undefined for anything else, which the prelude then
// leaves to goja.
func (r *Runtime) stringifyData(call goja.FunctionCall) goja.Value {
	e := r.takeEncoder()
	defer r.giveBackEncoder(e)
	if !(stringifier{e}).value(call.Argument(0), 0) {
		return goja.Undefined()
	}
	return r.VM.ToValue(string(e.text))
}

// stringifier has methods that report false if they cannot write their value.
type stringifier struct{ *encoder }

// A cycle, too, ends at this depth.
const maxDataDepth = 32

func (s stringifier) value(v goja.Value, depth int) bool {
	s.r.watch.poll()
	switch v := v.(type) {
	case *goja.Object:
		if row := asObject(v); row != nil {
			return depth < maxDataDepth && !row.hasToJSON(v) && s.object(row, depth+1)
		}
		return depth < maxDataDepth && v.ClassName() == "Array" && v.Get("toJSON") == nil && s.array(v, depth+1)
	case goja.String: // in which U+FFFD may be half a surrogate pair, which goja escapes
		if v.Length() > limits.ResultBytes || strings.ContainsRune(v.String(), utf8.RuneError) {
			return false
		}
	}
	if goja.IsBigInt(v) { // which scripts often give a toJSON
		return false
	}
	return (depth > 0 || !goja.IsUndefined(v)) && s.encoder.value(v) == nil
}

func (s stringifier) array(array *goja.Object, depth int) bool {
	s.text = append(s.text, '[')
	for i := range array.Get("length").ToInteger() {
		if i > 0 {
			s.text = append(s.text, ',')
		}
		if !s.value(array.GetIdx(i), depth) {
			return false
		}
	}
	return s.write("]") == nil
}

func (s stringifier) object(o *object, depth int) bool {
	list := o.list()
	defer s.r.lists.giveBack(list)
	if hasIndexes(list) {
		return false
	}
	s.text = append(s.text, '{')
	for i := range list {
		m := &list[i]
		if m.live != nil && goja.IsUndefined(m.live) {
			continue
		}
		s.name(m.name)
		if m.live == nil && !keepsItsText(m.text) {
			m.live = o.Get(m.name)
		}
		if m.live == nil && s.write(m.text) != nil || m.live != nil && !s.value(m.live, depth) {
			return false
		}
	}
	return s.write("}") == nil
}

// keepsItsText reports whether a value is sure to be written as a row has it.
func keepsItsText(text string) bool {
	switch value.Trusted(text).Kind() {
	case value.KindObject, value.KindArray:
		return false
	case value.KindNumber:
		return len(text) < len("9007199254740992")
	}
	return strings.IndexByte(text, '\\') < 0
}
