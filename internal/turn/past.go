package turn

import "slices"

// Rare holds a value that is nearly always zero in the room of a pointer, which keeps
// tuples small. The value never changes, so tuples can share it.
type Rare[T comparable] struct{ value *T }

// RareOf returns a Rare that holds v.
func RareOf[T comparable](v T) Rare[T] {
	var zero T
	if v == zero {
		return Rare[T]{}
	}
	return Rare[T]{new(v)}
}

// IsZero reports whether the value is zero.
func (r Rare[T]) IsZero() bool { return r.value == nil }

// Get returns the value.
func (r Rare[T]) Get() (v T) {
	if r.value != nil {
		v = *r.value
	}
	return v
}

// Past is what earlier tries have left on a tuple. Its children do not inherit it.
type Past struct {
	// Row marks a replayed row that the bolt had produced, and a later operator had failed. The
	// bolt is not run for it. Its Parent is the bolt's own stream, and its Source has the input.
	Row bool
	// Written is set once the bolt has done its write, if its script is yet to succeed.
	Written *Written
	// Answer is set from when an asynchronous bolt finishes the tuple until its second turn; see [Pending].
	Answer *Answer
	// FirstReason is set for a replayed dead letter, and says why it first failed.
	FirstReason string
}

// Written is what a bolt that writes has made of a tuple. The tuple carries it through
// retries and stops, so that the write is not repeated.
type Written struct {
	Rows []Emission
	// Changes are the bolt's to state. Of a Key they have only the Value and the Kind.
	Changes []Change
}

// Clone returns a copy that shares no memory with the batch that it was made in.
func (w *Written) Clone() *Written {
	clone := &Written{slices.Clone(w.Rows), slices.Clone(w.Changes)}
	for i := range clone.Rows {
		clone.Rows[i].Fields = w.Rows[i].Fields.Clone()
	}
	for i, c := range w.Changes {
		clone.Changes[i].Key, clone.Changes[i].Value = &Key{Value: c.Key.Value.Clone(), Kind: c.Key.Kind}, c.Value.Clone()
	}
	return clone
}

// Size is about the bytes that it takes, and 0 for nil.
func (w *Written) Size() (bytes int) {
	if w == nil {
		return 0
	}
	for _, c := range w.Changes {
		bytes += c.Key.Value.Size() + c.Value.Size()
	}
	return bytes + Size(w.Rows)
}
