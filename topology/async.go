package topology

import (
	"context"
	"slices"
	"time"

	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/topology/value"
)

// AsyncFunc makes a [Bolt] of a function that only begins a tuple. The bolt finishes it later, from any
// goroutine, through the [Pending]. Meanwhile the task gives it further tuples, also of the same key, so
// a bolt can gather tuples into batches of its own. The type must set [BoltInfo.Async].
//
// The function may wait for room until ctx ends. If it returns false, it has not taken the tuple, which
// comes again. It must not keep t, though it may keep a copy.
//
// What the tuples of one key emit is sent in the order of those tuples, whatever the order in which they are finished.
type AsyncFunc func(ctx context.Context, t *Tuple, p Pending) (taken bool)

// longestBegin is how long a turn waits for the bolt to have room, while finished tuples wait for their turn.
const longestBegin = 20 * time.Millisecond

// Execute implements [Bolt]. For a tick, in a call and in a test, it waits until the tuples are finished.
func (f AsyncFunc) Execute(ctx context.Context, b *Batch) error {
	inbox := b.ledger.Inbox
	if inbox != nil && !b.tuples[0].IsTick() {
		ctx, cancel := context.WithTimeout(ctx, longestBegin)
		defer cancel()
		b.ledger.Pending = f.begin(ctx, b, inbox)
		return nil
	}
	if inbox != nil {
		inbox.SetUnlimited(true)
		defer inbox.SetUnlimited(false)
	}
	for _, p := range f.begin(ctx, b, nil) {
		select {
		case <-p.Over():
		case <-ctx.Done():
			p.Finish(ctx.Err())
		}
		b.ledger.Settle(p.Input, p.Answer())
	}
	return nil
}

// begin returns the tuples that the bolt has taken. None of them counts as reached yet.
func (f AsyncFunc) begin(ctx context.Context, b *Batch, inbox *turn.Inbox) (begun []*turn.Pending) {
	now := time.Now()
	for i, t := range b.All() {
		p := turn.NewPending(i, inbox, now)
		taken := f(ctx, t, Pending{p})
		b.ledger.Results[i] = turn.Result{Pending: taken && inbox != nil}
		if !taken {
			break
		}
		begun = append(begun, p)
	}
	return begun
}

// Pending is a tuple that an [AsyncFunc] has taken. It is safe for concurrent use.
type Pending struct{ pending *turn.Pending }

// Row is a tuple that an asynchronous bolt emits.
type Row struct {
	// Stream is a declared stream, and Fields a JSON object.
	Stream string
	Fields value.Value
	To     Address
	// Err makes the row a dead letter, as [Batch.Reject] does.
	Err error
}

func (r Row) emission() turn.Emission {
	return turn.Emission{Stream: r.Stream, Fields: r.Fields, Task: r.To.Task(), Err: r.Err}
}

// Emit emits a row as a result of the tuple. It is sent when the tuple is finished, unless that fails.
func (p Pending) Emit(row Row) { p.pending.Emit(row.emission()) }

// Finish ends the tuple. An error fails it, as [Classify] says. Only the first call counts, and it never waits.
func (p Pending) Finish(err error) { p.pending.Finish(err) }

// Emit lets an asynchronous bolt emit a row that derives from several tuples, or from none. The row is sent at
// once, with a fresh id. Its anchors must not be finished yet, and none of them is done at its source before the
// row is. Emit waits while the bolts downstream are behind, so do not call it within the [AsyncFunc].
func (t *Task) Emit(row Row, anchors ...Pending) {
	held := make([]*turn.Pending, len(anchors))
	for i, anchor := range anchors {
		held[i] = anchor.pending
	}
	if i := slices.IndexFunc(held, (*turn.Pending).Awaited); i >= 0 {
		held[i].Emit(row.emission())
	} else if t.Inbox != nil {
		t.Inbox.Emit(row.emission(), held)
	}
}
