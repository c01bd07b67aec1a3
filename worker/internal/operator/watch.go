package operator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/galestream/gale/internal/lang/limits"
	"github.com/galestream/gale/internal/stored/crash"
	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/topology"
)

// errChained stops a run of jq or JavaScript on a goroutine that must not be lost to it.
var errChained = errors.New("it cannot run in a chain")

// Watch looks after the user code that one goroutine runs, turn after turn, so that a tuple which
// ends or hangs the worker harms no other. It implements [limits.Owner].
type Watch struct {
	// OnRunaway takes the place of Invoke's return if a run of jq or JavaScript cannot be stopped.
	// It is called on another goroutine, and the watch cannot be used again.
	//
	// Without it the goroutine is one that cannot be spared, so such code is not run at all.
	OnRunaway func(Outcome)

	o           *Operator
	guard       limits.Guard
	lastMessage topology.ID
	interpreted atomic.Bool

	// These are of the turn under way.
	call   Invocation
	cancel context.CancelCauseFunc
	// checking is the emission whose checks are running, once the bolt has returned with outcome.
	checking *turn.Emission
	outcome  Outcome

	mu    sync.Mutex // a bolt may compute on several goroutines
	note  crash.Note // its Prints are nil if the turn needs none
	pad   *crash.Pad // nil until the note is first written
	depth int        // of the stretches of computing under way
}

// NewWatch returns a watch for one goroutine.
func (o *Operator) NewWatch(onRunaway func(Outcome)) *Watch {
	w := &Watch{OnRunaway: onRunaway, o: o}
	w.guard.Owner = w
	return w
}

// Interpreted reports whether the last turn has come to jq or JavaScript that could hang. A
// query that ends within its free steps does not count.
func (w *Watch) Interpreted() bool { return w.interpreted.Load() }

// Refused reports whether the last turn came to such code and could not run it, for want of
// OnRunaway. Its results are then void.
func (w *Watch) Refused() bool { return w.OnRunaway == nil && w.Interpreted() }

// screen decides how a turn's tuples may run, after a death. If they must not run as they
// are, it returns the turn's outcome.
func (w *Watch) screen(tuples []topology.Tuple) (refusal Outcome) {
	q, noting := w.o.inquest, w.o.inquest.noting()
	w.interpreted.Store(false)
	w.note = crash.Note{}
	if !noting && (!q.open() || len(q.Suspects) == 0) {
		return refusal
	}
	prints := q.prints(tuples)
	suspect := slices.ContainsFunc(prints, q.suspects)
	switch {
	case suspect && len(tuples) > 1:
		return Outcome{Isolate: true}
	case slices.ContainsFunc(prints, func(print uint64) bool { return q.Culprits[print] }):
		w.o.Contained.Add(1)
		return Outcome{Err: errDeadly}
	case suspect:
		q.awaitTrial()
		fallthrough
	case noting:
		w.note = crash.Note{Round: w.o.Run.Round, Alone: suspect, Prints: prints}
		q.count(tuples, &w.lastMessage)
	}
	w.guard.Alone.Store(suspect)
	return refusal
}

// endTurn gives back what the turn has used.
func (w *Watch) endTurn() {
	if w.pad != nil {
		w.o.inquest.returnPad(w.pad)
	}
	if w.note.Alone {
		w.guard.Alone.Store(false)
		if r := w.call.Ledger.Results[0]; r.Reached && r.Err == nil && w.outcome.Err == nil && !w.Refused() {
			for _, print := range w.note.Prints { // or each message that is like it would run alone
				w.o.inquest.cleared.Store(print, nil)
			}
		}
	}
	w.pad, w.call, w.cancel, w.checking = nil, Invocation{}, nil, nil
}

// check makes the bolt's checks on what it has emitted, and ends the turn.
func (w *Watch) check(call Invocation, outcome Outcome) Outcome {
	w.call, w.outcome = call, outcome
	if emissions := call.Ledger.Emissions; len(w.o.Bolt.Checks) > 0 {
		ctx := limits.WithGuard(w.o.Run.Life, &w.guard)
		for i := range emissions {
			w.checking = &emissions[i]
			w.o.check(ctx, call.Tuples, w.checking)
		}
	}
	w.endTurn()
	return outcome
}

// beginOwn says that the bolt's Go code is computing. Only one suspect in the process does so at a
// time, since a death blames all whose notes are standing.
func (w *Watch) beginOwn() {
	if w.note.Alone && !w.guard.Reserve(w.o.Run.Work) {
		w.note.Prints = nil
	}
	w.beginNoted()
}

// endOwn follows beginOwn.
func (w *Watch) endOwn() {
	w.End()
	w.guard.Unreserve()
}

// waiting implements [turn.Host.Waiting].
func (w *Watch) waiting() (resume func()) {
	w.endOwn()
	return w.beginOwn
}

// Begin implements [limits.Owner].
func (w *Watch) Begin() error {
	if !w.interpreted.Load() { // which is cheaper than a store for each run
		w.interpreted.Store(true)
	}
	if w.OnRunaway == nil {
		return errChained
	}
	w.beginNoted()
	return nil
}

// beginNoted stores the turn's note, if it has one and that is not standing.
func (w *Watch) beginNoted() {
	if w.note.Prints == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.depth++
	if w.pad == nil {
		w.pad = w.o.inquest.takePad()
	} else if !w.note.Alone || w.depth > 1 {
		return
	}
	_ = w.pad.Write(w.o.Run.Work, w.note) // without it, finding a culprit only takes another death
}

// End implements [limits.Owner]. A suspect that waits, as for an answer, is not to blame for a
// death meanwhile.
func (w *Watch) End() {
	if w.note.Prints == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.depth--
	if w.note.Alone && w.depth == 0 {
		w.o.PersistWithin(w.o.Run.Life, "withdrawing a note", func() error { return w.pad.Write(w.o.Run.Life, crash.Note{}) })
	}
}

// Overweight implements [limits.Owner].
func (w *Watch) Overweight() { w.o.Contained.Add(1) }

// Runaway implements [limits.Owner]. It fails the tuple that is running, or rejects the row that is
// being checked.
func (w *Watch) Runaway() {
	err := &topology.Failure{Err: fmt.Errorf("%w, or for one step on very large values", limits.TooSlow()), MayHaveActed: true}
	w.o.Contained.Add(1)
	w.o.Log.Warn("a run of jq or JavaScript cannot be stopped, and is left behind", w.o.Field())
	w.o.OnRunaway()
	call, outcome := w.call, w.outcome
	if w.checking != nil {
		w.checking.Err = fmt.Errorf("a check could not be made: %w", err)
	} else {
		w.cancel(err)
		call.Ledger.GiveUp(err)
		// If the tuple is not known, it is found when each runs in a batch of its own.
		outcome = Outcome{Lost: true, TimedOut: call.Ledger.Running < 0}
	}
	w.mu.Lock()
	w.depth = min(w.depth, 1) // whatever the lost goroutine had begun ends here
	w.mu.Unlock()
	w.endOwn()
	w.endTurn()
	w.OnRunaway(w.o.NewWatch(w.OnRunaway).check(call, outcome))
}
