package source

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
	"github.com/galestream/gale/internal/progress"
	"github.com/galestream/gale/internal/stored/durable"
	"github.com/galestream/gale/internal/stored/queue"
	"github.com/galestream/gale/internal/trace"
	"github.com/galestream/gale/internal/wire"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/worker/internal/component"
	"github.com/galestream/gale/worker/internal/control"
	"github.com/galestream/gale/worker/internal/graph"
	"github.com/galestream/gale/worker/internal/observe"
	"github.com/galestream/gale/worker/internal/pump"
	"github.com/galestream/gale/worker/internal/route"
	"github.com/galestream/gale/worker/internal/tracking"
)

// Senders wait while a durable input has this much that it has yet to store.
const maxArrivedBytes = 8 << 20

// DurableInput is the stored queue on one input of a bolt. There is one for the edge, beside
// the bolt's first task, and the grouping applies to what it reads back. So a backlog keeps
// its order, and needs nothing done to it, when the bolt is scaled.
type DurableInput struct {
	domain  *graph.Domain
	routes  *route.Table
	tracker *tracking.Tracker
	c       *component.Component
	run     *control.Run
	pump    *pump.Pump

	queue     atomic.Pointer[durable.Queue] // set before opened is closed
	recovered uint64                        // the queue's mark when it was opened
	opened    chan struct{}
	wake      chan struct{} // tuples have arrived
	taken     beacon.Beacon // they are being stored

	mu         sync.Mutex
	arrived    []backlog.Entry
	bytes      int
	partitions []topology.Track // as last seen
	passage    progress.Passage
}

// NewDurableInput returns the task of a domain of the kind [graph.Queue].
func NewDurableInput(domain *graph.Domain, routes *route.Table, tracker *tracking.Tracker) *DurableInput {
	c := routes.Components[domain.Node.Place]
	return &DurableInput{
		domain: domain, routes: routes, tracker: tracker, c: c, run: c.Run, opened: make(chan struct{}), wake: make(chan struct{}, 1),
		pump: pump.New(c.Run, pump.Options{Source: domain.First, Window: domain.Window, Followed: domain.Followed()}),
	}
}

// Pump returns the source of the trees of what is read back.
func (d *DurableInput) Pump() *pump.Pump { return d.pump }

// Room implements [route.Target]. No shuffle leads to a queue.
func (d *DurableInput) Room() int { return route.FirstRoom }

// Put implements [route.Target].
func (d *DurableInput) Put(entries []backlog.Entry) {
	for {
		taken := d.taken.Changed()
		d.mu.Lock()
		if len(d.arrived) < backlog.MaxQueued && d.bytes < maxArrivedBytes || d.run.Halted() {
			break
		}
		d.mu.Unlock()
		select {
		case <-taken:
		case <-d.run.Dispatch.Done():
		}
	}
	d.arrived = append(d.arrived, entries...)
	for i := range entries {
		d.bytes += entries[i].Fields.Size()
	}
	d.mu.Unlock()
	control.Poke(d.wake)
}

// Keep stores what arrives, and acknowledges it, until the run's life ends.
func (d *DurableInput) Keep() {
	life, input := d.run.Life, d.domain.Input
	log := d.run.Store.Log(d.run.Topology, durable.LogName(d.c.Ref, input.From))
	var q *durable.Queue
	if !d.c.Persist("opening its backlog", func() (err error) {
		q, err = durable.Open(life, log, d.domain.Window, input.MaxBacklog)
		return err
	}) {
		return
	}
	d.recovered = q.Mark()
	d.queue.Store(q)
	close(d.opened)
	defer q.Close() // only after a crash is there anything to save, and that may repeat
	var entries []backlog.Entry
	acks := d.routes.NewAcks()
	for {
		d.run.Await(life, d.wake)
		if !life.Going() {
			return
		}
		d.mu.Lock()
		entries, d.arrived, d.bytes = d.arrived, entries[:0], 0
		stale := tracking.Stale(d.partitions)
		d.mu.Unlock()
		// A stale tuple would come out behind the committed offset, which a restart forgets.
		entries = slices.DeleteFunc(entries, func(e backlog.Entry) bool {
			if stale(&e) {
				acks.Add(e.Share)
				return true
			}
			return false
		})
		acks.Flush()
		d.taken.Notify()
		if !d.store(q, entries, &acks) {
			return
		}
		clear(entries)
	}
}

