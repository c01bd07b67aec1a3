// Package data holds the values that a compiled jq query computes with, and the [Run] whose
// memory and time they use.
//
// What a query reads stays the JSON text that it arrived in, until a step looks into it. What
// a query builds refers to its parts without copying them, and becomes text only as a result.
package data

import (
	"math"
	"math/big"
	"strings"
	"unsafe"

	"github.com/galestream/gale/topology/value"
)

// Value is a JSON value, or one of the outcomes [None], [Failed] and [Refused]. It is immutable, is
// passed in three registers, and is valid until its run ends. The zero Value is null. Comparing
// with == tells whether two values are one and the same; [Compare] compares their meaning.
type Value struct {
	// p and n are the start and length of a string or a slice, or else a pointer or a number.
	p unsafe.Pointer
	n int64
	// tag has the form in its low byte, and then the flag plainNames. Its high half is the [value.Part.Place] of a raw object, or
	// the owner of a container that an [Edit] has made.
	tag uint64
}

// form is how a value is held. The raw forms are JSON text that outlives the run.
type form uint8

const (
	formNull form = iota
	formFalse
	formTrue
	formInt
	formFloat
	formBig
	formRawNumber
	formString
	formRawString
	formArray
	formRawArray
	formObject
	formRawObject
	formLocated
	formNone
	formFailed
	formRefused
)

// plainNames marks an object whose names need no escapes.
const plainNames = 1 << 8

var (
	// Null is the JSON null.
	Null Value
	// None is the outcome of a step that has no result.
	None = Value{tag: uint64(formNone)}
	// Failed is the outcome of a step whose error is in its [Run].
	Failed = Value{tag: uint64(formFailed)}
	// Refused is what a built-in function gives for operands on which gojq's fails too. Its
	// caller turns that into a failure with [Run.Refuse].
	Refused = Value{tag: uint64(formRefused)}
)

// Member is a name and a value of an object.
type Member struct {
	Name  string
	Value Value
}

// Bool returns b as a value.
func Bool(b bool) Value {
	if b {
		return Value{tag: uint64(formTrue)}
	}
	return Value{tag: uint64(formFalse)}
}

// Int returns n as a value.
func Int[N int | int64](n N) Value { return Value{n: int64(n), tag: uint64(formInt)} }

// Float returns f as a value.
func Float(f float64) Value { return Value{n: int64(math.Float64bits(f)), tag: uint64(formFloat)} }

// Big returns n as a value. The caller must not change n afterwards.
func Big(n *big.Int) Value { return Value{p: unsafe.Pointer(n), tag: uint64(formBig)} }

// String returns a string with that content.
func String(s string) Value { return ofText(s, uint64(formString)) }

// Array returns an array that keeps the slice.
func Array(elements []Value) Value {
	return Value{unsafe.Pointer(unsafe.SliceData(elements)), int64(len(elements)), uint64(formArray)}
}

// Object returns an object that keeps the slice, which must be as [SortMembers] leaves it.
func Object(members []Member) Value {
	return Value{unsafe.Pointer(unsafe.SliceData(members)), int64(len(members)), uint64(formObject)}
}

// PlainObject is [Object] for members of whose names [IsPlain] is true.
func PlainObject(members []Member) Value {
	v := Object(members)
	v.tag |= plainNames
	return v
}

// Raw returns the value of JSON text, without reading it. A part that is missing is null.
func Raw(p value.Part) Value {
	if p.Text == "" {
		return Null
	}
	f := rawForms[p.Text[0]]
	if f <= formTrue {
		return Value{tag: uint64(f)}
	}
	return ofText(p.Text, uint64(f)|uint64(p.Place)<<32)
}

// rawForms has the form of JSON text by its first byte.
var rawForms = func() (forms [256]form) {
	for _, c := range "-0123456789" {
		forms[c] = formRawNumber
	}
	forms['f'], forms['t'], forms['"'], forms['['], forms['{'] = formFalse, formTrue, formRawString, formRawArray, formRawObject
	return forms
}()

func ofText(s string, tag uint64) Value {
	return Value{unsafe.Pointer(unsafe.StringData(s)), int64(len(s)), tag}
}

func ofBytes(b []byte) Value { return String(unsafe.String(unsafe.SliceData(b), len(b))) }

func (v Value) form() form        { return form(v.tag) }
func (v Value) extra() uint32     { return uint32(v.tag >> 32) }
func (v Value) text() string      { return unsafe.String((*byte)(v.p), v.n) }
func (v Value) part() value.Part  { return value.Part{Text: v.text(), Place: v.extra()} }
func (v Value) float() float64    { return math.Float64frombits(uint64(v.n)) }
func (v Value) elements() []Value { return unsafe.Slice((*Value)(v.p), v.n) }
func (v Value) members() []Member { return unsafe.Slice((*Member)(v.p), v.n) }

var kinds = [256]value.Kind{
	formFalse: value.KindBool, formTrue: value.KindBool,
	formInt: value.KindNumber, formFloat: value.KindNumber, formBig: value.KindNumber, formRawNumber: value.KindNumber,
	formString: value.KindString, formRawString: value.KindString,
	formArray: value.KindArray, formRawArray: value.KindArray,
	formObject: value.KindObject, formRawObject: value.KindObject,
}

// Kind returns the value's JSON type.
func (v Value) Kind() value.Kind { return kinds[v.form()] }

// IsNull reports whether v is null.
func (v Value) IsNull() bool { return v.form() == formNull }

// Truthy reports whether v is neither null nor false.
func (v Value) Truthy() bool { return v.form() > formFalse }

// Absent reports whether v is an outcome and not a value.
func (v Value) Absent() bool { return v.form() >= formNone }

// IsNone reports whether v is [None].
func (v Value) IsNone() bool { return v.form() == formNone }

// IsRefused reports whether v is [Refused].
func (v Value) IsRefused() bool { return v.form() == formRefused }

// Text returns the content of a string, and false for any other kind.
func (v Value) Text(r *Run) (string, bool) {
	if v.Kind() != value.KindString {
		return "", false
	}
	s := v.text()
	r.SpendBytes(len(s))
	switch {
	case v.form() == formString:
	case strings.IndexByte(s, '\\') < 0:
		s = s[1 : len(s)-1]
	default:
		s, _ = value.Trusted(s).Text()
	}
	return s, true
}

// Built is [Value.Text] for a string that is not raw, such as one in the query.
func (v Value) Built() (string, bool) {
	if v.form() != formString {
		return "", false
	}
	return v.text(), true
}

// Start is [Value.Text] for a caller that needs only the first n bytes. It may return more.
func (v Value) Start(r *Run, n int) (string, bool) {
	if v.form() == formRawString {
		if start := v.text()[1:min(int(v.n)-1, 1+n)]; strings.IndexByte(start, '\\') < 0 {
			return start, true
		}
	}
	return v.Text(r)
}
