package topology

import (
	"time"

	"github.com/galestream/gale/topology/expr"
)

// Stateful is a [BoltConfig] whose bolts always keep state. Any other bolt keeps
// state if it has the setting state.
type Stateful interface{ Keeps() Keeping }

// Keeping says how a bolt keeps state.
type Keeping struct {
	// OwnKey says that Key gives each tuple's key, whatever the inputs' groupings
	// are. If Key is not set, all tuples have the key null.
	OwnKey bool          `json:"ownKey,omitempty"`
	Key    expr.Selector `json:"key,omitzero"`
	// Keyless applies if the bolt has no OwnKey, and no input has the fields or the global grouping.
	Keyless Keyless `json:"keyless,omitempty"`
	// RefusesNull fails a tuple whose key is null, unless all tuples have one key.
	RefusesNull bool `json:"refusesNull,omitempty"`

	// Shape names the form of the values. State of another shape is not opened.
	Shape string `json:"shape,omitempty"`
	// Private keeps the bolt's script from its state and its timers.
	Private bool `json:"private,omitempty"`
	// TTL is how long a value lasts after it was set. Zero leaves that to the setting state.ttl.
	TTL time.Duration `json:"ttl,omitempty"`
	// LastsWhole keeps a key's other parts for as long as its part 0, whenever they were set. The
	// ttl then applies to the key as a whole.
	LastsWhole bool `json:"lastsWhole,omitempty"`
	// Time is set for a bolt that goes by event time. It can then use
	// [Batch.Watermark] and [State.SetUntil], and takes no ttl.
	Time *EventTime `json:"time,omitempty"`

	// Defers says that the bolt emits tuples which it has kept in timers. Each is then a
	// message of its own, and does not descend from the tuple at hand.
	Defers bool `json:"defers,omitempty"`
	// EndsTimers has its timers by the clock fire at once when the input ends. Otherwise the run waits for them.
	EndsTimers bool `json:"endsTimers,omitempty"`
	// Preloads, if set, is the input that fills the state. No tuple of another input comes before
	// all that its sources held at the start, and they are read from the beginning when the state is new.
	Preloads InputRef `json:"preloads,omitzero"`
}

// KeyedBy begins the Keeping of a type that has the setting key, as dedupe and table do. If
// that is not set, the fields of the inputs make the key.
func KeyedBy(key expr.Selector) Keeping {
	return Keeping{OwnKey: key.IsSet(), Key: key, RefusesNull: true, Private: true}
}

// Keyless says what becomes of a bolt with state that was given no key.
type Keyless uint8

const (
	// NeedsKey refuses the topology.
	NeedsKey Keyless = iota
	// OneKey gives all tuples the key null.
	OneKey
	// AnyKey spreads the tuples over the tasks, under keys that mean nothing. Those that a
	// grouping upstream has given one key stay together.
	AnyKey
)

// EventTime says how a bolt's watermark advances.
type EventTime struct {
	// Of gives a tuple's time, as epoch milliseconds or ISO 8601. Without it, that
	// is the time that its source gave it, or else its arrival.
	Of expr.Selector `json:"of,omitzero"`
	// Lag is how far the watermark stays behind the slowest partition, and Idle how
	// long one must be caught up to be left out.
	Lag  time.Duration `json:"lag"`
	Idle time.Duration `json:"idle"`
	// Holds is how far before the watermark the times within the bolt's rows may be. A bolt
	// downstream that takes its time from those rows keeps its watermark that far behind, unless
	// its time is just Ahead: a path in the rows, such as .end, that is never before the watermark.
	Holds time.Duration `json:"holds,omitempty"`
	Ahead string        `json:"ahead,omitempty"`
	// Quietly has expired values only deleted, which costs less than telling the bolt of each.
	Quietly bool `json:"quietly,omitempty"`
}
