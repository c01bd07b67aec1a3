package topology

import (
	"iter"
	"sync/atomic"

	"github.com/galestream/gale/topology/value"
)

// Batch is the tuples of one [Bolt.Execute] call, and what became of each.
// Tuples are named by the index that [Batch.All] gives. A Batch is not safe for
// concurrent use.
type Batch struct {
	tuples    []Tuple
	results   []Result
	emissions []Emission
	stalled   map[uint64]struct{} // keys with a tuple that will be run again
	halt      *atomic.Bool
	iterated  bool
}

// Result is what became of one tuple of a batch.
type Result struct {
	// Reached is false if the bolt never got to the tuple, which stays queued.
	Reached bool
	// Dropped says that the bolt discarded the tuple on purpose.
	Dropped bool
	Err     error
}

// Emission is one tuple that a bolt emitted.
type Emission struct {
	// Input is the index of the tuple that it derives from.
	Input  int
	Stream string
	Fields value.Value
	// Task is the receiver of a direct emit, and otherwise -1.
	Task int
	// Forwarded says that Fields are those of the input.
	Forwarded bool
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
		b.iterated = true
		for i := range b.tuples {
			t := &b.tuples[i]
			if b.halt != nil && b.halt.Load() {
				return
			}
			if len(b.stalled) > 0 {
				if _, stalled := b.stalled[t.Key]; stalled {
					continue
				}
			}
			b.results[i].Reached = true
			if !yield(i, t) {
				return
			}
		}
	}
}

// Emit emits an object on a declared stream, as a result of tuple i. It is sent
// when Execute returns, and only if that tuple did not fail.
func (b *Batch) Emit(i int, stream string, fields value.Value) {
	b.EmitDirect(i, -1, stream, fields)
}

// EmitDirect is [Batch.Emit] to one task, counted from 0, of each bolt that
// subscribes with the direct grouping.
func (b *Batch) EmitDirect(i, task int, stream string, fields value.Value) {
	b.emissions = append(b.emissions, Emission{Input: i, Stream: stream, Fields: fields, Task: task})
}

// Forward emits tuple i as it is.
func (b *Batch) Forward(i int, stream string) {
	b.emissions = append(b.emissions, Emission{Input: i, Stream: stream, Fields: b.tuples[i].Fields, Task: -1, Forwarded: true})
}

// Drop counts tuple i as discarded on purpose.
func (b *Batch) Drop(i int) { b.results[i].Dropped = true }

// Fail fails tuple i, as [Classify] says of err. The first failure counts.
func (b *Batch) Fail(i int, err error) {
	if b.results[i].Err != nil {
		return
	}
	b.results[i] = Result{Reached: true, Err: err}
	if key := b.tuples[i].Key; key != 0 && Classify(err).Kind != KindPermanent {
		if b.stalled == nil {
			b.stalled = map[uint64]struct{}{}
		}
		b.stalled[key] = struct{}{}
	}
}

// Reset prepares b for an Execute call. Iteration stops once halt, which may be
// nil, is set. Reset and Finish are for whoever runs a bolt, not for bolts.
func (b *Batch) Reset(tuples []Tuple, halt *atomic.Bool) {
	clear(b.emissions)
	clear(b.stalled)
	b.tuples, b.halt, b.iterated = tuples, halt, false
	b.results = append(b.results[:0], make([]Result, len(tuples))...)
	b.emissions = b.emissions[:0]
}

// Finish takes the error that Execute returned, and gives each tuple's result
// and everything emitted, by failed tuples too. Both last until the next Reset.
func (b *Batch) Finish(err error) ([]Result, []Emission) {
	for i := range b.results {
		r := &b.results[i]
		r.Reached = r.Reached || !b.iterated
		if err != nil && r.Reached && r.Err == nil {
			r.Err = err
		}
	}
	return b.results, b.emissions
}
