package js

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dop251/goja"

	"github.com/galestream/gale/internal/lang/limits"
	"github.com/galestream/gale/topology/value"
)

const (
	maxShown   = 16 << 10
	maxScratch = 64 << 10

	halfPairInName = "an object with half a surrogate pair in a name"
)

// Encode takes a value from a script, much as JSON.stringify does. But what the
// script has not touched keeps its text, and what JSON cannot hold is an error
// that says where it is.
func (r *Runtime) Encode(v goja.Value) (value.Value, error) {
	r.watch.poll()
	if o := asObject(v); o != nil && o.untouched() {
		text := o.source.text.Value()
		return text, limits.CheckResult(text)
	}
	e := r.takeEncoder()
	defer r.giveBackEncoder(e)
	if err := e.value(v); err != nil {
		return value.Null, err
	}
	encoded := value.Trusted(string(e.text))
	return encoded, limits.CheckResult(encoded)
}

// takeEncoder returns an encoder that nothing else uses, since a getter may encode in turn.
func (r *Runtime) takeEncoder() *encoder {
	e := r.encoder
	if r.encoder = nil; e == nil {
		e = &encoder{r: r, limit: limits.ResultBytes}
	}
	return e
}

func (r *Runtime) giveBackEncoder(e *encoder) {
	if cap(e.text) <= maxScratch && len(e.open) == 0 { // which a throw leaves open
		e.text, r.encoder = e.text[:0], e
	}
}

// Show returns any value as text for people, cut short if it is long.
func (r *Runtime) Show(v goja.Value) string {
	if text, ok := v.(goja.String); ok && text.Length() > limits.TextBytes {
		return fmt.Sprintf("<a string of length %d>", text.Length()) // whose parts may be shared
	} else if ok {
		return shorten(text.String(), maxShown)
	}
	if o, ok := v.(*goja.Object); ok && o.ClassName() == "Error" {
		return shorten(o.String(), maxShown)
	}
	e := encoder{r: r, limit: maxShown, showing: true}
	if thrown := r.VM.Try(func() { _ = e.value(v) }); thrown != nil { // a limit leaves the text so far
		e.text = append(e.text, "<it throws when read>"...)
	}
	return shorten(string(e.text), maxShown)
}

// unfit is the error of a value that JSON cannot hold.
type unfit struct {
	what string
	path []string // innermost first
}

func (u *unfit) Error() string {
	where := "it"
	if len(u.path) > 0 {
		path := slices.Clone(u.path)
		slices.Reverse(path)
		where = shorten(strings.Join(path, ""), 200)
	}
	return fmt.Sprintf("%s is %s, which JSON cannot hold", where, u.what)
}

func within(step string, err error) error {
	if u, ok := errors.AsType[*unfit](err); ok {
		u.path = append(u.path, step)
	}
	return err
}

type encoder struct {
	r     *Runtime
	text  []byte
	limit int
	// showing writes what is unfit in words, instead of failing.
	showing bool
	open    []*goja.Object
}

func (e *encoder) write(text string) error {
	if e.text = append(e.text, text[:min(len(text), e.limit+1)]...); len(e.text) > e.limit {
		return limits.ErrTooLarge
	}
	return nil
}

func (e *encoder) refuse(what string) error {
	if e.showing {
		return e.write("<" + what + ">")
	}
	return &unfit{what: what}
}

func (e *encoder) value(v goja.Value) error {
	e.r.watch.poll()
	switch v := v.(type) {
	case nil: // a hole in an array
		return e.write("null")
	case *goja.Object:
		return e.nested(v)
	case *goja.Symbol:
		return e.refuse("a symbol")
	}
	if text, ok := e.r.spellings.of(v); ok {
		return e.write(text)
	}
	switch text, isText := v.(goja.String); {
	case isText && text.Length() > limits.ResultBytes: // its parts may be shared, and not yet take that room
		return limits.ErrTooLarge
	case isText:
		e.text = value.AppendString(e.text, text.String())
		return e.write("")
	case goja.IsUndefined(v) && !e.showing:
		return e.write("null")
	case (goja.IsNaN(v) || goja.IsInfinity(v)) && !e.showing:
		return e.refuse(v.String())
	case goja.IsNumber(v):
		e.text = appendNumber(e.text, v)
		return e.write("")
	}
	return e.write(v.String())
}

// appendNumber appends a number as JavaScript writes it.
func appendNumber(text []byte, number goja.Value) []byte {
	switch f := number.ToFloat(); {
	case math.Abs(f) <= maxSafeInteger && f == math.Trunc(f):
		return strconv.AppendInt(text, int64(f), 10)
	case math.Abs(f) <= maxSafeInteger && math.Abs(f) >= 1e-6:
		return strconv.AppendFloat(text, f, 'f', -1, 64)
	}
	return append(text, number.String()...)
}

func (e *encoder) nested(o *goja.Object) error {
	switch {
	case slices.Contains(e.open, o):
		return e.refuse("a value that holds itself")
	case len(e.open) >= limits.Depth:
		return limits.ErrTooDeep
	}
	e.open = append(e.open, o)
	err := e.object(o)
	e.open[len(e.open)-1], e.open = nil, e.open[:len(e.open)-1]
	return err
}

