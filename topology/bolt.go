package topology

import (
	"context"
	"iter"
	"time"

	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/topology/value"
)

// BoltConfig is a type of bolt: a struct whose tagged fields are its settings,
// as package setting describes.
type BoltConfig interface {
	// BoltInfo describes the type. It does not depend on the settings.
	BoltInfo() BoltInfo
	// Streams declares what a bolt with these settings emits.
	Streams() []Stream
	// Open makes the bolt for one task. It should not need the destination to
	// be up: an error here stops the topology from starting.
	Open(ctx context.Context, task *Task) (Bolt, error)
}

// Writer is a [BoltConfig] that knows whether its settings make it change anything
// outside Gale. Any other counts as writing if it declares no stream.
type Writer interface{ Writes() bool }

// Querier is a [BoltConfig] that knows whether it emits the rows of a query, which
// come in no fixed order. Their ids then derive from their content.
type Querier interface{ Queries() bool }

// Ticker is a [BoltConfig] whose own settings can ask for ticks. The common setting tick comes first.
type Ticker interface{ TickEvery() time.Duration }

// Writes reports whether only execute may call a bolt, unless it says read_only.
func Writes(config BoltConfig) bool {
	if writer, ok := config.(Writer); ok {
		return writer.Writes()
	}
	return len(config.Streams()) == 0
}

// BoltInfo describes a type of bolt.
type BoltInfo struct {
	// Type is the name that topology files use.
	Type string
	// Doc is the Markdown that opens the type's reference page. Its first
	// sentence stands alone as a summary.
	Doc string
	// Integration is the type of integration that the bolt needs, if any.
	Integration string
	// Concurrency marks a bolt that does I/O, and is the default number of
	// Execute calls that one task runs at once. Such a bolt must be safe for
	// concurrent use. Zero means one call at a time, and no such setting.
	Concurrency int
	// MaxBatch is the most tuples that one Execute gets. Zero means 256.
	MaxBatch int
	// Timeout is the default limit on one Execute. Zero means none.
	Timeout time.Duration
	// OnHost marks a type that uses its host's files. In a fleet that spans
	// hosts it needs a placement.
	OnHost bool
	// Rows marks a type that may emit many rows for one tuple.
	// Many are stored before they are sent, and its Timeout counts from the last emit.
	Rows bool
	// Scripted marks the type whose only work is its script. Its Bolt forwards
	// each tuple on the default stream, and its Streams are what the script may emit.
	Scripted bool
	// Ticks marks a type whose Execute knows a tick; see [Tuple.IsTick].
	Ticks bool
	// Timers marks a type whose Execute knows a timer; see [Tuple.IsTimer].
	Timers bool
	// Pairs marks a type that takes exactly two inputs, and whose default stream has a field for
	// each; see [PairFields].
	Pairs bool
	// NeverWaits marks a type whose Execute only computes. It may then be run by the
	// goroutine that sends to it, which spares each tuple a queue.
	NeverWaits bool
	// Async marks a type whose Bolt is an [AsyncFunc]. It has no Concurrency and no state, and
	// applies its timeout itself.
	Async bool
	// Caches marks a type that looks things up through its task's [Cache], if the topology gives it one.
	Caches bool
	// Transacts marks a type that writes each tuple once if its [Task] has Receipts, so that it takes the setting exactly_once.
	Transacts bool
	// Directs marks a type that may name a tuple's task, so that a file may subscribe to it with the direct grouping.
	Directs bool
	// StartsPrograms marks a type that runs other programs. A fleet's worker and the console do so only if they are told to allow it.
	StartsPrograms bool
	// OnOutput names the settings whose expressions see what the bolt made. Those
	// of the others see its input, and are checked against that input's fields.
	OnOutput []string
}

// Bolt processes tuples. If it is an io.Closer, it is closed when its task ends.
type Bolt interface {
	// Execute processes the tuples of b.All(). Each is done, and may be
	// acknowledged at its source, once Execute returns, unless it was failed
	// with b.Fail. A returned error fails every tuple that the loop reached.
	//
	// Execute must not keep b or its tuples, and should return soon after ctx
	// ends. If it panics, the tuples are run again one at a time, and the one
	// that panics alone fails.
	Execute(ctx context.Context, b *Batch) error
}

// Batcher is a [Bolt] that knows how many tuples one Execute may get only once it is open.
// An answer above zero replaces the MaxBatch of its [BoltInfo].
type Batcher interface{ MaxBatch() int }

// BoltFunc makes a [Bolt] of a function that processes one tuple. An error or
// a panic fails that tuple alone, and discards what it emitted.
type BoltFunc func(ctx context.Context, t *Tuple, out Emitter) error

// Execute implements [Bolt].
func (f BoltFunc) Execute(ctx context.Context, b *Batch) error {
	watch := turn.StartStopwatch(ctx)
	for i, t := range b.All() {
		if err := f.call(ctx, t, Emitter{b, i}); err != nil {
			b.Fail(i, err)
		}
		if watch.TimeIsUp() {
			break
		}
	}
	return nil
}

func (f BoltFunc) call(ctx context.Context, t *Tuple, out Emitter) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = Panicked(r)
		}
	}()
	return f(ctx, t, out)
}

// Emitter emits on behalf of one input tuple.
type Emitter struct {
	batch *Batch
	input int
}

// Emit is [Batch.Emit] for this tuple.
func (e Emitter) Emit(stream string, fields value.Value) { e.batch.Emit(e.input, stream, fields) }

// EmitDirect is [Batch.EmitDirect] for this tuple.
func (e Emitter) EmitDirect(task int, stream string, fields value.Value) {
	e.batch.EmitDirect(e.input, task, stream, fields)
}

// Forward is [Batch.Forward] for this tuple.
func (e Emitter) Forward(stream string) { e.batch.Forward(e.input, stream) }

// Call is [Batch.Call] for this tuple.
func (e Emitter) Call(ctx context.Context, call Call) *Response {
	return e.batch.Call(ctx, e.input, call)
}

// State is [Batch.State] for this tuple.
func (e Emitter) State() State { return e.batch.State(e.input) }

// StateOf is [Batch.StateOf] for this tuple.
func (e Emitter) StateOf(key value.Value) State { return e.batch.StateOf(e.input, key) }

// StateKeys is [Batch.StateKeys].
func (e Emitter) StateKeys() iter.Seq[value.Value] { return e.batch.StateKeys() }

// Drop is [Batch.Drop] for this tuple.
func (e Emitter) Drop() { e.batch.Drop(e.input) }
