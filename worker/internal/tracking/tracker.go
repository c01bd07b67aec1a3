// Package tracking follows how far a topology's sources have come, on all members. State
// needs that to forget the ids of tuples that cannot come again, windows need it for their
// watermark, and everything needs it to tell when the input has ended.
//
// Each source reports its committed offsets. A report is true at once at the first store on
// each path, and that store passes it on when all that it held at the time is done. Ten
// times a second, the [Tracker] gives each store a [View] of all that is upstream.
package tracking

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/galestream/gale/internal/backlog"
	"github.com/galestream/gale/internal/beacon"
	"github.com/galestream/gale/internal/progress"
	"github.com/galestream/gale/internal/wire"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/worker/internal/component"
	"github.com/galestream/gale/worker/internal/control"
	"github.com/galestream/gale/worker/internal/graph"
)

// Options describe a tracker.
type Options struct {
	Run   *control.Run
	Graph *graph.Graph
	// Components are by their place in the graph.
	Components []*component.Component
	// Broadcast tells the other members.
	Broadcast func(wire.Control)
	// AwaitHeard returns when they have all had what was broadcast so far.
	AwaitHeard func(context.Context)
	// ParkStragglers asks that of the tasks here which are downstream of a component.
	ParkStragglers func(*graph.Node)
	// Paused says that the sources are not read, so that the time which passes counts for no join.
	Paused bool
	// Partial says that the sources do not even report, so that nobody knows all of their partitions.
	Partial bool
}

// Tracker is what one member knows of the progress of all sources. It is safe for
// concurrent use, once it has been given its followers.
type Tracker struct {
	Options
	// Parked follows the tuples that earlier starts have parked.
	Parked *Parked

	followers    map[*graph.Domain][]Follower
	spouts       []func()
	watermarkers map[int]*Watermarker // by the place of their bolt

	urgent chan struct{} // the stores should not wait for the next look
	levels beacon.Beacon // a source has caught up, or come nearer to its end
	// parking says that an acknowledgement no longer shows a tuple to have arrived.
	parking    atomic.Bool
	tellOthers sync.Once
	// finishing counts the first stores, which are to take their input as over.
	finishing atomic.Int64

	// counting keeps the news of this member's stragglers in order.
	counting   sync.Mutex
	stragglers []int // by the place of their bolt

	mu        sync.Mutex
	board     progress.Board
	unhealthy map[int][]int // by member, the places of its components that wait
	loaded    map[graph.Rows]bool
}

// New returns a tracker that has heard nothing.
func New(opts Options) *Tracker {
	return &Tracker{
		Options: opts, Parked: newParked(opts.Run, opts.Graph), followers: map[*graph.Domain][]Follower{},
		watermarkers: map[int]*Watermarker{}, urgent: make(chan struct{}, 1), unhealthy: map[int][]int{},
		stragglers: make([]int, len(opts.Graph.Nodes)), loaded: map[graph.Rows]bool{},
	}
}

// AddFollower has a task of a store given its views.
func (t *Tracker) AddFollower(store *graph.Domain, f Follower) {
	t.followers[store] = append(t.followers[store], f)
}

// AddSpout has a spout's task asked, before each regular look, to report its offsets.
func (t *Tracker) AddSpout(report func()) { t.spouts = append(t.spouts, report) }

// Pass tells every member what has come by way of a source here. The caller has worked that
// out before, so it counts no parked tuple as done.
func (t *Tracker) Pass(by uint32, reports []*progress.Report) {
	if len(reports) == 0 || t.parking.Load() {
		return
	}
	passed := &wire.Passed{By: by, Reports: reports}
	t.hear(passed)
	t.Broadcast(wire.Control{Passed: passed})
}

// Receive acts on another member's news of progress.
func (t *Tracker) Receive(member int, c wire.Control) error {
	switch {
	case c.Parked != nil:
		t.Parked.set(resumer, c.Parked)
	case c.Stragglers != nil:
		t.Parked.set(member, c.Stragglers)
	case len(c.HeldUp) > 0:
		t.ParkStragglers(t.Graph.Nodes[c.HeldUp[0]])
	case c.Passed != nil:
		t.hear(c.Passed)
	case c.Parking:
		t.BeginParking()
	case c.Unhealthy != nil:
		t.hearUnhealthy(member, c.Unhealthy)
	case c.Reading != nil && t.watermarkers[c.Reading.Component] != nil:
		return t.watermarkers[c.Reading.Component].hear(member, c.Reading.Data)
	}
	return nil
}

