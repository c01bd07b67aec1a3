package worker

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/galestream/gale/internal/ack"
	"github.com/galestream/gale/internal/backlog"
	"github.com/galestream/gale/internal/beacon"
	"github.com/galestream/gale/internal/durable"
	"github.com/galestream/gale/internal/progress"
	"github.com/galestream/gale/internal/queue"
	"github.com/galestream/gale/internal/wire"
	"github.com/galestream/gale/topology"
)

// queueTask is the stored queue of a durable input. There is one for the edge, beside
// the bolt's first task, and the grouping applies to what it reads back. So a backlog
// keeps its order, and needs nothing done to it, when the bolt is scaled.
type queueTask struct {
	station *station
	c       *component
	source  *source
	queue   atomic.Pointer[durable.Queue] // set before opened is closed
	opened  chan struct{}
	wake    chan struct{}
	taken   beacon.Beacon
	// recovered is the queue's mark when it was opened.
	recovered uint64

	mu      sync.Mutex
	arrived []backlog.Entry
	bytes   int
	tracks  []topology.Track // as last seen
	passage progress.Passage
}

func newQueueTask(s *station) *queueTask {
	return &queueTask{
		station: s, c: s.c, source: newSource(s.c.in, s.first, s.window, false),
		opened: make(chan struct{}), wake: make(chan struct{}, 1),
	}
}

func (t *queueTask) trees() *source { return t.source }
func (t *queueTask) local() bool    { return true }
func (t *queueTask) room() int      { return firstShare }

func (t *queueTask) put(entries []backlog.Entry) {
	in := t.c.in
	for {
		taken := t.taken.Changed()
		if t.mu.Lock(); len(t.arrived) < backlog.MaxQueued && t.bytes < maxRecordBytes || in.halted.Load() {
			break
		}
		t.mu.Unlock()
		select {
		case <-taken:
		case <-in.dispatch.Done():
		}
	}
	t.arrived = append(t.arrived, entries...)
	for i := range entries {
		t.bytes += entries[i].Fields.Size()
	}
	t.mu.Unlock()
	poke(t.wake)
}

func (t *queueTask) keep() {
	c, in, input := t.c, t.c.in, t.station.input
	log := in.store.Log(in.plan.Name, durable.LogName(c.Ref, input.From))
	var q *durable.Queue
	if !c.persist("opening its backlog", func() (err error) {
		q, err = durable.Open(in.life, log, t.station.window, input.MaxBacklog)
		return err
	}) {
		return
	}
	t.recovered = q.Mark()
	t.queue.Store(q)
	close(t.opened)
	defer q.Close() // only after a crash is there anything to save, and that may repeat
	var entries []backlog.Entry
	for {
		if in.await(t.wake, in.life.Done()); in.life.Err() != nil {
			return
		}
		t.mu.Lock()
		entries, t.arrived, t.bytes = t.arrived, entries[:0], 0
		isStale := stale(t.tracks)
		t.mu.Unlock()
		acks := ackBuffer{in: in}
		entries = slices.DeleteFunc(entries, func(e backlog.Entry) (drop bool) {
			if drop = isStale(&e); drop { // it would come out behind the floor, which a restart forgets
				acks.add(e.Edge)
			}
			return drop
		})
		acks.flush()
		if t.taken.Notify(); !t.store(q, entries) {
			return
		}
		clear(entries)
	}
}

// store reports false if the instance ended first.
func (t *queueTask) store(q *durable.Queue, entries []backlog.Entry) bool {
	c, in := t.c, t.c.in
	tuples, acks := make([]wire.Stored, len(entries)), ackBuffer{in: in}
	for i := range entries {
		tuples[i] = wire.Stored{Tuple: entries[i].Tuple, Time: time.UnixMilli(entries[i].Born)}
	}
	for len(tuples) > 0 {
		freed, n := q.Freed.Changed(), 0
		if !c.persist("storing its backlog", func() (err error) {
			in.permit.await(in.life.Done())
			// A drain must be able to finish, and reading waits for the parked tuples.
			if n, err = q.Append(in.life, tuples, in.halted.Load() || in.parkedSent.Err() == nil); errors.Is(err, durable.ErrFull) {
				return nil
			}
			return err
		}) {
			return false
		}
		if n == 0 {
			select {
			case <-freed:
			case <-in.dispatch.Done():
			}
		}
		for _, e := range entries[:n] {
			acks.add(e.Edge)
		}
		acks.flush()
		tuples, entries = tuples[n:], entries[n:]
	}
	return true
}

// send stops at once in a drain, since what it leaves is stored already.
func (t *queueTask) send() {
	c, in := t.c, t.c.in
	reading := newPhase(in.intake)
	defer reading.end()
	defer context.AfterFunc(in.sending, reading.end)()
	select {
	case <-t.opened:
	case <-reading.Done():
		return
	}
	if !in.awaitParkedSent() {
		return
	}
	q, out := t.queue.Load(), newOutputs(c, 0)
	onward := out.routeTo(c, t.station.input)
	t.source.serve(func() {
		var edges []ack.Edge
		for room := t.source.awaitRoom(reading); room > 0; room = t.source.awaitRoom(reading) {
			if in.pacer != nil && !t.hasUnread(q) { // Read would wait out of the pacer's sight
				in.await(nil, reading.Done())
				continue
			}
			var items []queue.Item
			in.permit.await(reading.Done())
			c.persistWithin(reading, "reading its backlog", func() (err error) { items, err = q.Read(reading, room); return err })
			edges = t.source.track(edges[:0], len(items), func(i int) (uint64, int) { return items[i].Ref, items[i].Fields.Size() })
			for i, item := range items {
				e := backlog.Entry{Tuple: item.Tuple, Edge: edges[i], Born: item.Time.UnixMilli()}
				e.Origin.Recovered = e.Origin.Recovered || item.Record() <= t.recovered
				out.child = e
				out.deliver(&onward, &out.child, &e.Edge, -1)
				out.done(&e)
			}
			out.flush()
		}
	}, func(refs []uint64) bool {
		defer t.release(q)
		return c.persist("deleting from its backlog", func() error { return q.Ack(in.life, refs) })
	})
	_ = q.Close() // now, so that the next owner finds the marks; if it fails, some tuples repeat
}

// hasUnread may say no while tuples are being acknowledged, but never says yes wrongly.
func (t *queueTask) hasUnread(q *durable.Queue) bool {
	read, _ := t.source.pending()
	return q.Left() > int64(read)
}

func (t *queueTask) follow(v view) {
	if q := t.queue.Load(); q != nil {
		t.mu.Lock()
		t.tracks = v.tracks
		t.passage.Offer(q.Mark(), t.station.passable(v.reports))
		t.mu.Unlock()
		t.release(q)
	}
}

func (t *queueTask) release(q *durable.Queue) {
	t.mu.Lock()
	news := t.passage.Release(q.Finished())
	t.mu.Unlock()
	t.c.in.pass(t.source.number, news)
}

func (t *queueTask) quiet(bool) bool {
	q := t.queue.Load()
	return q != nil && q.Finished() >= q.Mark()
}

func (t *queueTask) addTo(s *ComponentStatus) {
	if q := t.queue.Load(); q != nil {
		s.Backlog += q.Left()
	}
}
