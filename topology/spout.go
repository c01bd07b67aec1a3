package topology

import (
	"context"
	"errors"

	"github.com/galestream/gale/topology/value"
)

// SpoutConfig is a type of spout: a struct whose tagged fields are its settings,
// as package setting describes.
type SpoutConfig interface {
	// SpoutInfo describes the type. It does not depend on the settings.
	SpoutInfo() SpoutInfo
	// Streams declares what a spout with these settings emits.
	Streams() []Stream
	// Open makes the spout for one task. It should not need the source to be
	// up: an error here stops the topology from starting.
	Open(ctx context.Context, task *Task) (Spout, error)
}

// Redecoder is a [SpoutConfig] that can try again on a message which it could
// not decode, when its dead letter is replayed.
type Redecoder interface {
	// Redecode takes the Fields of a [Message] that had an Err.
	Redecode(fields value.Value) (value.Value, error)
}

// Server is a [SpoutConfig] that may serve calls to a bolt of its topology.
type Server interface {
	// Serves returns the bolt's reference or title, or "".
	Serves() string
}

// SpoutInfo describes a type of spout.
type SpoutInfo struct {
	// Type, Doc and Integration are as in [BoltInfo].
	Type, Doc, Integration string
	// Positional marks a source that is committed up to a position. Its refs
	// rise, and are above zero. They are acknowledged in the order of Next,
	// and max_pending counts from the last one that was.
	Positional bool
	// MaxPending is the default of max_pending. Zero means 1,000.
	MaxPending int
	// QuickPending, if set, is what the spout may raise that default to while its
	// messages finish quickly; see [Task.QuickPending].
	QuickPending int
	// Consumes marks a source that does not offer an acknowledged message again. A
	// topology in which no bolt reads such a spout is refused.
	Consumes bool
	// Single refuses a parallelism above one.
	Single bool
	// OnHost, Directs and StartsPrograms are as in [BoltInfo].
	OnHost, Directs, StartsPrograms bool
	// Listens marks a Single spout that only fills its [Queue] and reads it back.
	// A fleet opens it on every worker that its placement allows, never calls its
	// Next or Ack, and has one task read the queue.
	Listens bool
	// Triggers marks a spout whose messages start runs. What a bolt emits for one
	// of them is stored before it is sent, and the spout is not read while tuples
	// of an earlier run are parked.
	Triggers bool
	// CatchesUp marks a spout that ends when it is caught up, if its [Task] says so.
	CatchesUp bool
	// TellsCaughtUp marks a spout that ends, or else returns [ErrCaughtUp] if its [Task] asks for that.
	// Any other counts as caught up when it ends, or has had no message for a second.
	TellsCaughtUp bool
	// Rewinds marks a spout that follows its task's [Rewind]. Unless it is Timed, that is always to the beginning.
	Rewinds bool
	// CommitsLater marks a spout whose source may give a message again after Ack,
	// until the spout has counted it in [Task.Committed]. It should be [Tracked].
	CommitsLater bool
	// StableIDs marks a spout whose message has the same ID whenever it comes again. Without it or
	// the setting id, no bolt that gets its messages can have exactly_once.
	StableIDs bool
	// Timed marks a spout whose messages have a Time.
	Timed bool
}

// Track is how far one sequence of messages has come, such as a Kafka partition.
type Track struct {
	// ID is not zero, and differs among the tracks of one spout. It changes if a position
	// could come to mean another message.
	ID uint64
	// Floor is a position up to which every message is acknowledged for good.
	Floor uint64
	// Through is a moment, in Unix milliseconds by the task's clock, at which the
	// track held nothing above Floor. It is zero if none is known.
	Through int64
}

// Tracked is a [Spout] that gives each message a Track and a Position. The messages
// of any other are one track, in the order of Next.
type Tracked interface {
	// Tracks returns those that the task has now. settled is false while it may
	// have others that it does not know of yet. It runs beside the spout's other
	// methods, also after Close, and must not wait.
	Tracks() (tracks []Track, settled bool)
}

// Volatile is a [Spout] whose source may be unable to give a message again, as a pipe is. If a stop
// then finds no room to store what is in flight, it waits longer, and fails if none is made.
type Volatile interface {
	Volatile() bool
}

// Place is a part of a source, such as a file or a partition. Its messages share one Place.
type Place struct {
	// Name is as in "topic shop, partition 3".
	Name string
	// Unit is what a message's Number counts, such as "line" or "offset". Without it, messages have no number.
	Unit string
}

// Message is one item of a source.
type Message struct {
	// ID is the message's identity in its source, the same each time it is
	// read. If it is zero, the message gets a fresh one.
	ID ID
	// Ref is the spout's own handle for the message, which Ack gets back.
	Ref uint64
	// Track and Position, which is above zero, are set by a spout that is [Tracked].
	Track, Position uint64
	// Time is when it happened, in Unix milliseconds, if the source knows.
	Time int64
	// Place, which may be nil, and Number say where it is in its source, for its dead letters.
	Place  *Place
	Number uint64
	// Traceparent is the value of its [TraceHeader], if it has one.
	Traceparent string
	// Stream is a declared stream. Empty means the default stream.
	Stream string
	// Fields is a JSON object.
	Fields value.Value
	To     Address
	// Err says why the message could not be decoded. It becomes a dead letter,
	// so Fields must hold its raw bytes.
	Err error
}

// ErrCaughtUp is no failure. Next returns it once, if [Task.TellCaughtUp] is set, when it has
// given all that the source held at its first call. It is then called again.
var ErrCaughtUp = errors.New("the spout is caught up")

// Spout reads a source. Next and Ack each have their own goroutine, so they run
// at the same time; Close comes after both have returned.
type Spout interface {
	// Next waits for at least one message, puts those that are ready in buf,
	// and returns how many. It should stop filling buf at about a mebibyte.
	//
	// With no message it returns an error. io.EOF ends the spout. After a Retry
	// or an Unavailable it is called again, with backoff. Any other error
	// stops the topology.
	//
	// When the topology drains, ctx ends, and Next is called until it returns
	// no message. That is its chance to hand over, without waiting, what it
	// has already taken from a source that cannot give it again.
	Next(ctx context.Context, buf []Message) (int, error)
	// Ack reports messages that Gale no longer needs from the source: all that
	// derives from them is delivered or stored. It must not keep refs. After
	// an error it is called again with the same refs.
	Ack(ctx context.Context, refs []uint64) error
	// Close releases the source, which gives again what was not acknowledged.
	Close() error
}