func (t *Tracker) hear(passed *wire.Passed) {
	nearer := false
	t.mu.Lock()
	for _, r := range passed.Reports {
		old := cmp.Or(t.board.Least(r.Source, []uint32{passed.By}), &progress.Report{})
		nearer = nearer || r.Level > old.Level || r.Stopped && !old.Stopped || r.CaughtUp && !old.CaughtUp
	}
	t.board.Hear(passed.By, passed.Reports)
	t.mu.Unlock()
	if nearer {
		t.Run.Scheduler.Moved()
		t.levels.Notify()
		t.Hurry()
	}
}

func (t *Tracker) hearUnhealthy(member int, places []int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.unhealthy[member] = places
}

// Hurry asks for a look before the next regular one.
func (t *Tracker) Hurry() { control.Poke(t.urgent) }

// BeginParking stops all reports, since a parked tuple is acknowledged without having arrived.
// Each member tells the others before it returns or relays another share. Links keep their
// order, so the news reaches a source before that share does.
func (t *Tracker) BeginParking() {
	t.parking.Store(true)
	t.tellOthers.Do(func() { t.Broadcast(wire.Control{Parking: true}) })
}

// TellParked tells every member that all parked tuples are sent, and how many of them are
// left at each component. Once parking has begun, one that seems done may only have been
// parked again, so then it tells nothing.
func (t *Tracker) TellParked(left []int) {
	if !t.parking.Load() {
		t.Parked.set(resumer, left)
		t.Broadcast(wire.Control{Parked: left})
	}
}

// HeldUp asks all members to park the few tuples that keep a component's pump from reading on.
func (t *Tracker) HeldUp(n *graph.Node) {
	t.ParkStragglers(n)
	t.Broadcast(wire.Control{HeldUp: []int{n.Place}})
}

// CountStragglers changes the number of this member's stragglers at a bolt. If they are more, it
// returns once every member knows, so that none takes their acknowledgement for their arrival.
// Like [Tracker.TellParked], it tells of none that seem done once parking has begun.
func (t *Tracker) CountStragglers(bolt *graph.Node, more int) {
	if more < 0 && t.parking.Load() {
		return
	}
	t.counting.Lock()
	t.stragglers[bolt.Place] += more
	t.Parked.set(t.Graph.Me, t.stragglers)
	t.Broadcast(wire.Control{Stragglers: t.stragglers})
	t.counting.Unlock()
	if more > 0 {
		t.AwaitHeard(t.Run.Life)
	}
}

func (t *Tracker) hasStragglers() bool {
	t.counting.Lock()
	defer t.counting.Unlock()
	return slices.Max(t.stragglers) > 0
}

// Stale returns a test for tuples whose message has since been read again, and is done.
// That happens when a partition moves while one of its records is held up.
func Stale(partitions []topology.Track) func(*backlog.Entry) bool {
	committed := map[uint64]uint64{}
	for _, p := range partitions {
		committed[p.ID] = max(committed[p.ID], p.Floor)
	}
	return func(e *backlog.Entry) bool { return e.Origin.Behind(committed[e.Origin.Track]) }
}

// StaleAtSpouts is [Stale] by what the spouts have last said. That is true only of the
// tuples in their own trees, so any other passes.
func (t *Tracker) StaleAtSpouts() func(*backlog.Entry) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	var partitions []topology.Track
	for source := uint32(0); t.Graph.IsSpout(source); source++ {
		if r := t.board.Least(source, []uint32{source}); r != nil {
			partitions = append(partitions, r.Tracks...)
		}
	}
	stale := Stale(partitions)
	return func(e *backlog.Entry) bool { return t.Graph.IsSpout(e.Share.Source) && stale(e) }
}

// Reached reports whether a spout's task has a level that every store downstream has passed on.
func (t *Tracker) Reached(spout *graph.Domain, source uint32, level progress.Level) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	r := t.board.Least(source, append(slices.Clip(spout.Readers), source))
	return r != nil && r.Level >= level
}

// AwaitLevel waits for [Tracker.Reached]. It returns false if the halt comes first.
func (t *Tracker) AwaitLevel(spout *graph.Domain, source uint32, level progress.Level) bool {
	for !t.Run.Halted() {
		news := t.levels.Changed()
		if t.Reached(spout, source, level) {
			return true
		}
		t.Run.Await(t.Run.Dispatch, news)
	}
	return false
}
