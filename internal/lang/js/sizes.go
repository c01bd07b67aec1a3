package js

import (
	"fmt"
	"math/big"
	"strings"

	"github.com/dop251/goja"

	"github.com/galestream/gale/internal/lang/jscode"
	"github.com/galestream/gale/internal/lang/limits"
)

// arrayWalkers are the methods of an array that visit each index below its length, which
// one assignment can make billions.
var arrayWalkers = strings.Fields(`copyWithin entries every fill filter find findIndex findLast findLastIndex
	flatMap forEach includes indexOf keys lastIndexOf map reduce reduceRight reverse shift slice some sort splice
	toReversed toSorted toSpliced unshift with`)

// boundBuiltins puts a check before the built-in functions whose work a tuple can make far
// larger than itself, since goja cannot interrupt one. Package jscode inserts those that are no methods.
func (r *Runtime) boundBuiltins() {
	global := func(name string) *goja.Object { return r.VM.Get(name).ToObject(r.VM) }
	prototype := func(name string) *goja.Object { return global(name).Get("prototype").ToObject(r.VM) }
	arrays, texts := prototype("Array"), prototype("String")
	for _, name := range arrayWalkers {
		r.bound(arrays, name, limits.Length, func(c goja.FunctionCall) float64 { return lengthOf(c.This) })
	}
	r.bound(arrays, "concat", limits.Length, concatenated)
	r.bound(arrays, "join", limits.TextBytes, joined)
	for _, owner := range []*goja.Object{global("Array"), global("Uint8Array").Prototype()} {
		r.bound(owner, "from", limits.Length, func(c goja.FunctionCall) float64 { return lengthOf(c.Argument(0)) })
	}
	r.bound(prototype("Function"), "apply", limits.Length, func(c goja.FunctionCall) float64 { return lengthOf(c.Argument(1)) })
	r.bound(texts, "repeat", limits.Length, func(c goja.FunctionCall) float64 { return lengthOf(c.This) * c.Argument(0).ToFloat() })
	for _, name := range []string{"padStart", "padEnd"} {
		r.bound(texts, name, limits.Length, func(c goja.FunctionCall) float64 { return c.Argument(0).ToFloat() })
	}
	for _, name := range []string{"replace", "replaceAll"} {
		plain := native(texts, name)
		r.bound(texts, name, limits.TextBytes, func(c goja.FunctionCall) float64 { return r.replaced(plain, c) })
	}

	own := func(name string, check func(goja.Value)) {
		r.defineCheck(name, func(arguments []goja.Value) {
			for _, v := range arguments {
				check(v)
			}
		})
	}
	own(jscode.CheckSpread, func(v goja.Value) { r.refuseAbove("spreading", lengthOf(v), limits.Length) })
	own(jscode.CheckBuffer, func(v goja.Value) { r.refuseAbove("ArrayBuffer", v.ToFloat(), limits.Length) })
	own(jscode.CheckTyped, func(v goja.Value) {
		length := lengthOf(v)
		if _, isObject := v.(*goja.Object); !isObject {
			length = v.ToFloat()
		}
		r.refuseAbove("a typed array", length, limits.Length)
	})
	own(jscode.CheckText, func(v goja.Value) {
		if text, ok := v.(goja.String); ok {
			r.refuseAbove("adding strings", float64(text.Length()), limits.TextBytes)
		}
	})
	own(jscode.CheckDigits, func(v goja.Value) {
		if textLength(v) > limits.Digits+1 { // with a sign
			r.outOfRange(limits.ErrTooLong.Error())
		}
	})
	own(jscode.CheckExponent, func(v goja.Value) {
		if goja.IsBigInt(v) && v.Export().(*big.Int).Cmp(big.NewInt(limits.Digits)) > 0 {
			r.outOfRange(fmt.Sprintf("the exponent of a BigInt is above %d", limits.Digits))
		}
	})
}

// defineCheck defines a function that package jscode inserts, which gives back its first argument unless check throws.
func (r *Runtime) defineCheck(name string, check func(arguments []goja.Value)) {
	r.defineHidden(name, func(c goja.FunctionCall) goja.Value {
		check(c.Arguments)
		return c.Argument(0)
	})
}

