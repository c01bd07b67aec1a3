package tracking

import (
	"slices"
	"time"

	"github.com/galestream/gale/internal/progress"
	"github.com/galestream/gale/internal/wire"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/beat"
	"github.com/galestream/gale/worker/internal/control"
	"github.com/galestream/gale/worker/internal/graph"
)

// LookEvery is the time between two looks. It is real time, as that of the store is, while the
// times in reports are the clock's. Once no tuple has moved for quietAfter, it gives way to quietEvery.
const LookEvery, quietEvery, quietAfter = 100 * time.Millisecond, time.Second, 5 * time.Second

// Follower is a task of a store.
type Follower interface {
	// Follow is called at each look, and does not wait.
	Follow(View)
	// Quiet reports whether it has nothing to send, nor with the input over, anything to give up.
	Quiet(over bool) bool
}

// View is what a store's tasks are told of all that is upstream.
type View struct {
	Now time.Time
	// Live is the time since the last view, or zero if the store's input was held up.
	Live       time.Duration
	Reports    []*progress.Report
	Partitions []topology.Track
	// Through is the least Through of the partitions that go on, or zero if one is not known.
	Through int64
	// Settled says that Partitions are all that there are, and Over that nothing more will come.
	Settled, Over bool
	// Stopped says that no spout will send more before a restart.
	Stopped bool
	// Finishing says that the run ends once the store is quiet.
	Finishing bool
}

// ToPass returns those of the reports that anything downstream of a store needs.
func (v View) ToPass(store *graph.Domain) []*progress.Report {
	if store.Followed() {
		return slices.Clip(v.Reports)
	}
	return slices.DeleteFunc(slices.Clone(v.Reports), func(r *progress.Report) bool { return r.Level == progress.Reading })
}

// Lookout gives the stores their views. It is for one goroutine.
type Lookout struct {
	tracker *Tracker
	last    time.Time
	told    []int // the places of the unhealthy components
	// done is the count of finished tuples, and moved is when it was last seen to change.
	done  int64
	moved time.Time
}

// NewLookout returns a lookout whose first view counts the time from now.
func (t *Tracker) NewLookout() *Lookout { return &Lookout{tracker: t, last: t.Run.Clock.Now()} }

// Run looks regularly, and whenever the tracker is hurried, until the halt.
func (l *Lookout) Run() {
	t := l.tracker
	l.last = t.Run.Clock.Now() // no tuple could come while the tasks were being opened
	for tick := beat.Next(LookEvery); len(t.Graph.Stores) > 0; {
		select {
		case <-tick:
			tick = beat.Next(l.interval())
			l.Look()
		case <-t.urgent:
			l.giveViews()
		case <-t.Run.Dispatch.Done():
			return
		}
	}
}

// interval returns the time until the next regular look.
func (l *Lookout) interval() time.Duration {
	var done int64
	for _, c := range l.tracker.Components {
		// A join's time stops for an outage only at a look, so its looks must be close beside that time.
		if c.Join != nil && c.Bolt.Join.Within < 60*quietEvery {
			return LookEvery
		}
		done += c.Acked.Load() + c.Failed.Load()
	}
	if done != l.done || l.moved.IsZero() {
		l.done, l.moved = done, time.Now()
	}
	if time.Since(l.moved) > quietAfter {
		return quietEvery
	}
	return LookEvery
}

// Look has the spouts report, and then gives each store its view.
func (l *Lookout) Look() {
	for _, report := range l.tracker.spouts {
		report()
	}
	l.giveViews()
}

func (l *Lookout) giveViews() {
	t := l.tracker
	l.tellUnhealthy()
	now := t.Run.Clock.Now()
	for at, store := range t.Graph.Stores {
		if len(t.followers[store]) == 0 {
			continue
		}
		v := t.viewOf(store, now, now.Sub(l.last))
		v.Finishing = int64(at) < t.finishing.Load()
		v.Over = v.Over || v.Finishing
		if w := t.watermarkers[store.Node.Place]; w != nil && store.Kind == graph.State {
			w.follow(v)
		}
		for _, task := range t.followers[store] {
			task.Follow(v)
		}
	}
	l.last = now
}

func (l *Lookout) tellUnhealthy() {
	t, places := l.tracker, []int{}
	for _, c := range t.Components {
		if c.Unplaced != "" || c.Outages.Reason() != "" || c.Here > 0 && t.Lacking(c.Awaits()) != "" {
			places = append(places, c.Place)
		}
	}
	if !slices.Equal(places, l.told) {
		l.told = places
		t.Broadcast(wire.Control{Unhealthy: places})
		t.hearUnhealthy(t.Graph.Me, places)
	}
}

func (t *Tracker) viewOf(store *graph.Domain, now time.Time, elapsed time.Duration) View {
	v := View{Now: now}
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.Paused && t.Run.Lease.Open() {
		v.Live = elapsed
	}
	for _, places := range t.unhealthy {
		if slices.ContainsFunc(places, func(place int) bool { return slices.Contains(store.Node.Ancestors, place) }) {
			v.Live = 0
		}
	}
	if !t.Parked.noneBefore(store) { // asked under mu, so that no report comes in from past a new straggler
		return v
	}
	v.Settled, v.Over, v.Stopped, v.Through = !t.Partial, len(store.Paths) > 0, true, now.UnixMilli()
	for _, path := range store.Paths {
		r := t.board.Least(path.Source, path.By)
		if r == nil {
			v.Settled, v.Over, v.Stopped, v.Through = false, false, false, 0
			continue
		}
		v.Reports, v.Partitions = append(v.Reports, r), append(v.Partitions, r.Tracks...)
		v.Settled, v.Over = v.Settled && r.Settled, v.Over && r.Level >= path.Over
		v.Stopped = v.Stopped && (r.Stopped || !t.Graph.IsSpout(path.Source))
		for i := 0; i < len(r.Tracks) && r.Level == progress.Reading; i++ {
			v.Through = min(v.Through, r.Tracks[i].Through)
		}
	}
	return v
}

// Finish waits, when nothing more will come from outside, until the stores have sent all
// that they have. With over, they also give up what waits for more, such as open windows.
func (t *Tracker) Finish(over bool) {
	for again := true; again; { // executed rows can reach an earlier store
		again = false
		for at, store := range t.Graph.Stores {
			if over {
				t.finishing.Store(max(t.finishing.Load(), int64(at+1)))
			}
			for slices.ContainsFunc(t.followers[store], func(f Follower) bool { return !f.Quiet(over) }) || t.hasStragglers() {
				t.Hurry()
				t.Run.Scheduler.Wait(control.Wait{Poll: 5 * time.Millisecond, Stop: t.Run.Intake.Done()})
				if !t.Run.Intake.Going() || t.Run.Failed.Err() != nil {
					return
				}
				again = true
			}
		}
	}
}
