// Package keyed has the state of a bolt's task: its keyed state and its join, which work alike.
//
// Each keeps the task's key groups in a table, with a log on JetStream behind it.
// Inputs change the table at once, and go on while a record is being written. The next record
// has the changed values, the ids of the inputs, and the tuples that they gave. Only when
// that record is durable are the inputs acknowledged and the outputs sent. So if it never
// becomes durable, nobody has seen anything of them.
package keyed

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/galestream/gale/internal/ack"
	"github.com/galestream/gale/internal/backlog"
	"github.com/galestream/gale/internal/beacon"
	"github.com/galestream/gale/internal/progress"
	"github.com/galestream/gale/internal/stored/state"
	"github.com/galestream/gale/internal/wire"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/receipt"
	"github.com/galestream/gale/worker/internal/component"
	"github.com/galestream/gale/worker/internal/control"
	"github.com/galestream/gale/worker/internal/graph"
	"github.com/galestream/gale/worker/internal/observe"
	"github.com/galestream/gale/worker/internal/pump"
	"github.com/galestream/gale/worker/internal/route"
	"github.com/galestream/gale/worker/internal/tracking"
)

// A store takes no input while its next record is this large, in bytes or in inputs.
const (
	maxRecordBytes  = 8 << 20
	maxRecordInputs = 1 << 16
)

// Each record costs a sync and a round trip, however small it is. So after one with a whole batch of
// inputs, the next waits up to this long for more. An input that comes alone never waits.
const recordLinger = 5 * time.Millisecond

// Time says how time passes for state, which a replay of dead letters must not disturb.
type Time int

const (
	// Passing is time as a run has it.
	Passing Time = iota
	// Interrupted is for a replay beside a run that will be resumed. Time stands still, and
	// outputs stay stored, since they would overtake what that run has left downstream.
	Interrupted
	// Over is for a replay after a run has finished. Time stands still, and all windows have closed.
	Over
)

// Options describe one task's state or join.
type Options struct {
	Domain  *graph.Domain
	Index   int
	Routes  *route.Table
	Tracker *tracking.Tracker
	Time    Time
	Storage Storage
}

// store is what state and joins have alike: the table, its log, and the sending of its outputs.
type store struct {
	Options
	role
	c    *component.Component
	run  *control.Run
	pump *pump.Pump
	// partition is that of the outputs which have no place in a source's.
	partition uint64
	// clock is the one that its values are due on.
	clock state.Clock

	sending control.Phase
	loaded  chan struct{}
	broken  chan struct{} // closed if the state cannot be read
	wake    chan struct{} // for Keep
	written beacon.Beacon // a record is durable
	// Receipts is set for a bolt with exactly_once, which must hear when its tuples' ids are durable.
	Receipts *receipt.Book
	// repairing says that mu is held for long.
	repairing atomic.Bool

	mu            sync.Mutex
	table         *state.Table  // nil until it is loaded
	recovered     uint64        // the table's last output at that time
	shares        []ack.Share   // of the inputs in the next record
	receipted     []topology.ID // of those inputs, if there are Receipts
	cuts, durable uint64        // how many records have been begun, and written
	unsaved       time.Duration // live time that no record has
	partial       time.Duration // live time that the table has not had
	viewed        time.Time     // of the last view
	hurry         bool          // it has more to give up as soon as there is room
	passage       progress.Passage
	own           progress.Report
}

// role is what differs between state and a join.
type role struct {
	afresh bool
	// loading is how long the state is worth loading.
	loading context.Context
	// roomy, if set, is called when there may be room for input.
	roomy func()
}

func newStore(opts Options, r role) *store {
	c, number := opts.Routes.Components[opts.Domain.Node.Place], opts.Domain.First+uint32(opts.Index)
	return &store{
		Options: opts, role: r, clock: clockOf(opts.Domain), c: c, run: c.Run, partition: progress.NewStoreTrack(), sending: control.NewPhase(c.Run.Sending),
		pump:   pump.New(c.Run, pump.Options{Source: number, Window: opts.Domain.Window, Followed: opts.Domain.Followed()}),
		loaded: make(chan struct{}), broken: make(chan struct{}), wake: make(chan struct{}, 1),
		viewed: c.Run.Clock.Now(), own: progress.Report{Source: number, Settled: true, Watermark: topology.Beginning},
	}
}

