package operator

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/worker/internal/script"
)

const (
	// MaxWrittenBytes is the most that a tuple carries of the rows of its write.
	MaxWrittenBytes = 64 << 20
	// A row that meets an outage this often fails its input, which then waits in the backlog,
	// and holds no query open meanwhile.
	outageTries = 3
)

// rows takes what a bolt emits for one input to the next operator, which is its script.
//
// A row that fails for good is rejected: it becomes a dead letter of its own, whose replay
// runs the script alone. A failure that may pass fails the input, which the backlog retries
// like any tuple. There are two exceptions. A row among many is retried as a step, since a long
// result might never get to its end otherwise. And the input of a write carries the rows with
// it, so that its retry does not write again.
type rows struct {
	*Instance
	ctx     context.Context
	batch   *topology.Batch
	ledger  *turn.Ledger
	input   int
	session *script.Session // nil without a script

	count   int64 // rows so far
	many    bool  // there is more than one
	dropped bool  // by the bolt
	failure error // of the input
	// written has all that a bolt which writes has made of the input, unless that was too much.
	written      *turn.Written
	writtenBytes int
	// final says that the input will not be tried again, so a row is rejected whatever failed it.
	final bool
}

// run does all the work for the input. own is a ledger to lend the bolt.
func (r *rows) run(own *turn.Ledger) {
	t := r.batch.Tuple(r.input)
	if r.script != nil {
		r.session = r.script.Begin(r.ctx, r.batch, r.ledger, script.Policy{Try: r.try, Fail: r.fail})
		defer r.session.End()
	}
	switch past := t.Past.Get(); {
	case past.Answer != nil:
		r.written, r.failure = &past.Answer.Written, past.Answer.Err
		past.Answer = nil
		t.Past = turn.RareOf(past)
	case r.script != nil && r.script.TakesTimer(t) && !past.Row:
		r.session.RunTimer(r.input)
		return
	case past.Written != nil:
		r.redo(past.Written)
	case past.Row:
		r.replay(t)
	default:
		r.produce(own)
	}
	if r.written != nil {
		r.feed(r.written.Rows)
	}
	if r.session != nil && r.failure == nil {
		r.session.Flush()
		r.dropped = r.dropped || r.count > 0 && r.session.Sent == 0
	}
	if r.failure != nil {
		r.batch.Fail(r.input, r.failure)
	} else {
		r.ledger.Results[r.input].Dropped = r.dropped
	}
}

// replay takes a tuple that is itself a row.
func (r *rows) replay(t *topology.Tuple) {
	stream := t.Parent.Stream
	if r.script != nil && t.Parent.Component != r.c.Ref { // it was another bolt's
		if streams := r.script.Streams; len(streams) == 1 {
			stream = streams[0].Name
		} else {
			r.failure = errors.New("the row does not say which of the bolt's streams it was on")
		}
	}
	r.feed([]turn.Emission{{Stream: stream, Fields: t.Fields, Task: -1, Forwarded: true}})
}

// redo takes the place of a write that an earlier try has done. An update may have taken away
// the bolt's state since, or moved a key that is not the tuple's own.
func (r *rows) redo(written *turn.Written) {
	r.written = written
	for i := 0; r.batch.HasState() && i < len(written.Changes); i++ {
		c := written.Changes[i]
		if key := r.ledger.State.Stored.Locate(c.Key.Value); !key.ID.IsZero() {
			c.Input, c.Key = r.input, new(key.Of(c.Key.Kind))
			r.ledger.State.Add(c)
		}
	}
}

// produce runs the bolt, whose rows go to the script as they come.
func (r *rows) produce(own *turn.Ledger) {
	ctx, stop := context.WithCancel(r.ctx)
	defer stop()
	own.Reset(1, r.ledger.Host).Offset = r.input
	own.Halt, own.SpillAt = nil, script.BatchSize(r.c.Bolt, r.ledger) // the tuple is reached already
	own.Spill = func(emissions []turn.Emission) {
		r.accept(emissions)
		if r.failure != nil {
			stop()
		}
	}
	var changesBefore int
	if own.State != nil {
		changesBefore = len(own.State.List)
	}
	if r.writes {
		r.written = &turn.Written{}
	}
	results, emissions := own.Finish(r.bolt.Execute(ctx, topology.NewBatch([]topology.Tuple{*r.batch.Tuple(r.input)}, r.caller, own)))
	if results[0].Acted {
		r.batch.MarkActed(r.input)
	}
	r.failure, r.dropped = cmp.Or(r.failure, results[0].Err), results[0].Dropped
	if r.failure == nil && r.written != nil && own.State != nil {
		r.written.Changes = slices.Clone(own.State.List[changesBefore:])
	}
	r.accept(emissions)
}

