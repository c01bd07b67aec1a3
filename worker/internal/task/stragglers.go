package task

import (
	"github.com/galestream/gale/internal/backlog"
	"github.com/galestream/gale/internal/store"
	"github.com/galestream/gale/internal/stored/resume"
	"github.com/galestream/gale/internal/wire"
	"github.com/galestream/gale/worker/internal/control"
	"github.com/galestream/gale/worker/internal/keyed"
)

// stragglers lets a source go on past the few tuples that a task is holding.
//
// A source that counts by position cannot commit past its oldest unfinished message. So the task
// parks a copy of each tuple that is retrying or waiting, and gives the source its share back.
// The tuple stays in the backlog, in its place, as the root of a tree of the task's own. When that
// tree is complete, the copy is deleted. After a crash the copy comes back like any parked tuple.
//
// The task's mu guards all of this.
type stragglers struct {
	wake chan struct{} // nil until the first is wanted
	gone chan struct{} // closed when the goroutine that stores and deletes has returned

	wanted, closed bool
	count          int          // of the copies
	finished       []*straggler // whose copies are to be deleted
}

type straggler struct {
	entry backlog.Entry // with the source's share
	place store.Place   // of its copy
}

// ParkStragglers has the task park the tuples that it is holding. It does not wait.
func (t *Task) ParkStragglers() {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := &t.stragglers
	if s.closed || t.backlog.Held() == 0 {
		return
	}
	if s.wake == nil {
		s.wake, s.gone = make(chan struct{}, 1), make(chan struct{})
		go t.tendStragglers() // AwaitStragglers waits for it
	}
	s.wanted = true
	control.Poke(s.wake)
}

// AwaitStragglers parks no more of them, and waits until those that are parked are done, or have
// been parked for good by a drain.
func (t *Task) AwaitStragglers() {
	t.mu.Lock()
	s := &t.stragglers
	s.closed = true
	t.mu.Unlock()
	if s.wake != nil {
		control.Poke(s.wake)
		<-s.gone
	}
}

func (t *Task) tendStragglers() {
	s, life := &t.stragglers, t.run.Life
	defer close(s.gone)
	log := resume.Log(t.run.Store, t.run.Topology)
	for life.Going() {
		fresh, finished, over := t.takeStragglers()
		if over || !t.storeStragglers(log, fresh) {
			return
		}
		for _, done := range finished {
			if !t.c.Persist("deleting delivered tuples", func() error { return log.Delete(life, done.place) }) {
				return
			}
		}
		if len(finished) > 0 {
			t.mu.Lock()
			s.count -= len(finished)
			t.mu.Unlock()
			t.Tracker.CountStragglers(t.c.Node, -len(finished))
			continue
		}
		select {
		case <-s.wake:
		case <-life.Done():
		}
	}
}

// takeStragglers gives the held tuples trees of their own, if that is wanted, and returns them.
// It also returns those that have finished since the last call.
func (t *Task) takeStragglers() (fresh, finished []*straggler, over bool) {
	stale := t.Tracker.StaleAtSpouts()
	t.mu.Lock()
	defer t.mu.Unlock()
	s := &t.stragglers
	if s.wanted && !s.closed && !t.run.Halted() {
		t.backlog.SwapHeld(func(e *backlog.Entry) {
			if keyed.CameDue(e) || stale(e) { // the first is in no tree, and the second must stay recognisable
				return
			}
			one := &straggler{entry: *e}
			fresh = append(fresh, one)
			e.Origin.Parked, e.Share = e.Origin.Track != 0, t.Relay.Begin(func() {
				t.mu.Lock()
				defer t.mu.Unlock()
				s.finished = append(s.finished, one)
				control.Poke(s.wake)
			})
		})
	}
	finished, s.finished, s.wanted, s.count = s.finished, nil, false, s.count+len(fresh)
	return fresh, finished, s.closed && s.count == 0
}

// storeStragglers parks the copies, and returns their shares. It returns false if the run's life ended first.
func (t *Task) storeStragglers(log *store.Log, fresh []*straggler) bool {
	if len(fresh) == 0 {
		return true
	}
	t.Tracker.CountStragglers(t.c.Node, len(fresh))
	acks, topic := t.Routes.NewAcks(), t.Parking.Topic(t.c.Ref, t.run.Round)
	for _, one := range fresh {
		t.run.Lease.Pass(t.run.Life)
		record := wire.EncodeStored([]wire.Stored{t.parked(&one.entry)}) // one each, so that it can be deleted alone
		if t.run.Aborted() || !t.c.Persist("parking tuples", func() (err error) {
			one.place, err = log.Append(t.run.Life, topic, record)
			return err
		}) {
			return false
		}
		acks.Add(one.entry.Share)
		one.entry = backlog.Entry{}
	}
	acks.Flush()
	return true
}
