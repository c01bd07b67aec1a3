package js

import (
	"math/big"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/dop251/goja"

	"github.com/galestream/gale/internal/lang/limits"
	"github.com/galestream/gale/topology/value"
)

const maxSafeInteger = 1<<53 - 1

// container is an object or an array that was made of a text.
type container interface {
	// untouched reports whether that text still says what it holds.
	untouched() bool
}

// array is a real array, and what it was made of.
type array struct {
	live     *goja.Object
	elements []element
}

type element struct {
	live  goja.Value
	inner container
}

func (a *array) untouched() bool {
	if a.live.Get("length").ToInteger() != int64(len(a.elements)) {
		return false
	}
	for i := range a.elements {
		was, now := &a.elements[i], a.live.GetIdx(int64(i))
		if now == nil || boxOf(now) != boxOf(was.live) || !now.SameAs(was.live) || was.inner != nil && !was.inner.untouched() {
			return false
		}
	}
	return true
}

// Decode gives a script its own copy of a value. An integer that a number cannot
// hold exactly becomes a BigInt.
func (r *Runtime) Decode(v value.Value) goja.Value {
	live, _ := r.decode(v.Part())
	return live
}

// DecodeAll is [Runtime.Decode] for the elements of an array.
func (r *Runtime) DecodeAll(elements []value.Value) goja.Value {
	items := make([]any, len(elements))
	for i, element := range elements {
		items[i] = r.Decode(element)
	}
	return r.VM.NewArray(items...)
}

func (r *Runtime) decode(part value.Part) (goja.Value, container) {
	switch v := value.Trusted(part.Text); v.Kind() {
	case value.KindObject:
		o := r.decodeObject(part, nil)
		return r.VM.NewDynamicObject(o), o
	case value.KindArray:
		a := r.decodeArray(v)
		return a.live, a
	case value.KindString:
		text, _ := v.Text()
		live := r.VM.ToValue(text)
		if escaped := len(text) != v.Size()-len(`""`); escaped && strings.ContainsRune(text, utf8.RuneError) {
			live = r.spellings.remember(live, v.JSON()) // half a surrogate pair
		}
		return live, nil
	case value.KindNumber:
		return r.number(v.JSON()), nil
	case value.KindBool:
		return r.VM.ToValue(v.Truthy()), nil
	}
	return goja.Null(), nil
}

func (r *Runtime) decodeArray(v value.Value) *array {
	const usual = 16 // elements, which fit on the stack
	elements, items := make([]element, 0, usual), make([]any, 0, usual)
	for _, text := range v.Elements() {
		r.watch.poll()
		live, inner := r.decode(value.Part{Text: text.JSON()})
		elements, items = append(elements, element{live, inner}), append(items, live)
	}
	a := &array{r.VM.NewArray(items...), make([]element, len(elements))}
	copy(a.elements, elements)
	return a
}

func isInteger(number string) bool {
	for i := range len(number) {
		if c := number[i]; c == '.' || c > '9' {
			return false
		}
	}
	return number != "-0"
}

func (r *Runtime) number(text string) goja.Value {
	if !isInteger(text) {
		f, _ := strconv.ParseFloat(text, 64) // out of range, it is an infinity
		live := r.VM.ToValue(f)
		if string(appendNumber(make([]byte, 0, 32), live)) != text {
			live = r.spellings.remember(live, text)
		}
		return live
	}
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && -maxSafeInteger <= n && n <= maxSafeInteger {
		return r.VM.ToValue(n)
	}
	if len(strings.TrimPrefix(text, "-")) > limits.Digits {
		r.Throw("an integer of more than %d digits cannot be read", limits.Digits)
	}
	n, _ := new(big.Int).SetString(text, 10)
	return r.VM.ToValue(n)
}

// parseJSON is JSON.parse, with numbers as a row has them.
func (r *Runtime) parseJSON(call goja.FunctionCall) goja.Value {
	v, err := value.Parse([]byte(call.Argument(0).String()))
	if err != nil {
		panic(must(r.VM.New(r.VM.Get("SyntaxError"), r.VM.ToValue(err.Error()))))
	}
	return r.Decode(v)
}
