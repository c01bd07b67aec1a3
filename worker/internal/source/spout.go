// Package source has the tasks that bring tuples into a topology from outside or from the
// store: those of spouts, the queues of durable inputs, and the resumer, which sends parked
// and replayed tuples. Each is a feed for a [pump.Pump].
package source

import (
	"context"
	"errors"
	"io"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/galestream/gale/internal/progress"
	"github.com/galestream/gale/internal/stored/queue"
	"github.com/galestream/gale/internal/stored/runstate"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/worker/internal/component"
	"github.com/galestream/gale/worker/internal/control"
	"github.com/galestream/gale/worker/internal/observe"
	"github.com/galestream/gale/worker/internal/pump"
	"github.com/galestream/gale/worker/internal/route"
	"github.com/galestream/gale/worker/internal/tracking"
)

// Duty is what a spout's task does. In a fleet, a spout that listens has its work divided.
type Duty int

const (
	// Whole is a task that opens its spout and reads it.
	Whole Duty = iota
	// Listener opens its spout only to fill the stored queue, and is never run.
	Listener
	// Reader reads what the listeners store, and opens no spout.
	Reader
)

// Options describe one task of a spout.
type Options struct {
	Component *component.Component
	Index     int
	Duty      Duty
	Routes    *route.Table
	Tracker   *tracking.Tracker
	// Rewinds are found before the task is opened.
	Rewinds *Rewinds
	// Bounds is nil unless the spout waits for something, or something waits for its end.
	Bounds *Bounds
}

// Spout is one task of a spout.
type Spout struct {
	Options
	c        *component.Component
	run      *control.Run
	reporter string // its name among the component's outages
	pump     *pump.Pump
	offsets  offsets
	queue    *queue.Spout
	requests *runstate.Requests
	spout    topology.Spout
	roots    *roots
	catchUp  *catchUp // nil unless a table waits for its rows

	// ended says that its input is over and processed, and reached that its source has answered.
	ended, reached, standby atomic.Bool
	lag                     atomic.Pointer[int64] // nil unless the spout can tell
	bytesRead, bytesTotal   atomic.Int64

	// These serve a spout that has bounds.
	taken       atomic.Int64
	idle        atomic.Bool // as the bounds have it
	stopReading func()
}

// NewSpout returns a task that has yet to be opened.
func NewSpout(opts Options) *Spout {
	c, info := opts.Component, opts.Component.Spout.Info
	s := &Spout{Options: opts, c: c, run: c.Run, reporter: observe.TaskReporter + strconv.Itoa(opts.Index)}
	s.pump = pump.New(c.Run, pump.Options{
		Source: c.Domain.First + uint32(opts.Index), Window: c.Spout.MaxPending, QuickWindow: c.Spout.QuickPending,
		Positional: info.Positional, SlowCommits: info.Positional || info.Listens, Followed: c.Domain.Followed(), Latency: &c.Latency,
	})
	s.offsets.init(s)
	if opts.Routes.Graph.Awaited(c.Node) {
		s.catchUp = &catchUp{task: s}
	}
	if c.Domain.Followed() {
		opts.Tracker.AddSpout(func() { s.offsets.sendProgress(progress.Reading, false) })
	}
	return s
}

// Pump returns the source of the messages' trees.
func (s *Spout) Pump() *pump.Pump { return s.pump }

// Volatile reports whether the source cannot give a message again.
func (s *Spout) Volatile() bool {
	volatile, knows := s.spout.(topology.Volatile)
	return knows && volatile.Volatile()
}

// Open opens the task's queue and its spout.
func (s *Spout) Open(config topology.SpoutConfig) (err error) {
	c, run := s.c, s.run
	if s.queue, err = queue.NewSpout(run.Store.Log(run.Topology, queue.LogName(c.Ref, s.Index)), c.Spout.MaxPending); err != nil {
		return c.Blame(err)
	}
	if c.Domain.Followed() { // its committed offset must be true through a crash
		s.queue.SaveEach()
	}
	// Requests may stop coming, so the trouble passes by itself.
	s.queue.Appended = func(err error) { c.Outages.SetFor("storing", err, 15*time.Second) }
	s.requests = runstate.NewRequests(run.Store, run.Topology, c.Ref, run.Epoch)
	if s.Duty == Reader {
		s.spout = s.queue
	} else if err = component.Safely(func() error {
		spout, err := config.Open(run.Life, s.services())
		if err == nil {
			s.spout = spout
		}
		return err
	}); err != nil {
		return c.Blame(err)
	}
	_, tracked := s.spout.(topology.Tracked)
	s.pump.CountsFromOldest = tracked || c.Spout.Info.Positional
	s.offsets.open()
	return nil
}

func (s *Spout) services() *topology.Task {
	plan, run, task := s.c.Spout, s.run, s.c.NewTask(s.Index)
	task.Run, task.MaxPending, task.QuickPending = run.Epoch, plan.MaxPending, plan.QuickPending
	task.UntilCaughtUp, task.Waits = plan.Until.CaughtUp, plan.After != topology.Port{}
	task.TellCaughtUp, task.WaitsForRows = s.catchUp != nil && !task.UntilCaughtUp, len(s.c.Domain.Awaits) > 0
	task.Queue, task.Requests, task.Report, task.Lag = s.queue, s.requests, s, func(n int64) { s.lag.Store(&n) }
	task.Checkpoint = runstate.NewCheckpoint(run.Store, run.Topology, s.c.Ref, s.Index, s.Rewinds.of(s.c.Component).Mix(run.Epoch), run.Round)
	task.Rewind, task.Hurry = s.Rewinds.request(s.c.Component), run.Intake.Done()
	if s.Bounds != nil {
		task.Committed = s.Bounds.countDone
	}
	if s.Duty == Listener {
		task.Standby = s.standby.Store
	}
	return task
}

