package data

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/itchyny/gojq"

	"github.com/galestream/gale/internal/lang/limits"
	"github.com/galestream/gale/topology/value"
)

var (
	errNotFinite = errors.New("a result is NaN or an infinity, which JSON cannot hold; test for it with isnan or isinfinite")
	errVast      = fmt.Errorf("a value is larger than %d MiB as JSON", limits.TextBytes>>20)
	errDeep      = fmt.Errorf("a value is nested more than %d levels deep", limits.Depth)
)

// Encode returns a result as JSON that outlives the run. What is still raw keeps its text, and
// needs no copy if it is the whole result.
func Encode(r *Run, v Value) (value.Value, error) {
	switch v.form() {
	case formRawNumber, formRawString, formRawArray, formRawObject:
		result := v.part().Value()
		if v.n <= limits.Depth {
			return result, nil
		}
		return result, limits.CheckResult(result)
	case formNull:
		return value.Null, nil
	case formFalse, formTrue:
		return value.Bool(v.Truthy()), nil
	case formInt:
		return value.Trusted(strconv.FormatInt(v.n, 10)), nil
	}
	e := encoder{r: r, most: limits.ResultBytes, tooLarge: limits.ErrTooLarge, tooDeep: limits.ErrTooDeep}
	if v.form() == formObject {
		e.starts = r.Numbers(len(v.Members(r)))
	}
	text := e.append(r.Scratch(), v, 0)
	if r.scratch, r.used = text, true; e.err != nil {
		return value.Null, e.err
	}
	var result value.Value
	if v.form() == formObject {
		result = value.BuiltObject(text, e.starts)
	} else {
		result = value.Trusted(string(text))
	}
	return result, limits.CheckResult(result)
}

// AppendJSON appends what tojson gives: JSON without spaces, whose members are sorted and whose
// strings are escaped in one way.
func AppendJSON(r *Run, dst []byte, v Value) ([]byte, error) {
	e := encoder{r: r, most: len(dst) + limits.TextBytes, tooLarge: errVast, tooDeep: errDeep, rewrites: true}
	dst = e.append(dst, v, 0)
	return dst, e.err
}

// encoder checks the limits as it goes, because a small value that shares its parts can have a
// text of any size.
type encoder struct {
	r                 *Run
	most              int
	tooLarge, tooDeep error
	// rewrites says that raw values do not keep their text.
	rewrites bool
	// starts, unless it is nil, gets where each member of the outermost object begins.
	starts []int
	err    error
}

func (e *encoder) append(dst []byte, v Value, depth int) []byte {
	switch f := v.form(); {
	case len(dst) > e.most || f >= formRawNumber && int(v.n) > e.most:
		e.err = e.tooLarge
	case depth > limits.Depth:
		e.err = e.tooDeep
	case f == formRawNumber || !e.rewrites && (f == formRawString || f == formRawArray || f == formRawObject):
		dst = append(dst, v.text()...)
	case f == formString || f == formRawString:
		text, _ := v.Text(e.r)
		dst = e.appendString(dst, text, value.AppendTextOrBytes) // @base64d and @urid can give any bytes
	case f == formArray || f == formRawArray:
		dst = e.appendArray(dst, v.Elements(e.r), depth)
	case f == formObject || f == formRawObject:
		dst = e.appendObject(dst, v.Members(e.r), v.tag&plainNames != 0, depth)
	case f == formFloat && !isFinite(v.float()):
		e.err = errNotFinite
	default:
		dst = AppendScalar(e.r, dst, v)
	}
	return dst
}

func isFinite(f float64) bool { return math.Abs(f) <= math.MaxFloat64 }

func (e *encoder) appendArray(dst []byte, elements []Value, depth int) []byte {
	e.r.Spend(1)
	dst = append(dst, '[')
	for i := 0; i < len(elements) && e.err == nil; i++ {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = e.append(dst, elements[i], depth+1)
	}
	return append(dst, ']')
}