// Pump returns the source of the outputs' trees.
func (s *store) Pump() *pump.Pump { return s.pump }

// Keep loads the table, and then writes its changes record by record, until the run's life ends.
func (s *store) Keep() {
	log, acks := s.load(), s.Routes.NewAcks()
	if log == nil {
		return
	}
	defer s.leave(log)
	var receipted []topology.ID
	for s.run.Life.Going() {
		var record *state.Record
		began := time.Now()
		s.mu.Lock()
		if s.table.Dirty() || s.clockIsBehind() || !s.run.Halted() && log.Wants(s.table) {
			record, s.unsaved = log.Cut(s.table), 0
		}
		if s.table.Err() != nil { // the run has failed, or is over
			s.mu.Unlock()
			return
		}
		for _, share := range s.shares {
			acks.Add(share)
		}
		busy := len(s.shares) >= route.BatchTuples && !s.run.Limits.Lockstep
		s.shares = s.shares[:0]
		receipted, s.receipted = s.receipted, receipted[:0]
		s.cuts++
		s.mu.Unlock()

		if record != nil && !s.c.Persist("storing its state", func() error {
			s.run.Lease.Pass(s.run.Life)
			return log.Write(s.run.Life, record, s.run.Halted()) // a drain must be able to finish
		}) {
			return
		}
		s.mu.Lock()
		s.durable = s.cuts
		if record != nil {
			s.table.Written(record)
		}
		news, hurry := s.passage.Release(s.table.Finished()), s.hurry
		s.mu.Unlock()
		if len(receipted) > 0 {
			s.Receipts.Release(receipted)
		}
		acks.Flush()
		s.Tracker.Pass(s.pump.Source, news)
		s.written.Notify()
		if s.roomy != nil {
			s.roomy()
		}
		if record == nil {
			s.run.Await(s.run.Life, s.wake)
		} else if hurry {
			s.Tracker.Hurry()
		} else if busy {
			s.gather(began.Add(recordLinger))
		}
	}
}

// gather waits until a time, unless the next record fills up or holds a good part of what may be in flight.
func (s *store) gather(until time.Time) {
	for !s.run.Halted() {
		s.mu.Lock()
		enough := len(s.shares) >= s.Domain.Window/(4*s.Domain.Tasks) || !s.hasRoom()
		s.mu.Unlock()
		left := time.Until(until)
		if enough || left <= 0 {
			return
		}
		s.run.Scheduler.Wait(control.Wait{News: s.wake, Poll: left})
	}
}

// clockIsBehind reports whether live time alone is worth a record. What a stop loses
// of it only makes things wait longer. The caller holds mu.
func (s *store) clockIsBehind() bool {
	stats := s.table.Stats()
	return s.clock == state.Live && stats.Cells > 0 && s.unsaved >= 5*time.Second || stats.IDs > 0 && s.unsaved >= 10*time.Minute
}

// hasRoom is called with mu held. Outputs wait for the parked tuples to be sent, so
// those must not wait for outputs.
func (s *store) hasRoom() bool {
	if s.table == nil || s.table.Err() != nil {
		return false
	}
	stats := s.table.Stats()
	return stats.PendingBytes < maxRecordBytes && len(s.shares) < maxRecordInputs &&
		(stats.Outputs < s.Domain.Window && stats.OutputBytes < pump.MaxPendingBytes || s.Tracker.Parked.Sending() || s.Time == Interrupted)
}