// Close closes a task that was never run. One that runs closes itself.
func (s *Spout) Close() error {
	err := component.Close(s.spout)
	if s.requests != nil {
		s.requests.Close()
	}
	if s.queue != nil {
		err = errors.Join(err, s.queue.Close())
	}
	return s.c.Blame(err)
}

// Healthy implements [topology.Reporter].
func (s *Spout) Healthy() {
	s.reached.Store(true)
	s.c.Outages.Set(s.reporter, nil)
}

// Read implements [topology.Reporter].
func (s *Spout) Read(done, total int64) {
	s.bytesRead.Store(done)
	s.bytesTotal.Store(total)
}

// answered reports whether the spout has no service to reach, or has reached it.
func (s *Spout) answered() bool { return s.c.Integration == nil || s.reached.Load() }

// Ended reports whether the task's input is over and processed.
func (s *Spout) Ended() bool { return s.ended.Load() }

// Run reads the source until it ends or the topology drains, has it acknowledged, and closes it.
func (s *Spout) Run() {
	c := s.c
	defer s.offsets.sendProgress(progress.Reading, true) // so that a drain does not wait for it
	if c.Spout.Info.Listens {
		defer s.queue.Count(s.run.Dispatch)()
	}
	_, tracked := s.spout.(topology.Tracked)
	s.roots = newRoots(s.Routes, c, s.Index)
	s.roots.salt = s.Rewinds.of(c.Component).Mix(s.roots.salt)
	s.roots.mayReturn = s.roots.mayReturn || c.Spout.Info.CommitsLater && !tracked

	var ended bool
	committed := s.pump.Serve(func() { ended = s.awaitStart() && s.readAll() }, s.ackMessages)
	if err := s.Close(); err != nil {
		s.run.Fail(err)
		return
	}
	if committed {
		defer s.offsets.close() // the end tuple takes a position too
	}
	s.ended.Store(ended && committed && s.Tracker.Parked.AwaitFew(c.Node, 0) && s.offsets.reach(progress.Drained) &&
		(s.Bounds == nil || s.fireEnd()) && s.offsets.reach(progress.Ended))
}

func (s *Spout) ackMessages(refs []uint64) bool {
	if !s.c.Persist("acknowledging messages", func() error { return component.Safely(func() error { return s.spout.Ack(s.run.Life, refs) }) }) {
		return false
	}
	s.c.Acked.Add(int64(len(refs)))
	if s.Bounds != nil && !s.c.Spout.Info.CommitsLater {
		s.Bounds.countDone(int64(len(refs)))
	}
	return true
}

// awaitStart returns false if the drain came first.
func (s *Spout) awaitStart() bool {
	if s.Tracker.Paused { // it is opened all the same, so that an update is known to be able to start
		<-s.run.Intake.Done()
	}
	return s.Tracker.AwaitTurn(s.c.Domain) && s.run.Intake.Going()
}

func (s *Spout) readAll() (ended bool) {
	if s.Bounds != nil {
		return s.readWithinBounds()
	}
	return s.read(s.run.Intake)
}

// read takes messages until the source ends, which it reports, or until ctx does and the
// spout has handed over what it holds.
func (s *Spout) read(ctx context.Context) (ended bool) {
	feed := &messages{Spout: s, next: s.spout.Next, buf: make([]topology.Message, route.BatchTuples)}
	switch listens := s.c.Spout.Info.Listens; {
	case listens && s.c.Spout.Until.CaughtUp:
		feed.next = s.queue.Leftover
	case listens && s.catchUp != nil:
		feed.next = leftoverFirst(s.queue)
	}
	if s.catchUp != nil {
		feed.next = s.catchUp.watch(feed.next)
	}
	s.offsets.reading.Store(true)
	defer s.offsets.reading.Store(false)
	return errors.Is(pump.Copy(ctx, s.pump, feed), io.EOF)
}

// AddTo adds the task's part to its spout's status.
func (s *Spout) AddTo(status *observe.ComponentStatus) {
	pending, age := s.pump.Pending()
	status.Pending, status.OldestSeconds = status.Pending+pending, max(status.OldestSeconds, age.Seconds())
	status.BytesRead, status.BytesTotal = status.BytesRead+s.bytesRead.Load(), status.BytesTotal+s.bytesTotal.Load()
	status.Connecting = status.Connecting || !s.answered() && status.Lacking == ""
	if lag := s.lag.Load(); lag != nil {
		status.Lag, status.HasLag = status.Lag+*lag, true
	}
	switch {
	case s.Duty == Listener && s.standby.Load():
		status.StandingBy++
		return
	case s.Duty == Listener:
		status.Listening++
		return
	case s.Ended():
		status.Ended++
	}
	status.Tasks++
	stores := s.c.Spout.Info.Listens && s.queue != nil
	if stores {
		status.Stored, status.Stores = status.Stored+int64(s.queue.Stored()), true
	}
	// A queue is read by whole records, so it stops a little short of the window.
	if s.offsets.reading.Load() && (s.pump.Full() || stores && pending > 0 && !s.queue.HasRoom()) {
		status.FullWindow = s.c.Spout.MaxPending
	}
}
