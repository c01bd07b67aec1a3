// Package turn is the engine's side of a turn, which is one call of a bolt's Execute. It has
// what the engine lends the batch, and what it reads back afterwards: each tuple's result,
// the emitted tuples, and the changes to state.
//
// A bolt sees none of this. It works on a topology.Batch, which writes to a [Ledger].
package turn

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/galestream/gale/topology/value"
)

// spillBytes is how much a tuple may emit before [Host.Spill] takes it.
const spillBytes = 4 << 20

// Host is what the engine lends a batch. Every field may be zero.
type Host struct {
	// Halt stops the iteration over the tuples once it is set.
	Halt *atomic.Bool
	// Called says that the batch's tuple is made of a call's parameters.
	Called bool
	// BatchSize, if set, replaces the bolt's own. A script counts its batches in Batches.
	BatchSize int
	Batches   *int
	// Spill takes the emissions of the first tuple whenever there are SpillAt of
	// them, or some mebibytes, so that one tuple can have any number. It must not
	// keep the slice, and it stops the bolt by cancelling its context. After a
	// spill, the iteration ends with that tuple.
	Spill   func([]Emission)
	SpillAt int
	// Progress counts emits and other signs of life, for a timeout that runs from the last one.
	Progress *atomic.Int64
	// Unheard reports whether nothing would see the fields of a tuple on a stream.
	Unheard func(stream string) bool
	// GivesUp reports whether failing tuple i with err would make it a dead letter now.
	GivesUp func(i int, err error) bool
	// Step runs a part of a tuple's work, and Retry repeats one whose first try has failed with
	// err. Both follow the bolt's retry policy, and return the error that the part ends with.
	Step  func(ctx context.Context, try func(context.Context) error) error
	Retry func(ctx context.Context, err error, try func(context.Context) error) error
	// Sleep waits by the worker's clock.
	Sleep func(ctx context.Context, d time.Duration)
	// Waiting is told that the bolt begins to wait for a call, and resume that the call is over.
	Waiting func() (resume func())
	// State is set for a bolt that keeps state.
	State *Changes
	// Inbox is set where the bolt may finish tuples after the turn.
	Inbox *Inbox
}

// Halted reports whether the topology is stopping.
func (h *Host) Halted() bool { return h.Halt != nil && h.Halt.Load() }

// Alive gives a sign of life.
func (h *Host) Alive() {
	if h.Progress != nil {
		h.Progress.Add(1)
	}
}

// Result is what became of one tuple of a batch.
type Result struct {
	// Reached is false if the bolt never got to the tuple, which stays queued.
	Reached bool
	// Skipped says that the engine kept the tuple from the bolt.
	Skipped bool
	// Dropped says that the bolt discarded the tuple on purpose.
	Dropped bool
	// Bundled says that the tuple is in a bundle, and not its first; see [Ledger.Bundles].
	Bundled bool
	// Acted says that this try may have had an effect outside Gale, even if it then failed.
	Acted bool
	// Pending says that the bolt will finish the tuple later. It does not count as reached.
	Pending bool
	Err     error
}

// An emission's Task is -1, an index among the tasks of each direct subscriber, or one of these plus a number.
const (
	// ByID is added to the id of the only task that gets the tuple.
	ByID = 1 << 24
	// ByLot is added to a number that decides each shuffle.
	ByLot = 1 << 25
)

// Emission is one tuple that a bolt emitted.
type Emission struct {
	// Input is the index of the tuple that it derives from.
	Input  int
	Stream string
	Fields value.Value
	// Task is the receiver of a direct emit, and otherwise -1. See also [ByID].
	Task int
	// Time, unless it is zero, is its event time in Unix milliseconds.
	Time int64
	// Forwarded says that Fields are those of the input.
	Forwarded bool
	// Unheard says that it is only counted, and has no Fields.
	Unheard bool
	// Component is set for a row of another bolt, which this one executed.
	Component string
	// Err is set for a row that was rejected, and becomes a dead letter.
	Err error
}

// Size returns the bytes that the emissions' fields take.
func Size(emissions []Emission) (bytes int) {
	for i := range emissions {
		bytes += emissions[i].Fields.Size()
	}
	return bytes
}

