package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/galestream/gale/topology"
)

// endlessOutage is how long a trial lets an outage last that only the destination can end.
const endlessOutage = time.Hour

// earlier takes the zero time as never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// within runs f with a context that also ends when the topology has, and returns what went wrong.
func (t *Trial) within(ctx context.Context, f func(context.Context)) error {
	running, cancel := context.WithCancel(t.over)
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	f(running)
	return cmp.Or(context.Cause(t.in.failed), context.Cause(ctx))
}

// look gives the stations their views while no tuple is on its way, so that a watermark
// never depends on which goroutine was faster, and waits for what comes of that.
func (t *Trial) look(ctx context.Context) {
	t.in.tellFloors()
	t.lookout.look()
	t.next = t.in.pacer.settle(ctx)
}

// settle returns when nothing more can happen at this moment.
func (t *Trial) settle(ctx context.Context) error {
	return t.within(ctx, func(ctx context.Context) {
		in := t.in
		t.next = in.pacer.settle(ctx)
		// Reports move no tuple. A spout's takes two looks to say that it is quiet, and
		// each station two to act on it and to pass it on.
		for quiet := 0; len(in.stations) > 0 && quiet < 2+2*len(in.stations) && ctx.Err() == nil; quiet++ {
			moves := in.pacer.moves.Load()
			if t.look(ctx); in.pacer.moves.Load() != moves {
				quiet = -1
			}
		}
		for _, s := range in.stations {
			for _, task := range s.here {
				t.next = earlier(t.next, t.dueAt(task))
			}
		}
		if t.over.Err() != nil {
			t.next = time.Time{}
		}
	})
}

// advance moves the clock to a time before which nothing is due.
func (t *Trial) advance(ctx context.Context, to time.Time) error {
	// The stations must have counted the time that has passed before a tuple comes to them.
	if before := to.Sub(t.Now()) - time.Millisecond; before > 0 && len(t.in.stations) > 0 {
		t.clock.Advance(before)
		if err := t.within(ctx, t.look); err != nil {
			return err
		}
	}
	t.clock.Advance(to.Sub(t.Now()))
	return t.settle(ctx)
}

// runUntil lets time pass until done.
func (t *Trial) runUntil(ctx context.Context, done func() bool) error {
	err := t.settle(ctx)
	for since := t.Now(); err == nil && !done(); {
		outage := t.outage()
		if outage == nil {
			since = t.Now()
		}
		switch {
		case t.Now().Sub(since) >= endlessOutage:
			return outage
		case !t.next.IsZero():
			err = t.advance(ctx, t.next)
		case t.in.allEnded(): // the run is closing
			err = t.settle(ctx)
		default:
			return errors.New("the topology does not finish, and waits for nothing that time would bring")
		}
	}
	return err
}

// outage describes one that no max_wait will end, or returns nil.
func (t *Trial) outage() error {
	for _, c := range t.in.components {
		if reason := c.health.reason(); reason != "" && c.Bolt != nil && c.Bolt.Retry.MaxWait == 0 {
			return &Outage{Bolt: c.Ref, Reason: reason}
		}
	}
	return nil
}

// Outage is the error of a [Trial] that would wait for ever for a bolt's destination.
type Outage struct{ Bolt, Reason string }

func (o *Outage) Error() string {
	return fmt.Sprintf("bolt %q has waited an hour for its destination, and would wait for ever: %s", o.Bolt, o.Reason)
}

// pace is when a bolt that goes by event time last had a tuple, and last saw its watermark move.
type pace struct {
	tuples, watermark int64
	fed, moved        time.Time
}

// dueAt returns the first time at which a station's task may give something up, or zero.
func (t *Trial) dueAt(task stationTask) time.Time {
	switch task := task.(type) {
	case *joinTask:
		if due, now, found := task.nextDue(); found {
			return t.after(due - now)
		}
	case *keeper:
		if due, _, found := task.nextDue(); found && task.c.gauge != nil {
			return t.windowAt(task.c.gauge, due)
		}
	}
	return time.Time{}
}

// after returns a time that many milliseconds from now, but no sooner than a worker would look.
func (t *Trial) after(millis int64) time.Time {
	return time.UnixMilli(t.Now().UnixMilli() + max(millis, watchEvery.Milliseconds()))
}

// windowAt returns when a watermark may reach due. It goes as fast as the clock, or stands,
// or leaps when its sources turn idle or when the clock catches up with the events.
func (t *Trial) windowAt(g *gauge, due int64) time.Time {
	now, watermark, p := t.Now(), g.watermark.Load(), t.paces[g]
	if p == nil {
		p = &pace{fed: now, moved: now}
		t.paces[g] = p
	}
	if tuples := g.c.acked.Load(); tuples != p.tuples {
		p.tuples, p.fed, p.moved = tuples, now, now
	}
	if watermark != p.watermark {
		p.watermark, p.moved = watermark, now
	}
	var at time.Time
	if watermark != topology.Beginning { // one that stands is asked less and less often
		at = t.after(max(due-watermark, now.Sub(p.moved).Milliseconds()/8))
	}
	for _, leap := range []time.Time{p.fed.Add(g.time.Idle), time.UnixMilli(due).Add(g.time.Lag)} {
		if leap.After(now) {
			at = earlier(at, leap)
		}
	}
	return at
}

// nextDue returns when the table's first cell is due, and its live time.
func (s *stage) nextDue() (due, live int64, found bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.table == nil {
		return 0, 0, false
	}
	due, found = s.table.NextDue()
	return due, s.table.Now(), found
}
