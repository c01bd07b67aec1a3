package js

import (
	"maps"
	"reflect"
	"strings"
	"unsafe"
	"weak"

	"github.com/dop251/goja"
)

// spellings remembers the JSON of the values that JavaScript cannot hold exactly,
// such as 1.10. A goja.Value is an interface, so it points at a box. Moving the
// value keeps the box, and computing makes a new one. So a value that comes out
// in the box it was given is untouched, wherever it has been, and no other value
// is mistaken for it.
//
// An entry lasts as long as its box, which a script may keep between runs.
type spellings struct {
	byBox   map[uintptr]spelling
	sweepAt int
	// recent has some short texts with their values. A box stands for a text, so it serves wherever
	// that comes again, and a new one is costly.
	recent map[string]goja.Value
}

const maxRecent = 256

type spelling struct {
	box  weak.Pointer[byte]
	text string
}

func boxOf(v goja.Value) *byte { return (*[2]*byte)(unsafe.Pointer(&v))[1] }

// remember returns v in a box that stands for text.
func (s *spellings) remember(v goja.Value, text string) goja.Value {
	if known, ok := s.recent[text]; ok {
		return known
	}
	// Go shares the boxes of small numbers, but copies what it takes from a variable.
	variable := reflect.New(reflect.TypeOf(v)).Elem()
	variable.Set(reflect.ValueOf(v))
	v = variable.Interface().(goja.Value)

	if s.byBox == nil {
		s.byBox, s.recent = map[uintptr]spelling{}, map[string]goja.Value{}
	}
	if len(s.byBox) >= s.sweepAt {
		maps.DeleteFunc(s.byBox, func(_ uintptr, old spelling) bool { return old.box.Value() == nil })
		s.sweepAt = 2*len(s.byBox) + 1024
	}
	// Go packs smaller objects together, and the text would then keep its box alive.
	const unpacked = 16
	var own strings.Builder
	own.Grow(max(len(text), unpacked))
	own.WriteString(text)
	box := boxOf(v)
	s.byBox[uintptr(unsafe.Pointer(box))] = spelling{weak.Make(box), own.String()}
	if len(s.recent) == maxRecent {
		clear(s.recent)
	}
	if len(text) <= unpacked {
		s.recent[own.String()] = v
	}
	return v
}

func (s *spellings) of(v goja.Value) (text string, ok bool) {
	box := boxOf(v)
	known, ok := s.byBox[uintptr(unsafe.Pointer(box))]
	return known.text, ok && known.box.Value() == box
}

// exactNumber gives a script the digits that a number arrived with, or false.
func (r *Runtime) exactNumber(call goja.FunctionCall) goja.Value {
	if text, ok := r.spellings.of(call.Argument(0)); ok {
		return r.VM.ToValue(text)
	}
	return r.VM.ToValue(false)
}
