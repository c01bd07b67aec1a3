package topology

import (
	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/topology/expr"
	"github.com/galestream/gale/topology/tupleid"
	"github.com/galestream/gale/topology/value"
)

// MaxTupleBytes is the most that a tuple's fields may take as JSON.
const MaxTupleBytes = 16 << 20

// Names of the streams that Gale itself provides.
const (
	// DefaultStream is the stream that is meant when none is named.
	DefaultStream = "default"
	// ErrorStream carries a component's permanent failures, with the fields
	// tuple, component and reason. Every component has it.
	ErrorStream = "error"
	// EndStream carries one tuple when a spout has ended and all that derives from
	// its messages is done, with the fields records and reason. Every spout has it.
	EndStream = "end"
)

// Stream declares one output of a component.
type Stream struct {
	Name string
	// Fields are the names in each tuple. Nil allows any.
	Fields []string
	// Passes says that the stream carries the bolt's inputs unchanged, and so
	// has their fields.
	Passes bool
}

// ID identifies a tuple. A replay has the id of the first delivery, and nothing else has,
// so it serves as an idempotency key.
type ID = tupleid.ID

// NewID returns a random id.
func NewID() ID { return tupleid.New() }

// Port names one stream of one component.
type Port struct{ Component, Stream string }

func (p Port) String() string { return p.Component + "." + p.Stream }

// TraceHeader is the name of the header that carries a trace from one service to the next.
const TraceHeader = "traceparent"

// Origin names the source message that a tuple descends from.
type Origin struct {
	// ID is the same for every tuple derived from that message.
	ID ID
	// Track and Position are its place in its source; see [Track]. Track is zero for
	// a replayed dead letter.
	Track, Position uint64
	// Time is the event time that its source gave it, in Unix milliseconds, or zero.
	// At a bolt that goes by event time, it is the tuple's.
	Time int64
	// The marks are for the engine.
	turn.Marks
}

// OnTrack reports whether the floor of its track tells if the message is done.
func (o *Origin) OnTrack() bool { return o.Track != 0 && !o.Parked }

// Behind reports whether a floor of its track shows the tuple to be a copy of one that is done.
func (o *Origin) Behind(floor uint64) bool { return o.OnTrack() && !o.Recovered && o.Position <= floor }

// Tuple is one event on its way to one bolt.
type Tuple struct {
	ID     ID
	Origin Origin
	// Parent is the component and stream that emitted it.
	Parent *Port
	// Key is the hash of the fields of the last fields grouping that the tuple
	// or an ancestor passed, or zero. Tuples with one key are run in order.
	Key uint64
	// Fields is a JSON object.
	Fields value.Value
	// Source has the parents' events by reference, if they are not just Fields
	// under the reference of Parent.
	Source value.Value
	// MayHaveActed says that an earlier try of this tuple may have had its effect; see
	// [Failure.MayHaveActed]. If the tuple becomes a dead letter, its replay keeps
	// its ID, so that the destination can tell that it is the same request.
	MayHaveActed bool
	// Past is for the engine.
	Past turn.Rare[turn.Past]
}

// Get returns a field or a part of one: t.Get("body", "customer"). What is
// missing is null.
func (t *Tuple) Get(path ...string) value.Value { return t.Fields.Get(path...) }

// Traceparent returns the value for a traceparent header on what the bolt sends for this tuple.
// It is empty unless the tuple's trace goes to OpenTelemetry.
func (t *Tuple) Traceparent() string {
	if !t.Origin.Traced() || !t.Origin.Trace().Sampled() {
		return ""
	}
	return t.Origin.Trace().Parent
}

// Scope returns what an expression sees of the tuple.
func (t *Tuple) Scope() expr.Scope {
	var parent string
	if t.Parent != nil {
		parent = t.Parent.Component
	}
	return expr.Scope{Fields: t.Fields, Source: t.Source, Parent: parent}
}