// accept takes the bolt's emits. Those of a write wait, if they can, until it is known to have succeeded.
func (r *rows) accept(emissions []turn.Emission) {
	const overhead = 256
	if r.written == nil {
		r.feed(emissions)
		return
	}
	r.written.Rows = append(r.written.Rows, emissions...)
	r.writtenBytes += turn.Size(emissions) + len(emissions)*overhead
	if r.writtenBytes > MaxWrittenBytes {
		waiting := r.written.Rows
		r.written, r.final = nil, true
		r.feed(waiting)
	}
}

func (r *rows) feed(emissions []turn.Emission) {
	r.many = r.many || r.count+int64(len(emissions)) > 1
	var own []script.Row
	for i := 0; i < len(emissions) && r.failure == nil; i++ {
		e := emissions[i]
		e.Input = r.input
		switch {
		case r.session == nil:
			r.ledger.Add(e)
		case e.Component != "" || e.Err != nil:
			r.session.Send(r.input, e)
		case r.script.Batches:
			own = append(own, r.row(&e))
		default:
			r.session.Take(r.row(&e))
		}
	}
	// A batch for the function process has rows of one stream, so those go together.
	for len(own) > 0 {
		route := own[0].Route
		own = slices.DeleteFunc(own, func(row script.Row) bool {
			if row.Route == route && r.failure == nil {
				r.session.Take(row)
			}
			return row.Route == route
		})
	}
}

func (r *rows) row(e *turn.Emission) script.Row {
	r.count++
	return script.Row{Input: r.input, Number: r.count - 1, Route: script.Route{Stream: e.Stream, Task: e.Task}, Fields: e.Fields, Time: e.Time}
}

// try implements [script.Policy].
func (r *rows) try(run func() error) error {
	err := run()
	if err == nil || !r.many || r.writes || r.ledger.Called || r.ctx.Err() != nil || topology.Classify(err).Kind == topology.KindPermanent {
		return err
	}
	tries := 1
	return cmp.Or(r.ledger.Retry(r.ctx, err, func(context.Context) error {
		err, tries = run(), tries+1
		if tries >= outageTries && err != nil && topology.Classify(err).Kind == topology.KindUnavailable {
			return nil // which ends the step, and leaves err
		}
		return err
	}), err)
}

// fail implements [script.Policy].
func (r *rows) fail(failed []script.Row, err error, mayPass bool) (again bool) {
	if errors.Is(err, context.Canceled) && errors.Is(context.Cause(r.ctx), context.DeadlineExceeded) {
		err = context.DeadlineExceeded
	}
	if r.batch.Tuple(r.input).Past.Get().Row || mayPass && r.mayRetry(err) {
		r.failure = err
		return true
	}
	for _, row := range failed {
		r.session.Send(r.input, turn.Emission{Stream: row.Stream, Fields: row.Fields, Task: -1, Err: err})
	}
	return false
}

// mayRetry reports whether the input can fail. It cannot on its last try if it was written,
// since the replay of its dead letter would write again. Nor can an expired value, whose
// other parts would stay in the state.
func (r *rows) mayRetry(err error) bool {
	t := r.batch.Tuple(r.input)
	if r.written == nil && !r.final && !t.Expired() {
		return true
	}
	if past := t.Past.Get(); r.written != nil && past.Written == nil {
		past.Written = r.written.Clone()
		t.Past = turn.RareOf(past)
	}
	r.final = r.final || r.ledger.GivesUp != nil && r.ledger.GivesUp(r.input, err)
	// A call has no dead letters, and a stopped task writes none.
	return !r.final || r.ledger.Called || errors.Is(err, context.Canceled)
}
