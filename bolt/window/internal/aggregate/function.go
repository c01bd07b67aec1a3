// Package aggregate has the functions that a window computes, such as sum and percentile.
//
// A function is one file, which calls define with its [Function] and has its [Accumulator].
// Validation, the JSON Schema and every kind of window follow from that.
package aggregate

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/galestream/gale/bolt/window/internal/grid"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/expr"
	"github.com/galestream/gale/topology/value"
)

// Function is what an aggregate computes.
type Function struct {
	Name string
	// Takes is AsNumber, AsOrdered for numbers and strings, or zero for any value. If the function
	// has the option by, it applies to that instead.
	Takes expr.Demand
	// Options names the settings that may stand beside the function: at, by, n or ties.
	Options []string
	// New returns an empty accumulator.
	New func(Options) Accumulator
	// NewTally is set if merging takes too long to do for each row of a sliding window. Such
	// windows then use a [Tally] instead of accumulators. The id tells it from the bolt's others.
	NewTally func(id int, windows *grid.Grid) Tally
}

// Options are the values of the options that are the same for all tuples.
type Options struct {
	At   float64
	N    int
	Ties bool
}

// Accumulator is a function's partial result for some tuples. It is loaded once for a batch, takes
// the batch's tuples as a Go value, and is stored once.
type Accumulator interface {
	// Load replaces the partial result with a stored one. Null makes it empty.
	Load(stored value.Value) error
	// AppendStored appends the JSON that Load reads. State outlasts a release, so the form must not change.
	AppendStored(dst []byte) []byte
	// Try returns the most room that it would take with an input, which may be null, or says why
	// it cannot take that. It changes nothing, so that a tuple can still fail.
	Try(in *Input) (Size, error)
	// Add takes an input that is not null. It returns false only if that leaves the result as it was.
	Add(in *Input, store *Store) (changed bool)
	// Merge takes in another accumulator of the same function, whose tuples arrived later. It leaves
	// that one and the store as they are, unless the function has a [Tally].
	Merge(other Accumulator, store *Store)
	// AppendResult appends the field of a row.
	AppendResult(dst []byte, store *Store) ([]byte, error)
}

// Releaser is an [Accumulator] that keeps a part of what it holds in the [Store].
type Releaser interface {
	// Release deletes that part, when its tuples are in no more windows.
	Release(store *Store)
}

// Tally computes a function for all the sliding windows of a key together, in the [Store].
type Tally interface {
	// Add takes an input that is not null. It lies in these windows, but counts only in those from open on.
	Add(in *Input, windows grid.Range, open int64, store *Store)
	// AppendResult appends the field of window n's row.
	AppendResult(dst []byte, n int64, store *Store) []byte
	// Advance says that window n has closed, and that next is the first later one with tuples.
	Advance(n, next int64, store *Store)
}

// Size is the bytes that a partial result takes when it is stored, and in a row.
type Size struct{ Stored, Row int }

// Input is what one tuple gives an aggregate.
type Input struct {
	// Value is null if the tuple is to be skipped.
	Value value.Value
	Time  int64
	// operand is the value that [Function.Takes] applies to.
	operand operand
}

// OrdersText reports whether the input is ordered as a string, which may not fit with other inputs.
func (in *Input) OrdersText() bool { return in.operand.written.Kind() == value.KindString }

// Store is the rest of a key's state, for what is too large to be rewritten with each batch.
type Store struct {
	State topology.State
	// Owner tells the accumulator's window or slice from the key's others.
	Owner uint64
	// Written counts the bytes that were set.
	Written int
}

// writeBytes is about what a write takes beside its value.
const writeBytes = 128

// Get returns the value of a part, or null.
func (s *Store) Get(part uint64) value.Value { return s.State.Part(part).Get() }

// Set is [topology.State.SetUntil] on a part. With a due of zero, the value does not expire.
func (s *Store) Set(part uint64, v value.Value, due int64) {
	s.Written += v.Size() + writeBytes
	s.State.Part(part).SetUntil(v, due)
}

// Delete deletes the value of a part.
func (s *Store) Delete(part uint64) { s.Set(part, value.Null, 0) }

var functions = map[string]*Function{}

func define(f Function) { functions[f.Name] = &f }

// Names returns the functions' names in alphabetical order.
func Names() []string { return slices.Sorted(maps.Keys(functions)) }

// Named returns the function with a name.
func Named(name string) (*Function, error) {
	if f, found := functions[name]; found {
		return f, nil
	}
	return nil, fmt.Errorf("unknown function %q; the functions are %s", name, strings.Join(Names(), ", "))
}

// Read makes a tuple's input, or says why the function cannot take it. Without the option by,
// that argument is the value again.
func (f *Function) Read(in *Input, v, by value.Value, time int64) (err error) {
	*in = Input{Time: time}
	if v.IsNull() || by.IsNull() {
		return nil
	}
	in.Value = v
	switch kind := by.Kind(); {
	case f.Takes == 0:
		return nil
	case kind == value.KindNumber || kind == value.KindString && f.Takes == expr.AsOrdered:
		in.operand = operandOf(by)
		return in.operand.checkRange()
	case f.Takes == expr.AsOrdered && v != by:
		return fmt.Errorf("%s orders by numbers or strings, and this tuple's by is of type %v", f.Name, kind)
	case f.Takes == expr.AsOrdered:
		return fmt.Errorf("%s takes numbers or strings, and this tuple's value is of type %v", f.Name, kind)
	case kind == value.KindString:
		return fmt.Errorf("%s takes numbers, and this tuple's value is a string; if that holds a number, add | tonumber, or give a CSV file's columns types with columns", f.Name)
	default:
		return fmt.Errorf("%s takes numbers, and this tuple's value is of type %v", f.Name, kind)
	}
}

// integerBytes is the most that an int64 takes as text, with a comma.
const integerBytes = 21

// Integer reads a number that the bolt itself stored. Null is zero.
func Integer(v value.Value) int64 {
	n, _ := v.Int()
	return n
}

// Unpack reads the first elements of an array that the bolt itself stored. Those that it lacks are null.
func Unpack(array value.Value, elements ...*value.Value) {
	for _, element := range elements {
		*element = value.Null
	}
	for i, element := range array.Elements() {
		if i < len(elements) {
			*elements[i] = element
		}
	}
}

// separate appends the comma before an element of an array, unless that is the first.
func separate(dst []byte) []byte {
	if len(dst) == 0 || dst[len(dst)-1] == '[' {
		return dst
	}
	return append(dst, ',')
}

var errDamaged = errors.New("its stored sketch cannot be read")

// appendBase64 appends the string in which a sketch is stored.
func appendBase64(dst, data []byte) []byte {
	return append(base64.RawStdEncoding.AppendEncode(append(dst, '"'), data), '"')
}