// Ledger records one turn after another. It is not safe for concurrent use.
type Ledger struct {
	Host
	// Results has one for each tuple.
	Results []Result
	// Emissions are those that were not spilled, also of tuples that failed.
	Emissions []Emission
	// Bundles has groups of tuples by their first. What is emitted for the first derives from them all.
	Bundles map[int][]int
	// Pending has the tuples that the bolt will finish later.
	Pending []*Pending
	// Offset is the index in State of the batch's first tuple. It is zero unless the batch is
	// a part of a larger one.
	Offset int
	// Running is the tuple that the bolt is working on, or -1 if that is not known. Never set it
	// in deferred code: a goroutine that was given up runs that when the ledger has another turn.
	Running int
	// Settled is how many of the first tuples are known to have their final results and emissions.
	Settled int

	asked   bool // the bolt has gone through the tuples
	reached int  // tuples so far
	bytes   int  // of the emissions
	spilled bool
}

// Reset prepares the ledger for a turn of that many tuples, and returns it.
func (l *Ledger) Reset(tuples int, host Host) *Ledger {
	clear(l.Emissions)
	clear(l.Bundles)
	*l = Ledger{Host: host, Results: append(l.Results[:0], make([]Result, tuples)...), Emissions: l.Emissions[:0], Bundles: l.Bundles, Running: -1}
	return l
}

// Skip keeps tuple i from the bolt, and counts it as reached.
func (l *Ledger) Skip(i int) { l.Results[i] = Result{Reached: true, Skipped: true} }

// Open reports whether the bolt may go on to a further tuple.
func (l *Ledger) Open() bool {
	l.asked = true
	return !l.spilled && !l.Halted()
}

// Reach notes that the bolt has come to tuple i. It returns false if the bolt is to pass over it.
func (l *Ledger) Reach(i int) bool {
	if l.State != nil && !l.State.Claim(l.Offset+i) {
		l.Skip(i)
		return false
	}
	l.Results[i].Reached, l.Running = true, i
	l.reached++
	return true
}

// Add records an emission.
func (l *Ledger) Add(e Emission) {
	l.Emissions = append(l.Emissions, e)
	l.added(e.Fields.Size())
}

// Emit is [Ledger.Add] for the usual emission, which it makes in place, to spare a copy.
func (l *Ledger) Emit(input, task int, stream string, fields value.Value, forwarded bool) {
	l.Emissions = append(l.Emissions, Emission{})
	e := &l.Emissions[len(l.Emissions)-1]
	e.Input, e.Task, e.Stream, e.Fields, e.Forwarded = input, task, stream, fields, forwarded
	l.added(fields.Size())
}

func (l *Ledger) added(size int) {
	l.Alive()
	l.bytes += size
	if l.reached == 1 && l.Spill != nil && (len(l.Emissions) >= l.SpillAt || l.bytes >= spillBytes) {
		l.Spill(l.Emissions)
		clear(l.Emissions)
		l.Emissions, l.bytes, l.spilled = l.Emissions[:0], 0, true
	}
}

// Fail fails tuple i, and takes back its changes to state. It returns false if the tuple had failed already.
func (l *Ledger) Fail(i int, err error) (first bool) {
	r := &l.Results[i]
	if r.Err != nil {
		return false
	}
	*r = Result{Reached: true, Acted: r.Acted, Err: err}
	if l.State != nil {
		l.State.undo(l.Offset + i)
	}
	return true
}

// Settle records what an asynchronous bolt has made of tuple i.
func (l *Ledger) Settle(i int, answer *Answer) {
	l.Results[i].Reached = true
	if answer.Err != nil {
		l.Fail(i, answer.Err)
	}
	for _, e := range answer.Rows {
		e.Input = i
		l.Emissions = append(l.Emissions, e)
	}
}

// GiveUp ends a turn whose Execute will not return. It fails the tuple that is running, if that
// is known. The others that are not settled count as not reached, and so run again.
func (l *Ledger) GiveUp(err error) {
	l.asked = true
	l.Emissions = slices.DeleteFunc(l.Emissions, func(e Emission) bool { return e.Input >= l.Settled })
	for i := l.Settled; i < len(l.Results); i++ {
		if r := &l.Results[i]; !r.Skipped {
			*r = Result{Acted: r.Acted}
		}
		delete(l.Bundles, i)
	}
	switch {
	case l.Running >= 0:
		l.Fail(l.Running, err)
	case len(l.Results) == 1:
		l.Fail(0, err)
	}
}

// Finish takes the error that Execute returned, which fails each tuple that the bolt reached.
// A bolt that never asked for its tuples counts as having reached them all.
func (l *Ledger) Finish(err error) ([]Result, []Emission) {
	for i := range l.Results {
		r := &l.Results[i]
		r.Reached = r.Reached || !l.asked
		if err != nil && r.Reached && r.Err == nil {
			r.Err = err
		}
	}
	return l.Results, l.Emissions
}
