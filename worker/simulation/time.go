package simulation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/galestream/gale/internal/stored/state"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/worker/internal/control"
	"github.com/galestream/gale/worker/internal/keyed"
	"github.com/galestream/gale/worker/internal/run"
	"github.com/galestream/gale/worker/internal/tracking"
)

// endlessOutage is how long a simulation lets an outage last that only the destination can end.
const endlessOutage = time.Hour

// within runs f with a context that also ends when the topology has, and returns what went wrong.
func (s *Simulation) within(ctx context.Context, f func(context.Context)) error {
	running, cancel := context.WithCancel(s.over)
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	f(running)
	return cmp.Or(context.Cause(s.in.Run.Failed), context.Cause(ctx))
}

// look gives the stores their views while no tuple is on its way, so that a watermark
// never depends on which goroutine was faster, and waits for what comes of that.
func (s *Simulation) look(ctx context.Context) {
	s.in.Lookout.Look()
	s.next = s.scheduler.settle(ctx)
}

// settle returns when nothing more can happen at this moment.
func (s *Simulation) settle(ctx context.Context) error {
	return s.within(ctx, func(ctx context.Context) {
		stores := len(s.in.Routes.Graph.Stores)
		s.next = s.scheduler.settle(ctx)
		// Reports move no tuple. A spout's takes two looks to say that it is quiet, and
		// each store two to act on it and to pass it on.
		for quiet := 0; stores > 0 && quiet < 2+2*stores && ctx.Err() == nil; quiet++ {
			moves := s.scheduler.moves.Load()
			s.look(ctx)
			if s.scheduler.moves.Load() != moves {
				quiet = -1
			}
		}
		for _, store := range s.in.Stores {
			s.next = control.Earlier(s.next, s.dueAt(store))
		}
		if s.over.Err() != nil {
			s.next = time.Time{}
		}
	})
}

// advance moves the clock to a time before which nothing is due.
func (s *Simulation) advance(ctx context.Context, to time.Time) error {
	// The stores must have counted the time that has passed before a tuple comes to them.
	if before := to.Sub(s.Now()) - time.Millisecond; before > 0 && len(s.in.Stores) > 0 {
		s.clock.Advance(before)
		if err := s.within(ctx, s.look); err != nil {
			return err
		}
	}
	s.clock.Advance(to.Sub(s.Now()))
	return s.settle(ctx)
}

// runUntil lets time pass until done.
func (s *Simulation) runUntil(ctx context.Context, done func() bool) error {
	err := s.settle(ctx)
	for since := s.Now(); err == nil && !done(); {
		outage := s.outage()
		if outage == nil {
			since = s.Now()
		}
		switch {
		case s.Now().Sub(since) >= endlessOutage:
			return outage
		case !s.next.IsZero():
			err = s.advance(ctx, s.next)
		case s.in.AllEnded(): // the run is closing
			err = s.settle(ctx)
		default:
			return errors.New("the topology does not finish, and waits for nothing that time would bring")
		}
	}
	return err
}

// outage describes one that no max_wait will end, or returns nil.
func (s *Simulation) outage() error {
	for _, c := range s.in.Routes.Components {
		if reason := c.Outages.Reason(); reason != "" && c.Bolt != nil && c.Bolt.Retry.MaxWait == 0 {
			return &Outage{Bolt: c.Ref, Reason: reason}
		}
	}
	return nil
}

// Outage is the error of a [Simulation] that would wait for ever for a bolt's destination.
type Outage struct{ Bolt, Reason string }

func (o *Outage) Error() string {
	return fmt.Sprintf("bolt %q has waited an hour for its destination, and would wait for ever: %s", o.Bolt, o.Reason)
}

// pace is when a bolt that goes by event time last had a tuple, and last saw its watermark move.
type pace struct {
	tuples, watermark int64
	fed, moved        time.Time
}

// dueAt returns the first time at which a store's task may give something up, or zero.
func (s *Simulation) dueAt(task run.Store) time.Time {
	switch task := task.(type) {
	case *keyed.Join:
		if due, now, found := task.NextDue(state.Live); found {
			return s.after(due - now)
		}
	case *keyed.State:
		if due, _, found := task.NextDue(state.Event); found && task.Watermarker != nil {
			return s.windowAt(task, due)
		}
	}
	return time.Time{}
}

// after returns a time that many milliseconds from now, but no sooner than a worker would look.
func (s *Simulation) after(millis int64) time.Time {
	return time.UnixMilli(s.Now().UnixMilli() + max(millis, tracking.LookEvery.Milliseconds()))
}

// windowAt returns when a watermark may reach due. It goes as fast as the clock, or stands,
// or leaps when its sources turn idle or when the clock catches up with the events.
func (s *Simulation) windowAt(task *keyed.State, due int64) time.Time {
	g := task.Watermarker
	watermark, _ := g.Times()
	now, p := s.Now(), s.paces[g]
	if p == nil {
		p = &pace{fed: now, moved: now}
		s.paces[g] = p
	}
	if tuples := task.Routes.Components[task.Domain.Node.Place].Acked.Load(); tuples != p.tuples {
		p.tuples, p.fed, p.moved = tuples, now, now
	}
	if watermark != p.watermark {
		p.watermark, p.moved = watermark, now
	}
	var at time.Time
	if watermark != topology.Beginning { // one that stands is asked less and less often
		at = s.after(max(due-watermark, now.Sub(p.moved).Milliseconds()/8))
	}
	for _, leap := range []time.Time{p.fed.Add(g.Time.Idle), time.UnixMilli(due).Add(g.Time.Lag)} {
		if leap.After(now) {
			at = control.Earlier(at, leap)
		}
	}
	return at
}
