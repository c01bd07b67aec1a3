package worker

import (
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/galestream/gale/internal/backlog"
	"github.com/galestream/gale/internal/queue"
	"github.com/galestream/gale/internal/resume"
	"github.com/galestream/gale/internal/wire"
)

// However short the drain, cancelled tuples get this long to return and parking
// this long to finish: giving up on either would repeat tuples.
const (
	leastToReturn = 500 * time.Millisecond
	leastToPark   = 10 * time.Second
)

// drain stops the topology within limit, and repeats nothing that it can avoid
// repeating. It ends the instance's phases in turn:
//
//	intake    at once: the spouts take nothing new
//	dispatch  after grace, or when nothing moves: no tuple is started, and each
//	          task parks what it holds as soon as its running tuples return
//	work      shortly before the limit: running tuples are cancelled
//	patience  a little later: tuples that ignore that are parked as they are
//
// It returns as soon as every source message has been acknowledged.
func (in *instance) drain(limit, grace time.Duration) error {
	start := time.Now()
	in.intake.end()
	in.awaitLull(start.Add(grace))
	in.halt()
	reserve := min(time.Second, limit/5)
	if !in.drainedWithin(limit - reserve - time.Since(start)) {
		in.work.end()
		if !in.drainedWithin(leastToReturn) {
			in.patience.end()
		}
	}
	done := in.drainedWithin(leastToPark)
	for _, c := range in.components {
		if n := c.parked.Load(); n > 0 {
			in.log.Info("parked tuples in the store; the next start delivers them first", c.field(), zap.Int64("tuples", n))
		}
	}
	if !done {
		return errors.New("the drain ran out of time; what the sources were not told is done will come again")
	}
	return nil
}

func (in *instance) drainedWithin(d time.Duration) bool {
	select {
	case <-in.drained:
		return true
	case <-time.After(d):
		return false
	}
}

// awaitLull waits until the deadline, or until all that is left is waiting for
// something. A wrong guess only parks tuples that could have been delivered.
func (in *instance) awaitLull(deadline time.Time) {
	for last := int64(-1); time.Now().Before(deadline) && !in.drainedWithin(min(50*time.Millisecond, time.Until(deadline))); {
		ended, busy := int64(0), false
		for _, t := range in.bolts {
			t.mu.Lock()
			ended, busy = ended+t.c.acked.Load()+t.c.failed.Load(), busy || t.running > 0
			t.mu.Unlock()
		}
		if !busy && ended == last {
			return
		}
		last = ended
	}
}

func (in *instance) halt() {
	in.halted.Store(true)
	in.dispatch.end()
	for _, t := range in.bolts {
		t.mu.Lock()
		t.space.Broadcast()
		t.mu.Unlock()
	}
}

// park waits for the halt and for the task's running tuples. From then on it
// stores whatever the task holds or receives, in order, and counts that as done.
func (t *boltTask) park() {
	in := t.c.in
	<-in.dispatch.Done()
	select {
	case <-t.idle:
	case <-in.patience.Done():
		t.abandon()
		<-t.idle
	}
	acks := ackBuffer{in: in}
	for in.life.Err() == nil {
		t.mu.Lock()
		entries := t.backlog.Empty()
		t.mu.Unlock()
		if len(entries) > 0 {
			if !t.store(entries) {
				return
			}
			for _, e := range entries {
				acks.add(e.Edge)
			}
			acks.flush()
		}
		select {
		case <-t.wake:
		case <-in.life.Done():
		}
	}
}

func (t *boltTask) store(entries []backlog.Entry) bool {
	in := t.c.in
	tuples := make([]wire.Stored, len(entries))
	for i, e := range entries {
		tuples[i] = wire.Stored{Tuple: e.Tuple, Task: t.index}
	}
	return t.c.persist("parking tuples", func() error {
		n, err := queue.Write(in.life, in.resumeLog, resume.ParkTopic(t.c.Ref, in.round), tuples)
		t.c.parked.Add(int64(n))
		tuples = tuples[n:]
		return err
	})
}

// abandon takes back the tuples of Execute calls that have not returned.
func (t *boltTask) abandon() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, x := range t.executors {
		if x.executing {
			t.c.in.log.Warn("a bolt did not stop when told to; its tuples may be repeated", t.c.field())
			x.abandoned, t.stuck = true, true
			t.backlog.Return(&x.turn, false)
			t.retire()
		}
	}
}
