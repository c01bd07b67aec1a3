package topology

import (
	"iter"
	"math"

	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/topology/value"
)

// The watermark is Beginning until time has advanced, and Forever once the input has ended.
const (
	Beginning int64 = math.MinInt64
	Forever   int64 = math.MaxInt64
)

// MaxStateBytes is the most that one value of state may take as JSON.
const MaxStateBytes = 8 << 20

// MaxKeptEmitBytes is the most that a bolt with state or a tick may emit for one tuple.
const MaxKeptEmitBytes = 64 << 20

// State is one value that a bolt keeps for a key. Changes are stored together with
// what their tuple emits, and only if it does not fail. It lasts until Execute returns.
type State struct {
	batch *Batch
	input int
	key   *turn.Key
	part  uint64
}

// StateReader is a [Bolt] that presents a key's state to a call, and to gale state. The state of
// any other reads as its part 0.
type StateReader interface {
	// ReadState returns null if the key has none. It may run beside Execute, and its changes are discarded.
	ReadState(state State) (value.Value, error)
}

// HasState reports whether the bolt keeps state. If not, its other methods on state panic.
func (b *Batch) HasState() bool { return b.ledger.State != nil }

// State returns the state of tuple i's key. In a tick, there is one only under the
// global grouping, which [State.Exists] tells.
func (b *Batch) State(i int) State {
	return State{batch: b, input: i, key: &b.changes().Keys[i+b.ledger.Offset]}
}

// StateOf returns the state of any key that this task has, as a tick needs. Its
// changes are tuple i's. For a key of another task, [State.Exists] is false.
func (b *Batch) StateOf(i int, key value.Value) State {
	return State{batch: b, input: i, key: new(b.changes().Stored.Locate(key))}
}

// StateKeys returns the keys for which this task had state when the batch began.
func (b *Batch) StateKeys() iter.Seq[value.Value] { return b.changes().Stored.Keys() }

// Watermark returns the event time, in Unix milliseconds, before which no more
// tuples are expected. It never falls, and stays the same throughout a batch.
func (b *Batch) Watermark() int64 { return b.changes().Watermark }

func (b *Batch) changes() *turn.Changes {
	if b.ledger.State == nil {
		panic("this bolt keeps no state; give it the setting state")
	}
	return b.ledger.State
}

// Exists reports whether there is a key. If not, Get gives null and Set panics.
func (s State) Exists() bool { return !s.key.ID.IsZero() }

// Key returns the key: the value of the grouping's field, or an array if it has several.
func (s State) Key() value.Value { return s.key.Value }

// KeyID is the same for equal keys alone, however they are spelt.
func (s State) KeyID() ID { return s.key.ID }

// Defer says that the bolt holds this tuple's change in memory, and will set the state once for
// several tuples, as the last of them, before Execute returns. It must not fail the tuple after
// that. If something else fails one of them, they all run again, each in a batch of its own.
func (s State) Defer() {
	if ledger := s.batch.ledger; s.batch.Len() > 1 {
		ledger.State.Deferred = append(ledger.State.Deferred, s.input+ledger.Offset)
	}
}

// Part returns another value of the same key, so that a large state need not be
// written whole at each change. Part 0 is the one that [Batch.State] gives.
func (s State) Part(n uint64) State {
	s.part = n
	return s
}

// Parts gives the key's parts that have a value, in order of their numbers, from this one on.
// The loop may change and delete parts. It need not come to those that it adds.
func (s State) Parts() iter.Seq2[uint64, value.Value] {
	if !s.Exists() {
		return func(func(uint64, value.Value) bool) {}
	}
	return s.batch.ledger.State.Parts(s.key, s.part)
}

// Get returns the value, or null.
func (s State) Get() value.Value {
	if !s.Exists() {
		return value.Null
	}
	return s.batch.ledger.State.Get(s.key, s.part)
}

// Set replaces the value. Null deletes it. One above [MaxStateBytes] fails the tuple.
func (s State) Set(v value.Value) { s.SetUntil(v, 0) }

// Delete removes the value.
func (s State) Delete() { s.Set(value.Null) }

// SetUntil is Set for a value that expires when the watermark reaches due, which is
// not zero. Unless it is changed first, it is then deleted, and comes as a tuple, which
// [Tuple.Expired] tells from others. Values expire in the order of their dues. On a
// bolt without [Keeping.Time], SetUntil fails the tuple.
func (s State) SetUntil(v value.Value, due int64) {
	if !s.Exists() {
		panic("there is no key here to keep state for")
	}
	ledger := s.batch.ledger
	ledger.State.Add(turn.Change{Input: s.input + ledger.Offset, Key: s.key, Part: s.part, Value: v, Due: due})
}

// Tuples that the worker makes for a bolt come from these.
var (
	TickPort    = Port{Stream: "tick"}
	ExpiredPort = Port{Stream: "expired"}
	TimerPort   = Port{Stream: "timer"}
)

// IsTick reports whether the tuple is a tick of a bolt that has the setting tick. It
// has a batch to itself. Its fields are time, and ended, which is true in the one
// that comes when the input has ended.
func (t *Tuple) IsTick() bool { return t.Parent != nil && *t.Parent == TickPort }

// Expired reports whether the tuple is a value whose time has come; see
// [State.SetUntil]. Its fields are key, part and value.
func (t *Tuple) Expired() bool { return t.Parent != nil && *t.Parent == ExpiredPort }
