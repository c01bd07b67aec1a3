package topology

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/topology/value"
)

// Batch is the tuples of one [Bolt.Execute] call, and what became of each.
// Tuples are named by the index that [Batch.All] gives. A Batch is not safe for
// concurrent use.
type Batch struct {
	tuples []Tuple
	caller Caller
	ledger *turn.Ledger

	stalled map[uint64]bool // the keys with a tuple that will be run again
	calls   map[ID]uint64   // how often each call was made
}

// NewBatch is for the engine, which reads from the ledger what the bolt has done. A test of a
// bolt uses package topologytest.
func NewBatch(tuples []Tuple, caller Caller, ledger *turn.Ledger) *Batch {
	return &Batch{tuples: tuples, caller: caller, ledger: ledger}
}

// Len returns the number of tuples.
func (b *Batch) Len() int { return len(b.tuples) }

// Tuple returns a tuple to look at. It does not count as reaching it.
func (b *Batch) Tuple(i int) *Tuple { return &b.tuples[i] }

// All iterates over the tuples in order. It passes over a tuple whose key has an
// earlier one that failed and will be run again, and it stops early when the
// topology stops. Tuples that the loop does not reach, a break included, come
// again in a later batch.
func (b *Batch) All() iter.Seq2[int, *Tuple] {
	return func(yield func(int, *Tuple) bool) {
		for i := 0; b.ledger.Open() && i < len(b.tuples); i++ {
			t := &b.tuples[i]
			if b.ledger.Results[i].Skipped || len(b.stalled) > 0 && b.stalled[t.Key] || !b.ledger.Reach(i) {
				continue
			}
			if !yield(i, t) {
				break
			}
		}
		b.ledger.Running = -1
	}
}

// Emit emits an object on a declared stream, as a result of tuple i. It is sent
// when Execute returns, and only if that tuple did not fail.
func (b *Batch) Emit(i int, stream string, fields value.Value) {
	b.EmitDirect(i, -1, stream, fields)
}

// EmitAt is [Batch.Emit] for a bolt that goes by event time, with the result's own time in Unix
// milliseconds. Without it, a result has the time of its tuple.
func (b *Batch) EmitAt(i int, stream string, fields value.Value, millis int64) {
	b.ledger.Add(turn.Emission{Input: i, Stream: stream, Fields: fields, Task: -1, Time: millis})
}

// EmitDirect is [Batch.Emit] to one task, counted from 0, of each bolt that
// subscribes with the direct grouping.
func (b *Batch) EmitDirect(i, task int, stream string, fields value.Value) {
	b.ledger.Emit(i, task, stream, fields, false)
}

// EmitIfHeard is [Batch.Emit] for fields that take work to make, and are seldom read,
// such as a sink's receipts. If nothing would see them, the tuple is only counted.
func (b *Batch) EmitIfHeard(i int, stream string, fields func() value.Value) {
	if b.Heard(stream) {
		b.Emit(i, stream, fields())
	} else {
		b.ledger.Add(turn.Emission{Input: i, Stream: stream, Task: -1, Unheard: true})
	}
}

// Heard reports whether anything would see the fields of a tuple on a stream.
func (b *Batch) Heard(stream string) bool {
	return b.ledger.Unheard == nil || !b.ledger.Unheard(stream)
}

// Forward emits tuple i as it is.
func (b *Batch) Forward(i int, stream string) {
	b.ledger.Emit(i, -1, stream, b.tuples[i].Fields, true)
}

// Reject makes a dead letter of one row that tuple i gave on a stream, and leaves
// the others alone. Its replay does not run the bolt again.
func (b *Batch) Reject(i int, stream string, row value.Value, err error) {
	b.ledger.Add(turn.Emission{Input: i, Stream: stream, Fields: row, Task: -1, Err: err})
}