// defineHidden defines a function that only rewritten code calls.
func (r *Runtime) defineHidden(name string, fn func(goja.FunctionCall) goja.Value) {
	_ = r.VM.GlobalObject().DefineDataProperty(name, r.VM.ToValue(fn), goja.FLAG_FALSE, goja.FLAG_FALSE, goja.FLAG_FALSE)
}

func native(owner *goja.Object, name string) func(goja.FunctionCall) goja.Value {
	return owner.Get(name).Export().(func(goja.FunctionCall) goja.Value)
}

// bound replaces a method with one that first asks for the length that a call involves.
func (r *Runtime) bound(owner *goja.Object, name string, most int, length func(goja.FunctionCall) float64) {
	plain := native(owner, name)
	method := r.VM.ToValue(func(c goja.FunctionCall) goja.Value {
		r.watch.poll() // one may call another, as join does for an array within
		r.refuseAbove(name, length(c), most)
		return plain(c)
	}).(*goja.Object)
	_ = method.DefineDataProperty("name", r.VM.ToValue(name), goja.FLAG_FALSE, goja.FLAG_TRUE, goja.FLAG_FALSE)
	_ = owner.Set(name, method) // which keeps it from being enumerable
}

func (r *Runtime) refuseAbove(what string, length float64, most int) {
	if length > float64(most) {
		r.outOfRange(fmt.Sprintf("%s would need a length above %d", what, most))
	}
}

func (r *Runtime) outOfRange(message string) {
	panic(must(r.VM.New(r.VM.Get("RangeError"), r.VM.ToValue(message))))
}

// lengthOf returns the length of a string, or of an object that is like an array, and otherwise 0.
func lengthOf(v goja.Value) float64 {
	switch v := v.(type) {
	case *goja.Object:
		if length := v.Get("length"); length != nil && !goja.IsBigInt(length) {
			return float64(length.ToInteger())
		}
	case goja.String:
		return float64(v.Length())
	}
	return 0
}

// textLength returns the length of a string, or of an object as text, and otherwise 0.
func textLength(v goja.Value) float64 {
	if o, ok := v.(*goja.Object); ok {
		return float64(len(o.String()))
	}
	return lengthOf(v)
}

func concatenated(c goja.FunctionCall) float64 {
	length := lengthOf(c.This)
	for _, part := range c.Arguments {
		if o, ok := part.(*goja.Object); ok && o.ClassName() == "Array" {
			length += lengthOf(o)
		}
	}
	return length
}

// joined counts the separators, and the elements that are strings, which may all be one long string.
func joined(c goja.FunctionCall) float64 {
	array, ok := c.This.(*goja.Object)
	if !ok {
		return 0
	}
	count := lengthOf(array)
	length := count * max(textLength(c.Argument(0)), 1)
	for i := int64(0); i < int64(count) && length <= limits.TextBytes; i++ {
		if text, ok := array.GetIdx(i).(goja.String); ok {
			length += float64(text.Length())
		}
	}
	return length
}

// replaced bounds what a replacement adds to a text. It searches only if the worst case is too long.
func (r *Runtime) replaced(plain func(goja.FunctionCall) goja.Value, c goja.FunctionCall) float64 {
	if _, isFunction := goja.AssertFunction(c.Argument(1)); isFunction { // which can be interrupted
		return 0
	}
	text, with := lengthOf(c.This), c.Argument(1).String()
	each, ofMatch, ofText := float64(len(with)), 0.0, 0.0
	if dollars := strings.Count(with, "$"); dollars > 0 {
		ofText = float64(strings.Count(with, "$`") + strings.Count(with, "$'"))
		ofMatch = float64(dollars) - ofText
	}
	if worst := (text+1)*(each+ofText*text) + ofMatch*text; worst <= limits.TextBytes {
		return worst
	}
	// A sticky expression that is not global goes on from its last match.
	if pattern, ok := c.Argument(0).(*goja.Object); ok && pattern.ClassName() == "RegExp" {
		defer func(was goja.Value) { _ = pattern.Set("lastIndex", was) }(pattern.Get("lastIndex"))
	}
	length, nothing := 0.0, r.VM.ToValue("")
	plain(goja.FunctionCall{This: c.This, Arguments: []goja.Value{c.Argument(0), r.VM.ToValue(func(match goja.FunctionCall) goja.Value {
		length += each + ofText*text + ofMatch*lengthOf(match.Argument(0))
		return nothing
	})}})
	return length
}
