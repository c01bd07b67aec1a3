package task

import (
	"slices"
	"time"

	"github.com/galestream/gale/internal/ack"
	"github.com/galestream/gale/internal/backlog"
	"github.com/galestream/gale/internal/stored/queue"
	"github.com/galestream/gale/internal/stored/resume"
	"github.com/galestream/gale/internal/trace"
	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/internal/wire"
	"github.com/galestream/gale/worker/internal/keyed"
	"github.com/galestream/gale/worker/internal/route"
)

// park waits for the halt and for the task's running tuples. From then on it stores whatever
// the task holds or receives, in order, and counts that as done.
func (t *Task) park() {
	<-t.run.Dispatch.Done()
	select {
	case <-t.idle:
	case <-t.run.Patience.Done():
		t.abandon()
	}
	select { // an executor that is stuck in a chain, in another task's bolt, never retires
	case <-t.idle:
	case <-t.run.Life.Done():
	}
	t.awaitPending()
	acks := t.Routes.NewAcks()
	for {
		t.run.Lease.Pass(t.run.Life) // past the lease, others may have delivered these tuples
		if !t.run.Life.Going() || t.run.Aborted() {
			return
		}
		t.mu.Lock()
		t.takeNews()
		// A cell that has come due is still in the state, and does so again.
		entries := slices.DeleteFunc(t.backlog.Empty(), func(e backlog.Entry) bool { return keyed.CameDue(&e) })
		t.mu.Unlock()
		if len(entries) > 0 {
			t.Tracker.BeginParking()
			if !t.store(entries, &acks) {
				return
			}
		}
		select {
		case <-t.wake:
		case <-t.run.Life.Done():
		}
	}
}

// store parks tuples, and acknowledges those that are stored even if the rest find no room.
// It returns false if the run's life ended first.
func (t *Task) store(entries []backlog.Entry, acks *route.Acks) bool {
	var tuples []wire.Stored
	var shares []ack.Share
	stale := t.Tracker.StaleAtSpouts() // once a tuple is parked, that could no longer be told
	for _, e := range entries {
		if stale(&e) {
			acks.Add(e.Share)
		} else {
			tuples, shares = append(tuples, t.parked(&e)), append(shares, e.Share)
			t.c.TraceStep(trace.Process, &e.Tuple, t.Index, trace.Parked, 0)
		}
	}
	log, topic := resume.Log(t.run.Store, t.run.Topology), t.Parking.Topic(t.c.Ref, t.run.Round)
	return t.c.Persist("parking tuples", func() error {
		n, err := queue.Write(t.run.Life, log, topic, tuples)
		t.c.Parked.Add(int64(n))
		for _, share := range shares[:n] {
			acks.Add(share)
		}
		acks.Flush()
		tuples, shares = tuples[n:], shares[n:]
		return err
	})
}

// parked returns the stored form of a tuple that the task holds.
func (t *Task) parked(e *backlog.Entry) wire.Stored {
	stored := wire.Stored{Tuple: e.Tuple, Task: t.Index, Time: time.UnixMilli(e.Born)}
	if past := e.Past.Get(); past.Answer != nil && past.Answer.Err == nil { // the bolt must not get it again
		past.Written = &past.Answer.Written
		stored.Past = turn.RareOf(past)
	}
	return stored
}

// abandon takes back the tuples of Execute calls that have not returned.
func (t *Task) abandon() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, x := range t.executors {
		if !x.executing {
			continue
		}
		t.c.Log.Warn("a bolt did not stop when told to; its tuples may be repeated", t.c.Field())
		x.abandoned, t.stuck = true, true
		taken := backlog.Turn{Entries: slices.Clone(x.turn.Entries)} // the executor may still be reading its own
		for i := range taken.Entries {
			taken.Entries[i].MayHaveActed = true
		}
		t.backlog.Return(&taken, false)
		t.retire()
	}
}