func (e *encoder) object(o *goja.Object) error {
	if row := asObject(o); row != nil && (!row.literal || !row.hasToJSON(o)) {
		return e.row(row, o)
	}
	if _, length, ok := e.r.Elements(o); ok {
		return e.elements(o, length)
	}
	class := o.ClassName()
	if toJSON, ok := goja.AssertFunction(o.Get("toJSON")); ok {
		v := must(toJSON(o))
		if class == "Date" && goja.IsNull(v) {
			return e.refuse("an invalid Date")
		}
		if v != o {
			return e.value(v)
		}
	}
	if _, ok := goja.AssertFunction(o); ok {
		return e.refuse("a function")
	}
	if tag := o.GetSymbol(goja.SymToStringTag); tag != nil && goja.IsString(tag) {
		class = tag.String()
	}
	switch class {
	case "Object":
		return e.members(o, o.Keys())
	case "Error":
		return e.members(o, append([]string{"name", "message"},
			slices.DeleteFunc(o.Keys(), func(name string) bool { return name == "name" || name == "message" })...))
	case "RawJSON":
		return e.write(o.Get("rawJSON").String())
	case "Number", "String", "Boolean", "BigInt":
		if valueOf, ok := goja.AssertFunction(o.Get("valueOf")); ok {
			return e.value(must(valueOf(o)))
		}
	case "Map":
		return e.entries(o)
	case "Set":
		var items []any
		e.r.VM.ForOf(o, func(item goja.Value) bool { items = append(items, item); return true })
		return e.elements(e.r.VM.NewArray(items...), int64(len(items)))
	case "Uint8Array", "ArrayBuffer":
		var data []byte
		if err := e.r.VM.ExportTo(o, &data); err == nil {
			e.text = value.AppendBytes(e.text, data[:min(len(data), e.limit)])
			return e.write("")
		}
	}
	if length := o.Get("length"); length != nil && strings.HasSuffix(class, "Array") {
		return e.elements(o, length.ToInteger())
	}
	return e.refuse("an object of type " + class)
}

func (e *encoder) elements(o *goja.Object, length int64) error {
	if 2*length > int64(e.limit) && !e.showing { // without a walk over millions of holes
		return limits.ErrTooLarge
	}
	e.text = append(e.text, '[')
	for i := range length {
		if i > 0 {
			e.text = append(e.text, ',')
		}
		if err := e.value(o.GetIdx(i)); err != nil {
			return within("["+strconv.FormatInt(i, 10)+"]", err)
		}
	}
	return e.write("]")
}

func (e *encoder) name(name string) {
	if e.text[len(e.text)-1] != '{' {
		e.text = append(e.text, ',')
	}
	e.text = append(value.AppendString(e.text, name), ':')
}

func (e *encoder) member(name string, v goja.Value) error {
	if v == nil || goja.IsUndefined(v) && !e.showing {
		return nil
	}
	e.name(name)
	if err := e.value(v); err != nil {
		return within("."+name, err)
	}
	return nil
}

func (e *encoder) members(o *goja.Object, names []string) error {
	e.r.orders.restore(names)
	e.text = append(e.text, '{')
	for _, name := range names {
		v := o.Get(name)
		if v == nil && strings.ContainsRune(name, '\uFFFD') {
			return e.refuse(halfPairInName)
		}
		if err := e.member(name, v); err != nil {
			return err
		}
	}
	return e.write("}")
}

func (e *encoder) row(o *object, live *goja.Object) (err error) {
	if o.untouched() {
		return e.write(o.source.text.Text)
	}
	list := o.list()
	defer e.r.lists.giveBack(list)
	if o.literal && hasIndexes(list) {
		return e.members(live, o.Keys())
	}
	e.text = append(e.text, '{')
	for i := range list {
		if m := &list[i]; m.live == nil {
			e.name(m.name)
			err = e.write(m.text)
		} else {
			err = e.member(m.name, m.live)
		}
		if err != nil {
			return err
		}
	}
	return e.write("}")
}

// entries writes a Map as an object.
func (e *encoder) entries(o *goja.Object) (err error) {
	e.text = append(e.text, '{')
	seen := map[string]bool{}
	e.r.VM.ForOf(o, func(entry goja.Value) bool {
		pair := entry.ToObject(e.r.VM)
		switch key := pair.GetIdx(0); {
		case !goja.IsString(key) && !goja.IsNumber(key) && !goja.IsBigInt(key):
			err = e.refuse("a Map with a key that is no string or number")
		case seen[key.String()]:
			err = e.refuse("a Map with two keys that are the same as text")
		default:
			seen[key.String()] = true
			err = e.member(key.String(), pair.GetIdx(1))
		}
		return err == nil
	})
	if err != nil {
		return err
	}
	return e.write("}")
}

// Kind names the type of a value, for a message.
func (r *Runtime) Kind(v goja.Value) string {
	_, _, isArray := r.Elements(v)
	_, isFunction := goja.AssertFunction(v)
	_, isObject := v.(*goja.Object)
	switch {
	case v == nil:
		return "undefined"
	case isArray:
		return "an array"
	case isFunction:
		return "a function"
	case isObject:
		return "an object"
	case goja.IsString(v):
		return "a string"
	case goja.IsNumber(v), goja.IsBigInt(v):
		return "a number"
	}
	return r.Show(v)
}
