package queue

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/galestream/gale/internal/wire"
	"github.com/galestream/gale/topology/beat"
)

// A log knows how many records it has, but not how many messages are in them. So the records that
// the reader has not reached are read once more, to count them, at no more than this pace.
const (
	countEvery   = 250 * time.Millisecond
	countRecords = 64
)

// census is what is known of the records after a reader's cursor. The reader's mu guards it.
type census struct {
	// passed is the last record that the reader has taken, and counted the last that was counted.
	passed, counted uint64
	// ahead is the messages in the records between those two.
	ahead int
	// uncounted is an estimate of the messages in later records.
	uncounted int
	// records and messages are all that were ever counted. Their ratio gives the estimate.
	records, messages int
}

// pass notes that the reader has taken a record with n messages to do.
func (c *census) pass(seq uint64, n int) {
	c.passed = seq
	if seq <= c.counted {
		c.ahead -= n
	} else {
		c.uncounted = max(c.uncounted-n, 0)
	}
}

// Stored returns how many messages are in the queue and not done, as far as [Spout.Count] has found.
func (q *Spout) Stored() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.unacked + q.census.ahead + q.census.uncounted
}

// Count keeps [Spout.Stored] up to date, in the background, until ctx ends or stop is called.
// It does nothing while the queue does not change.
func (q *Spout) Count(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var counting sync.WaitGroup
	counting.Go(func() { q.count(ctx) })
	return func() {
		cancel()
		counting.Wait()
	}
}

func (q *Spout) count(ctx context.Context) {
	for ctx.Err() == nil {
		changed := q.changed.Changed()
		if q.countSome(ctx) {
			select {
			case <-changed:
			case <-ctx.Done():
			}
		}
		beat.Sleep(ctx, countEvery)
	}
}

// countSome reports whether it has counted all. Errors are left for the reader to meet and report.
func (q *Spout) countSome(ctx context.Context) (all bool) {
	c := &q.census
	for range countRecords {
		q.mu.Lock()
		after := max(c.passed, c.counted)
		q.mu.Unlock()
		record, err := q.log.Next(ctx, ">", after)
		if record == nil {
			if err == nil {
				q.estimate(0)
			}
			return err == nil
		}
		tuples, err := wire.DecodeStored(record.Data)
		if err != nil {
			return true
		}
		q.acking.Lock()
		refs, err := q.undone(ctx, record.Seq, len(tuples))
		q.acking.Unlock()
		if err != nil {
			return false
		}
		q.mu.Lock()
		if record.Seq > c.passed {
			c.counted, c.ahead, c.uncounted = record.Seq, c.ahead+len(refs), max(c.uncounted-len(refs), 0)
		}
		c.records, c.messages = c.records+1, c.messages+len(tuples)
		q.mu.Unlock()
	}
	if last, err := q.log.Last(ctx); err == nil {
		q.estimate(last)
	}
	return false
}

// estimate takes the uncounted records, up to the last, to be like the counted ones.
func (q *Spout) estimate(last uint64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	c := &q.census
	records := last - min(last, max(c.passed, c.counted))
	c.uncounted = int(math.Round(float64(records) * float64(c.messages) / float64(max(c.records, 1))))
}