// Bundle says that what is emitted for the first of these tuples, which are in
// order, derives from them all. None is then done before all of that is. They fare
// as the first does.
func (b *Batch) Bundle(tuples []int) {
	if len(tuples) < 2 {
		return
	}
	if b.ledger.Bundles == nil {
		b.ledger.Bundles = map[int][]int{}
	}
	b.ledger.Bundles[tuples[0]] = slices.Clone(tuples)
	for _, i := range tuples[1:] {
		b.ledger.Results[i].Bundled = true
	}
}

// Call calls a bolt on behalf of tuple i. The rows that it executes go to that
// bolt's subscribers as emits of this tuple, so only if it does not fail. When the
// tuple is run again, the same calls have the same ids.
func (b *Batch) Call(ctx context.Context, i int, call Call) *Response {
	if b.caller == nil {
		return Failed(call.Bolt, ErrorNotFound, "nothing can be called from here")
	}
	id := b.tuples[i].ID.Named(call.Bolt).Named(call.Integration).Named(string(call.Parameters.AppendCanonical(nil)))
	if b.calls == nil {
		b.calls = map[ID]uint64{}
	}
	call.ID, call.Join = id.Child(ID{}, b.calls[id]), !b.ledger.Called
	lineage := turn.LineageOf(&b.tuples[i].Origin.Marks)
	call.Executors, call.Repeated = lineage.Executors, b.tuples[i].MayHaveActed
	call.Traceparent, call.Watch = lineage.Trace.Parent, lineage.Trace.Watch
	b.calls[id]++
	b.Alive()
	if b.ledger.Waiting != nil {
		defer b.ledger.Waiting()()
	}
	response := b.caller.Call(ctx, call)
	if call.Mode == CallExecute && response.MayHaveActed {
		b.MarkActed(i)
	}
	for _, e := range response.Onward {
		e.Input = i
		b.ledger.Add(e)
	}
	response.Onward = nil
	return response
}

// Step runs one part of a tuple's work, such as the request for a later page, where
// running the whole tuple again would lose the parts that are done. If try fails, Step
// waits and runs it again as the bolt's retry policy says, and each try has the bolt's
// timeout. That is for a bolt with [BoltInfo.Rows]; for any other, try runs once.
//
// Step returns a permanent error when the policy gives up, and try's own when a call has no
// time left to wait. A stop gives an error that wraps [ErrStopping]; fail the tuple with that.
func (b *Batch) Step(ctx context.Context, try func(context.Context) error) error {
	if b.ledger.Step == nil {
		return try(ctx)
	}
	return b.ledger.Step(ctx, try)
}

// Alive says that the bolt is making progress though it emits nothing, as on an empty page.
// The timeout of a bolt with [BoltInfo.Rows] then counts from now.
func (b *Batch) Alive() { b.ledger.Alive() }

// MarkActed says that tuple i may have had an effect outside Gale, whatever fails it
// later in this try; see [Tuple.MayHaveActed]. [Batch.Call] does so for an execute.
func (b *Batch) MarkActed(i int) { b.ledger.Results[i].Acted = true }

// Sleep waits within Execute by the worker's clock, which in a test case is a fake one. It
// returns false, and early, if ctx ends or the topology stops.
func (b *Batch) Sleep(ctx context.Context, d time.Duration) bool {
	if b.ledger.Sleep != nil {
		b.ledger.Sleep(ctx, d)
	} else {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil && !b.ledger.Halted()
}

// Drop counts tuple i as discarded on purpose.
func (b *Batch) Drop(i int) { b.ledger.Results[i].Dropped = true }

// Fail fails tuple i, as [Classify] says of err. The first failure counts.
func (b *Batch) Fail(i int, err error) {
	if key := b.tuples[i].Key; b.ledger.Fail(i, err) && key != 0 && Classify(err).Kind != KindPermanent {
		if b.stalled == nil {
			b.stalled = map[uint64]bool{}
		}
		b.stalled[key] = true
	}
}