// send starts trees from the outputs that are durable, and returns when the last is done.
// routeOne sends one output, and ends its parent, which has the output's id, origin and share.
func (s *store) send(router *route.Router, routeOne func(parent *backlog.Entry, output *wire.Stored)) {
	if s.Time == Interrupted {
		return
	}
	select {
	case <-s.loaded:
	case <-s.sending.Done():
		return
	}
	if s.Tracker.AwaitTurn(s.Domain) {
		feed := &outputs{store: s, router: router, routeOne: routeOne}
		s.pump.Serve(func() { _ = pump.Copy(s.sending, s.pump, feed) }, s.markDone) // the feed ends only with the sending
	}
}

// outputs is the feed of a store's pump.
type outputs struct {
	*store
	router   *route.Router
	routeOne func(*backlog.Entry, *wire.Stored)
	unsent   []state.Output
}

func (f *outputs) Read(ctx context.Context, room int) ([]state.Output, error) {
	if room == 0 {
		return nil, ctx.Err()
	}
	written := f.written.Changed()
	f.mu.Lock()
	f.unsent = f.table.Unsent(f.unsent[:0], min(room, 4*route.BatchTuples))
	f.mu.Unlock()
	if len(f.unsent) == 0 {
		f.run.Await(ctx, written)
	}
	return f.unsent, nil
}

func (*outputs) Weigh(o *state.Output) (uint64, int) { return o.Ref, o.Fields.Size() }

func (f *outputs) Send(outputs []state.Output, shares []ack.Share) {
	var parent backlog.Entry
	for i := range outputs {
		o := &outputs[i]
		parent = backlog.Entry{Tuple: o.Tuple, Share: shares[i], Born: o.Time.UnixMilli()}
		parent.Origin.Recovered = parent.Origin.Recovered || o.Ref <= f.recovered
		if parent.Origin.Track == 0 {
			parent.Origin.Track, parent.Origin.Position, parent.Origin.Parked = f.partition, o.Ref, false
		}
		f.routeOne(&parent, &o.Stored)
	}
	f.router.Flush()
}

// markDone returns once it is durable that outputs are done, or the run's life has ended.
func (s *store) markDone(refs []uint64) bool {
	s.mu.Lock()
	s.table.Done(refs)
	record := s.cuts + 1
	s.mu.Unlock()
	return s.awaitRecord(s.run.Life, record)
}

// awaitRecord returns true once that many records are durable, or false when ctx ends.
func (s *store) awaitRecord(ctx context.Context, record uint64) bool {
	for {
		written := s.written.Changed()
		s.mu.Lock()
		done, begun := s.durable >= record, s.cuts >= record
		s.mu.Unlock()
		if done {
			return true
		} else if !begun {
			control.Poke(s.wake)
		}
		select {
		case <-written:
		case <-ctx.Done():
			return false
		}
	}
}

// sent reports whether every output is done for good. The caller holds mu.
func (s *store) sent() bool {
	return s.table != nil && s.table.Err() == nil && (s.Time == Interrupted || s.table.Finished() >= s.table.LastRef()) && !s.table.Dirty() && s.durable == s.cuts
}

// NextDue returns when the table's first cell on a clock is due, and the table's live time.
func (s *store) NextDue(clock state.Clock) (due, live int64, found bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.table == nil {
		return 0, 0, false
	}
	due, found = s.table.NextDue(clock)
	return due, s.table.Now(), found && due != topology.Forever
}

// addTo adds the table's sizes to a status, and returns them.
func (s *store) addTo(status *observe.ComponentStatus) (stats state.Stats) {
	status.Stateful = status.Stateful || s.Domain.Kind == graph.Join || s.c.Bolt.HasValues()
	if !s.lockUnlessRepairing() {
		return stats
	}
	defer s.mu.Unlock()
	if s.table == nil {
		return stats
	}
	if watermark, _ := s.table.Times(); watermark != topology.Beginning {
		status.Watermark = max(status.Watermark, watermark)
	}
	stats = s.table.Stats()
	memory, disk := s.table.Footprint()
	status.StateMemoryBytes += memory
	status.StateDiskBytes += disk
	status.StateIDs += int64(stats.IDs)
	status.StateBytes += stats.Bytes
	status.Pending += stats.Outputs
	return stats
}