// store returns false if the run's life ended first.
func (d *DurableInput) store(q *durable.Queue, entries []backlog.Entry, acks *route.Acks) bool {
	tuples := make([]wire.Stored, len(entries))
	for i := range entries {
		d.c.TraceStep(trace.Queue, &entries[i].Tuple, 0, trace.Done, 1)
		tuples[i] = wire.Stored{Tuple: entries[i].Tuple, Time: time.UnixMilli(entries[i].Born)}
	}
	for len(tuples) > 0 {
		freed, n := q.Freed.Changed(), 0
		if !d.c.Persist("storing its backlog", func() (err error) {
			d.run.Lease.Pass(d.run.Life)
			// A drain must be able to finish, and the reading waits for the parked tuples.
			pastLimit := d.run.Halted() || d.tracker.Parked.Sending()
			if n, err = q.Append(d.run.Life, tuples, pastLimit); errors.Is(err, durable.ErrFull) {
				return nil
			}
			return err
		}) {
			return false
		}
		if n == 0 {
			select {
			case <-freed:
			case <-d.run.Dispatch.Done():
			}
		}
		for _, e := range entries[:n] {
			acks.Add(e.Share)
		}
		acks.Flush()
		tuples, entries = tuples[n:], entries[n:]
	}
	return true
}

// Send reads the queue back, and returns when the last tuple that it has sent is done. In a
// drain it stops reading at once, since what it leaves is stored already.
func (d *DurableInput) Send() {
	reading := control.NewPhase(d.run.Intake)
	defer reading.End()
	defer context.AfterFunc(d.run.Sending, reading.End)()
	select {
	case <-d.opened:
	case <-reading.Done():
		return
	}
	if !d.tracker.AwaitTurn(d.domain) {
		return
	}
	q, router := d.queue.Load(), d.routes.NewRouter(d.c, 0)
	feed := &backlogFeed{DurableInput: d, q: q, router: router, onward: router.AfterQueue(d.c.Node, d.domain.Input)}
	d.pump.Serve(func() { _ = pump.Copy(reading, d.pump, feed) }, func(refs []uint64) bool { // the feed ends only with the reading
		defer d.passReports(q)
		return d.c.Persist("deleting from its backlog", func() error { return q.Ack(d.run.Life, refs) })
	})
	_ = q.Close() // now, so that the next owner finds the marks; if it fails, some tuples repeat
}

// backlogFeed gives the tuples that a durable input has stored.
type backlogFeed struct {
	*DurableInput
	q      *durable.Queue
	router *route.Router
	onward route.Subscription
}

func (f *backlogFeed) Read(ctx context.Context, room int) ([]queue.Item, error) {
	// The queue would wait out of the scheduler's sight. The count may be too low while
	// tuples are being acknowledged, but it is never too high.
	if read, _ := f.pump.Pending(); f.run.Limits.Lockstep && f.q.Left() <= int64(read) {
		f.run.Await(ctx, nil)
		return nil, ctx.Err()
	}
	return f.c.ReadStored(ctx, "reading its backlog", func() ([]queue.Item, error) { return f.q.Read(ctx, room) })
}

func (*backlogFeed) Weigh(item *queue.Item) (uint64, int) { return item.Ref, item.Fields.Size() }

func (f *backlogFeed) Send(items []queue.Item, shares []ack.Share) {
	for i := range items {
		item := &items[i]
		e := backlog.Entry{Tuple: item.Tuple, Share: shares[i], Born: item.Time.UnixMilli()}
		e.Origin.Recovered = e.Origin.Recovered || item.Record() <= f.recovered
		f.router.Forward(&f.onward, &e)
	}
	f.router.Flush()
}

// Follow implements [tracking.Follower].
func (d *DurableInput) Follow(v tracking.View) {
	q := d.queue.Load()
	if q == nil {
		return
	}
	d.mu.Lock()
	d.partitions = v.Partitions
	d.passage.Offer(q.Mark(), v.ToPass(d.domain))
	d.mu.Unlock()
	d.passReports(q)
}

// passReports passes on the reports that came behind tuples which are now all done.
func (d *DurableInput) passReports(q *durable.Queue) {
	d.mu.Lock()
	news := d.passage.Release(q.Finished())
	d.mu.Unlock()
	d.tracker.Pass(d.pump.Source, news)
}

// Quiet implements [tracking.Follower].
func (d *DurableInput) Quiet(bool) bool {
	q := d.queue.Load()
	return q != nil && q.Finished() >= q.Mark()
}

// AddTo adds the queue to its bolt's status.
func (d *DurableInput) AddTo(status *observe.ComponentStatus) {
	status.Durable = true
	if q := d.queue.Load(); q != nil {
		status.Backlog += q.Left()
	}
}
