package keyed

import (
	"time"

	"github.com/zeebo/xxh3"
	"go.uber.org/zap"

	"github.com/galestream/gale/internal/backlog"
	"github.com/galestream/gale/internal/stored/state"
	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/worker/internal/control"
	"github.com/galestream/gale/worker/internal/route"
)

// This file turns the cells that have come due, which are timers and expired values, into tuples.
//
// Such a tuple queues behind the task's others, and is in no tree. Its cell stays in the table until
// the tuple is done, so after a stop or a crash it simply comes due again. If an earlier tuple changes
// the cell meanwhile, the bolt never sees the tuple. Nor does it if the key has got an earlier timer
// meanwhile: the cell then comes due again, after that one.

// mostFiring bounds the tuples of that kind that are on their way through a bolt.
const mostFiring = 4096

// CameDue reports whether an entry came from [State.Admit], and so is in no tree.
func CameDue(e *backlog.Entry) bool { return e.Share.Bits == 0 && e.CameDue() }

// Admit reports whether the task may take a turn. If so, it moves the watermark, appends what
// has come due, and returns when the next timer by the clock will, or zero. At a bolt that goes by
// event time, no turn may be running.
func (s *State) Admit(due []backlog.Entry) (_ []backlog.Entry, next time.Time, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.hasRoom() {
		return due, next, false
	}
	if s.Watermarker != nil {
		s.advance()
		due = s.takeDue(due, state.Event, s.watermark)
	}
	if s.table.Stats().Timers == 0 || s.Time == Interrupted || !s.run.Intake.Going() {
		return due, next, true
	}
	// Timers fire to the millisecond. Their finer digits only order them.
	reading := (s.run.Clock.Now().UnixMilli()+1)*int64(time.Millisecond) - 1
	if s.over && s.plan.EndsTimers {
		reading = topology.Forever
	}
	due = s.takeDue(due, state.Wall, reading)
	if first, found := s.table.NextDue(state.Wall); found && first > reading {
		next = time.Unix(0, first).Truncate(time.Millisecond)
	}
	return due, next, true
}

// advance is called with mu held. The end of input is not stored, since a later run may bring more.
func (s *State) advance() {
	if s.Time == Passing {
		s.table.SetTimes(s.Watermarker.Times())
	}
	s.watermark, _ = s.table.Times()
	if s.over {
		s.watermark = topology.Forever
	}
}

// takeDue appends the tuples of some cells that are due at a clock's reading. Values that expire
// quietly are deleted instead, for as long as the next record has room. The caller holds mu.
func (s *State) takeDue(due []backlog.Entry, clock state.Clock, reading int64) []backlog.Entry {
	now := s.run.Clock.Now().UnixMilli()
	for more := true; more && s.hasRoom(); clear(s.cells) {
		s.cells, more = s.table.Due(s.cells[:0], clock, reading, min(route.BatchTuples, mostFiring-len(s.firing))), false
		for i := range s.cells {
			cell := &s.cells[i]
			if cell.Key.Kind == turn.Values && s.plan.Time.Quietly {
				s.table.Set(state.Cell{Key: cell.Key, Part: cell.Part})
				more = true
				continue
			}
			e := backlog.Entry{Tuple: s.tupleOf(cell, now), Born: now}
			e.StateKey = backlog.StateKey{JSON: cell.Key.Value.JSON(), ID: cell.Key.Of(turn.Values).ID}
			if s.firing[e.ID] == nil { // otherwise it was set again just as it was, and its tuple is still to run
				s.firing[e.ID], due = new(*cell), append(due, e)
			}
		}
		if more {
			control.Poke(s.wake)
		}
	}
	return due
}

// tupleOf is called with mu held.
func (s *State) tupleOf(cell *state.Cell, now int64) topology.Tuple {
	watermark, latest := s.table.Times()
	t := topology.Tuple{Parent: &topology.TimerPort, Fields: cell.Fields(s.over && (cell.Key.Kind == turn.ClockTimers || cell.Due > latest))}
	var identity topology.ID
	switch cell.Key.Kind {
	case turn.Values:
		t.Parent, t.Origin.Time, identity = &topology.ExpiredPort, cell.Due-1, topology.ID(xxh3.HashString128(t.Fields.JSON()))
	case turn.EventTimers:
		t.Origin.Time = max(cell.Due, s.emittedThrough) // it may have been set for the past
		fallthrough
	case turn.ClockTimers:
		identity = cell.Key.Cell(cell.Part).Named(cell.Value.JSON())
	}
	if cell.Due == topology.Forever {
		if t.Origin.Time = max(watermark, latest); t.Origin.Time == topology.Beginning {
			t.Origin.Time = now
		}
	}
	t.ID = s.salt.Child(identity, uint64(cell.Due))
	t.Origin.ID = t.ID
	if !s.c.SingleKey() {
		t.Key = cell.Key.Hash
	}
	return t
}

// stillDue reports whether a cell is as it was when it came due. The caller holds mu.
func (s *State) stillDue(cell *state.Cell) bool {
	stored, due := s.table.Get(&cell.Key, cell.Part)
	return due == cell.Due && stored.JSON() == cell.Value.JSON()
}

// noteOvertaken finds the queued timers that must wait for one which a turn has set. The caller holds mu.
func (s *State) noteOvertaken(changes *turn.Changes) {
	if len(changes.Earliest) == 0 {
		return
	}
	for id, cell := range s.firing {
		if changes.Overtaken(cell) {
			s.overtaken[id] = true
		}
	}
}

// allFired reports whether nothing is left that will come due. The caller holds mu.
func (s *State) allFired() bool {
	return len(s.firing) == 0 && !s.table.HasDue(state.Event, topology.Forever) && !s.table.HasDue(state.Wall, topology.Forever)
}

// tellOfWait says why the run goes on though its input has ended. The caller holds mu.
func (s *State) tellOfWait() {
	if first, found := s.table.NextDue(state.Wall); found && !s.plan.EndsTimers {
		s.c.Sampled.Info("the input has ended, and the run waits for the bolt's timers", s.c.Field(),
			zap.Int("timers", s.table.Stats().Timers), zap.Time("first", time.Unix(0, first)))
	}
}
