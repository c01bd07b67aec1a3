package keyed

import (
	"time"

	"github.com/galestream/gale/grouping"
	"github.com/galestream/gale/internal/backlog"
	"github.com/galestream/gale/internal/stored/state"
	"github.com/galestream/gale/internal/wire"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/receipt"
	"github.com/galestream/gale/worker/internal/observe"
	"github.com/galestream/gale/worker/internal/tracking"
)

// State is the keyed state of a bolt's task. A bolt that only ticks has one too, for its outputs.
type State struct {
	*store
	// Watermarker is set, before the task starts, if the bolt goes by event time.
	Watermarker *tracking.Watermarker

	plan *topology.StatePlan // nil for a bolt that only ticks
	tick int64               // milliseconds between ticks, or zero for none
	salt topology.ID         // of the ids of the tuples that come due

	// The store's mu guards the rest.
	firing         map[topology.ID]*state.Cell // the cells that have come due, by the id of their tuples
	overtaken      map[topology.ID]bool        // those of them that go back to the table, behind an earlier timer
	cells          []state.Cell                // room for takeDue
	watermark      int64                       // as the bolt sees it; it moves only between turns
	emittedThrough int64                       // all that was due by this watermark is emitted
	restored       bool                        // the watermarker has had the stored times
	over           bool                        // the input has ended
	// lastTick says that the tick at the end of input is under way. When it is over the
	// table is sealed, in the record that has its outputs, until more input comes.
	lastTick bool
}

// NewState returns one task's state. wake is called when the task may have work.
func NewState(opts Options, wake func()) *State {
	bolt := opts.Domain.Node
	s := &State{
		plan: bolt.Bolt.State, firing: map[topology.ID]*state.Cell{}, overtaken: map[topology.ID]bool{},
		watermark: topology.Beginning, emittedThrough: topology.Beginning,
	}
	// A run that finishes leaves a bolt whose values expire by event time nothing but its watermark.
	r := role{afresh: s.plan != nil && (s.plan.Afresh || s.plan.Expires), loading: opts.Tracker.Run.Dispatch, roomy: wake}
	if s.plan == nil || opts.Index == 0 || !bolt.SingleKey() { // the other tasks have no key to tick for
		s.tick = (bolt.Bolt.Tick + time.Millisecond - 1).Milliseconds()
	}
	s.store, s.over = newStore(opts, r), bolt.Timed() && opts.Time == Over
	s.salt = s.run.Epoch.Named(s.c.Qualified())
	if bolt.Bolt.ExactlyOnce {
		s.Receipts = receipt.NewBook(receipt.Writer{Run: s.run.Epoch, Round: s.run.Round, Task: opts.Index}, s.run.Clock)
		s.Receipts.OnRepeat = func() { s.c.Repeats.Add(1) }
	}
	return s
}

// Send sends what the bolt has emitted on, and returns when the last of that is done.
func (s *State) Send() {
	router := s.Routes.NewRouter(s.c, s.Index)
	s.send(router, func(parent *backlog.Entry, output *wire.Stored) {
		if port := output.Parent; port.Component == "" && port.Stream == topology.ErrorStream {
			router.Emit(parent, router.Stream(port.Stream), output.Fields, -1, 0)
		} else {
			e := output.Emission()
			router.Pass(parent, &e, 0)
		}
		router.Done(parent)
	})
}

// Follow implements [tracking.Follower].
func (s *State) Follow(v tracking.View) {
	for s.deleteOutlived(v.Now) {
	}
	s.follow(v, func() (int64, bool) {
		if v.Over && !s.over {
			s.tellOfWait()
		}
		s.over, s.hurry = s.over || v.Over, false
		if s.Watermarker != nil {
			watermark, latest := s.table.Times()
			if !s.restored {
				s.Watermarker.Restore(watermark, latest)
				s.restored = true
			}
			if len(s.firing) == 0 && !s.table.HasDue(state.Event, watermark) {
				s.emittedThrough = watermark
			}
		}
		if s.over && !s.Ticks() && s.c.Bolt.Tick > 0 { // it has no last tick, which a later owner of its groups must not wait for
			s.table.Seal(true)
		}
		return s.emittedThrough, s.ended()
	})
	if v.Over || s.Watermarker != nil {
		s.roomy()
	}
}

// ended reports whether the bolt has had all that the end of its input brings. The caller holds mu.
func (s *State) ended() bool {
	return s.over && (!s.Ticks() || s.table.Sealed()) && s.allFired()
}

// deleteOutlived deletes some values that have outlived the ttl, and reports whether there were any.
func (s *State) deleteOutlived(now time.Time) bool {
	if s.clock != state.Aged || !s.lockUnlessRepairing() {
		return false
	}
	defer s.mu.Unlock()
	if s.table == nil || s.table.Stats().PendingBytes >= maxRecordBytes {
		return false
	}
	cells := s.table.Due(nil, state.Aged, now.Add(-s.plan.TTL).UnixMilli(), 1024)
	for _, cell := range cells {
		next := state.Cell{Key: cell.Key, Part: cell.Part}
		if s.followsKey(cell.Part) {
			first, set := s.table.Get(&cell.Key, 0)
			if due := s.ageOf(cell.Part, set); !first.IsNull() && due > cell.Due {
				next.Value, next.Due = cell.Value, due
			}
		}
		s.table.Set(next)
	}
	return len(cells) > 0
}

// followsKey reports whether a part lasts as long as its key's part 0; see [topology.Keeping.LastsWhole].
func (s *State) followsKey(part uint64) bool { return part != 0 && s.plan.LastsWhole }

// ageOf returns the time from which the ttl of a part counts. One that follows its key gets a minute
// more, since a turn that has read part 0 just in time may be about to set that again.
func (s *State) ageOf(part uint64, set int64) int64 {
	if s.followsKey(part) {
		return set + time.Minute.Milliseconds()
	}
	return set
}

// Quiet implements [tracking.Follower].
func (s *State) Quiet(over bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sent() && len(s.firing) == 0 && (!over || s.ended())
}

// AddTo adds the task's part to its bolt's status.
func (s *State) AddTo(status *observe.ComponentStatus) {
	stats := s.addTo(status)
	status.StateKeys, status.Timers = status.StateKeys+int64(stats.Cells-stats.Timers), status.Timers+int64(stats.Timers)
}

func (s *State) owns(hash uint64) bool {
	return grouping.Owner(grouping.Group(hash), s.Domain.Tasks) == s.Index
}

// Ticks reports whether the task has ticks.
func (s *State) Ticks() bool { return s.tick > 0 }

// TakeTick reports whether a tick is due, and whether that is the one at the end of input.
// If none is due, it returns when one will be, or zero. Ticks do not queue, so none waits
// behind tuples, and those that a busy bolt has missed are not made up for.
func (s *State) TakeTick(now time.Time) (due, last bool, next time.Time) {
	if !s.Ticks() {
		return false, false, next
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.over {
		due = !s.lastTick && !s.table.Sealed() && s.allFired()
		s.lastTick = s.lastTick || due
		return due, true, next
	}
	if s.Time != Passing || !s.run.Intake.Going() {
		return false, false, next
	}
	reading := now.UnixMilli()
	if fired := s.table.Due(nil, state.Ticks, reading, 1); len(fired) > 0 {
		s.table.SetOwnTimer(state.Ticks, reading+s.tick-(reading-fired[0].Due)%s.tick)
		return true, false, next
	}
	at, found := s.table.NextDue(state.Ticks)
	if !found {
		at = reading + s.tick
		s.table.SetOwnTimer(state.Ticks, at)
	}
	return false, false, time.UnixMilli(at)
}
