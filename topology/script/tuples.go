package script

import (
	"slices"
	"time"

	"github.com/galestream/gale/topology"
)

// tuples is the batch of a script bolt, whose rows are its input tuples.
type tuples struct {
	*session
	waiting []item // for process
	bytes   int
	// postponed says that a tuple will be run again.
	postponed bool
}

func (s *session) runTuples() {
	ts := &tuples{session: s}
	start, count := time.Now(), 0
	for i, t := range s.outer.All() {
		if count++; !s.batches && (count-1)%s.size == 0 {
			s.countBatch()
		}
		ts.take(i, t)
		if s.batches && ts.endsBatch(i) {
			ts.flush()
		}
		// A waiting batch could fail, and hold back a key, after a later tuple was
		// reached. So batches end before the next tuple, which must not be skipped.
		if ts.postponed && (s.batches || s.ctx.Err() != nil) {
			break
		}
		if (len(ts.waiting) == 0 || s.perRow) && time.Since(start) > turn {
			break
		}
	}
	ts.flush()
}

func (ts *tuples) take(i int, t *topology.Tuple) {
	it := item{input: i, route: route{topology.DefaultStream, -1}, given: t.Fields}
	var rowNo int64
	if !ts.host.Called {
		rowNo = ts.taken.Add(1) - 1
	}
	switch err := ts.processRow(rowNo, &it); {
	case err != nil:
		ts.fail([]item{it}, err)
	case ts.batches:
		it.sent = slices.Clone(it.sent)
		ts.waiting, ts.bytes = append(ts.waiting, it), ts.bytes+it.row.Size()
	case ts.sendRow(&it) == 0:
		ts.outer.Drop(i)
	}
}

func (ts *tuples) endsBatch(i int) bool {
	return len(ts.waiting) >= ts.size || ts.bytes >= maxBatchBytes ||
		i+1 < ts.outer.Len() && ts.outer.Tuple(i).Scope().Parent != ts.outer.Tuple(i+1).Scope().Parent
}

func (ts *tuples) flush() {
	if len(ts.waiting) > 0 {
		ts.countBatch()
		ts.process(ts.waiting, ts)
		ts.waiting, ts.bytes = ts.waiting[:0], 0
	}
}

func (ts *tuples) succeed(items []item, sent []topology.Emission) {
	inputs := make([]int, len(items))
	for i := range items {
		inputs[i] = items[i].input
	}
	nothing := ts.sendBatch(items, sent) == 0
	if !nothing {
		ts.outer.Bundle(inputs)
	}
	for i := range items {
		if it := &items[i]; nothing || it.row.IsNull() && len(it.sent) == 0 {
			ts.outer.Drop(it.input)
		}
	}
}

func (ts *tuples) fail(items []item, err error) {
	for i := range items {
		ts.outer.Fail(items[i].input, err)
	}
	if ts.mayPass(err) {
		// Their numbers go to the next tuples, which are usually these again.
		if ts.postponed = true; !ts.host.Called && ts.task.Concurrency <= 1 {
			ts.taken.Add(-int64(len(items)))
		}
	}
}

// persist leaves retries to the worker, which has each tuple by itself.
func (ts *tuples) persist(try func() error) error { return try() }