func (e *encoder) appendObject(dst []byte, members []Member, plain bool, depth int) []byte {
	e.r.Spend(1)
	dst = append(dst, '{')
	for i := 0; i < len(members) && e.err == nil; i++ {
		if i > 0 {
			dst = append(dst, ',')
		}
		if depth == 0 && e.starts != nil {
			e.starts[i] = len(dst)
		}
		if name := members[i].Name; plain {
			dst = append(append(append(dst, '"'), name...), '"', ':')
		} else {
			dst = append(e.appendString(dst, name, value.AppendString), ':')
		}
		dst = e.append(dst, members[i].Value, depth+1)
	}
	return append(dst, '}')
}

func (e *encoder) appendString(dst []byte, s string, escape func([]byte, string) []byte) []byte {
	switch {
	case IsPlain(s):
		return append(append(append(dst, '"'), s...), '"')
	case e.rewrites:
		text, _ := gojq.Marshal(s)
		return append(dst, text...)
	}
	return escape(dst, s)
}

// IsPlain reports whether s is printable ASCII without a quote or a backslash. It takes eight bytes a step.
func IsPlain(s string) bool {
	const ones = 0x0101010101010101
	for ; len(s) >= 8; s = s[8:] {
		w := binary.LittleEndian.Uint64([]byte(s[:8]))
		// The top bit of some byte is set if one is above '~', is below a space, or is one of those two.
		if (w|(w+ones)|(w-ones*' ')|(w^ones*'"'-ones)|(w^ones*'\\'-ones))&(ones<<7) != 0 {
			return false
		}
	}
	for i := range len(s) {
		if !plainBytes[s[i]] {
			return false
		}
	}
	return true
}

var plainBytes = func() (plain [256]bool) {
	for c := ' '; c <= '~'; c++ {
		plain[c] = c != '"' && c != '\\'
	}
	return plain
}()

// CheckWhole is for a step that visits all of a value. It returns about the error that [AppendJSON] would.
func CheckWhole(r *Run, v Value) error {
	room := limits.TextBytes
	return measure(r, v, 0, &room)
}

// measure takes from room about what a value needs as JSON.
func measure(r *Run, v Value, depth int, room *int) (err error) {
	if depth > limits.Depth {
		return errDeep
	}
	r.Spend(1)
	switch v.form() {
	case formFloat:
		if !isFinite(v.float()) {
			return errNotFinite
		}
	case formRawNumber, formString, formRawString, formRawArray, formRawObject:
		*room -= int(v.n)
	case formArray:
		for i := 0; i < int(v.n) && err == nil; i++ {
			err = measure(r, v.elements()[i], depth+1, room)
		}
	case formObject:
		for i := 0; i < int(v.n) && err == nil; i++ {
			*room -= len(v.members()[i].Name)
			err = measure(r, v.members()[i].Value, depth+1, room)
		}
	}
	if *room -= len(`0,`); *room < 0 {
		return errVast
	}
	return err
}

// Rebuild returns a raw value as if the query had built it, so that as a result it has no spaces and
// its members are sorted.
func Rebuild(r *Run, v Value, depth int) Value {
	if depth > limits.Depth {
		return r.Fail(errDeep)
	}
	switch v.form() {
	case formRawString:
		text, _ := v.Text(r)
		return String(text)
	case formRawArray:
		elements := r.NewArray(v.Elements(r)...).elements()
		for i := range elements {
			if elements[i] = Rebuild(r, elements[i], depth+1); elements[i].Absent() {
				return Failed
			}
		}
		return Array(elements)
	case formRawObject:
		raw := v.Members(r)
		members := r.NewMembers(len(raw))
		for i, m := range raw {
			if members[i] = (Member{m.Name, Rebuild(r, m.Value, depth+1)}); members[i].Value.Absent() {
				return Failed
			}
		}
		return Object(members)
	}
	return v
}
