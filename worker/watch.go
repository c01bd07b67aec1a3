package worker

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/galestream/gale/internal/backlog"
	"github.com/galestream/gale/internal/beacon"
	"github.com/galestream/gale/internal/progress"
	"github.com/galestream/gale/internal/wire"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/beat"
)

// watchEvery is in real time, as the stores are. The times in reports are the clock's.
// Once no tuple has moved for quietAfter, it gives way to quietEvery.
const watchEvery, quietEvery, quietAfter = 100 * time.Millisecond, time.Second, 5 * time.Second

// watch is what an instance knows of the progress of all sources, on every member.
type watch struct {
	urgent chan struct{} // the stations should not wait for the next look
	levels beacon.Beacon // a source has come nearer to its end
	// parking says that an acknowledgement no longer shows a tuple to have arrived.
	parking    atomic.Bool
	tellOthers sync.Once
	// finishing counts the first stations that are to take their input as over.
	finishing atomic.Int64

	mu        sync.Mutex
	board     progress.Board
	unhealthy map[int][]int // by member, the places in the plan of its components that wait
}

// view is what a station's tasks are told of all that is upstream.
type view struct {
	now time.Time
	// live is the time since the last view, or zero if the station's input was held up.
	live    time.Duration
	reports []*progress.Report
	tracks  []topology.Track
	// through is the least Through of the tracks that go on, or zero if one is not known.
	through int64
	// settled says that tracks are all that there are, and over that nothing more will come.
	settled, over bool
	// stopped says that no spout will send more before a restart.
	stopped bool
	// finishing says that the run ends once the station is quiet.
	finishing bool
}

// pass tells every member what has come by way of a source here. The caller has
// worked that out before, so it counts no parked tuple as done.
func (in *instance) pass(by uint32, reports []*progress.Report) {
	if len(reports) == 0 || in.watch.parking.Load() {
		return
	}
	passed := &wire.Passed{By: by, Reports: reports}
	if in.hear(passed); in.peers != nil {
		in.peers.broadcast(wire.Control{Passed: passed})
	}
}

func (in *instance) hear(passed *wire.Passed) {
	w, nearer := &in.watch, false
	w.mu.Lock()
	for _, r := range passed.Reports {
		old := w.board.Least(r.Source, []uint32{passed.By})
		nearer = nearer || r.Level > progress.Reading && (old == nil || old.Level < r.Level) || r.Stopped && (old == nil || !old.Stopped)
	}
	w.board.Hear(passed.By, passed.Reports)
	w.mu.Unlock()
	if nearer {
		in.pacer.moved()
		w.levels.Notify()
		poke(w.urgent)
	}
}

// beginParking stops all reports. Each member tells the others before it returns or
// relays another share, and links keep order, so the news reaches a source first.
func (in *instance) beginParking() {
	in.watch.parking.Store(true)
	in.watch.tellOthers.Do(func() {
		if in.peers != nil {
			in.peers.broadcast(wire.Control{Parking: true})
		}
	})
}

// stale returns a test for tuples whose message has since been read again, and is
// done. That happens when a partition moves while one of its records is held up.
func stale(tracks []topology.Track) func(*backlog.Entry) bool {
	floors := map[uint64]uint64{}
	for _, t := range tracks {
		floors[t.ID] = max(floors[t.ID], t.Floor)
	}
	return func(e *backlog.Entry) bool { return e.Origin.Behind(floors[e.Origin.Track]) }
}

// spoutTracks returns what the spouts have last said, which is true of their own trees.
func (in *instance) spoutTracks() (tracks []topology.Track) {
	in.watch.mu.Lock()
	defer in.watch.mu.Unlock()
	for source := range uint32(len(in.sources)) {
		if r := in.watch.board.Least(source, []uint32{source}); r != nil {
			tracks = append(tracks, r.Tracks...)
		}
	}
	return tracks
}

// reached reports whether a spout's task has a level that every station downstream has passed on.
func (in *instance) reached(spout *station, source uint32, level progress.Level) bool {
	in.watch.mu.Lock()
	defer in.watch.mu.Unlock()
	r := in.watch.board.Least(source, append(slices.Clip(spout.readers), source))
	return r != nil && r.Level >= level
}

func poke(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// keepWatch has the spouts report, and the stations follow, until the halt.
func (in *instance) keepWatch() {
	tick := beat.Next(watchEvery)
	for l := (lookout{in: in, last: in.opts.Clock.Now()}); ; l.look() {
		select {
		case <-tick:
			tick = beat.Next(l.pace())
			in.tellFloors()
		case <-in.watch.urgent:
		case <-in.dispatch.Done():
			return
		}
	}
}

func (in *instance) tellFloors() {
	for _, t := range in.spouts {
		if len(t.c.station.readers) > 0 {
			t.tracker.tell()
		}
	}
}

// lookout gives the stations their views.
type lookout struct {
	in   *instance
	last time.Time
	told []int // the places of the unhealthy components
	// done is the count of tuples that it last saw change, and moved is when.
	done  int64
	moved time.Time
}

func (l *lookout) pace() time.Duration {
	var done int64
	for _, c := range l.in.components {
		// A join's time stops for an outage only at a look, so its looks must be close beside that time.
		if c.join != nil && c.Bolt.Join.Within < 60*quietEvery {
			return watchEvery
		}
		done += c.acked.Load() + c.failed.Load()
	}
	if done != l.done || l.moved.IsZero() {
		l.done, l.moved = done, time.Now()
	}
	if time.Since(l.moved) > quietAfter {
		return quietEvery
	}
	return watchEvery
}

func (l *lookout) look() {
	in := l.in
	if unhealthy := in.unhealthyHere(); !slices.Equal(unhealthy, l.told) {
		if l.told = unhealthy; in.peers != nil {
			in.peers.broadcast(wire.Control{Unhealthy: unhealthy})
		}
		in.hearUnhealthy(in.me, unhealthy)
	}
	now := in.opts.Clock.Now()
	for at, s := range in.stations {
		if len(s.here) > 0 {
			v := in.viewOf(s, now, now.Sub(l.last))
			v.finishing = int64(at) < in.watch.finishing.Load()
			v.over = v.over || v.finishing
			s.follow(v)
		}
	}
	l.last = now
}

func (s *station) follow(v view) {
	if s.kind == stateStation && s.c.gauge != nil {
		s.c.gauge.follow(v)
	}
	for _, task := range s.here {
		task.follow(v)
	}
}

func (in *instance) unhealthyHere() []int {
	places := []int{}
	for at, c := range in.components {
		if c.unplaced() != "" || c.health.reason() != "" {
			places = append(places, at)
		}
	}
	return places
}

func (in *instance) hearUnhealthy(member int, places []int) {
	in.watch.mu.Lock()
	defer in.watch.mu.Unlock()
	in.watch.unhealthy[member] = places
}

func (in *instance) viewOf(s *station, now time.Time, elapsed time.Duration) view {
	v, w := view{now: now}, &in.watch
	// A parked tuple was acknowledged without having arrived, so until it has, no report holds.
	parked := in.parkedLeft.Load()
	holds := parked != nil && !slices.ContainsFunc(s.above, func(at int) bool { return (*parked)[at] > 0 }) &&
		(s.kind == queueStation || (*parked)[slices.Index(in.components, s.c)] == 0)
	w.mu.Lock()
	defer w.mu.Unlock()
	if !in.paused && !in.replayOnly && in.permit.holds() {
		v.live = elapsed
	}
	for _, places := range w.unhealthy {
		if slices.ContainsFunc(places, func(at int) bool { return slices.Contains(s.above, at) }) {
			v.live = 0
		}
	}
	if !holds {
		return v
	}
	v.settled, v.over, v.stopped, v.through = !in.replayOnly, len(s.paths) > 0, true, now.UnixMilli()
	for _, p := range s.paths {
		r := w.board.Least(p.source, p.by)
		if r == nil {
			v.settled, v.over, v.stopped, v.through = false, false, false, 0
			continue
		}
		v.reports, v.tracks = append(v.reports, r), append(v.tracks, r.Tracks...)
		v.settled, v.over = v.settled && r.Settled, v.over && r.Level >= p.over
		v.stopped = v.stopped && (r.Stopped || int(p.source) >= len(in.sources))
		for i := 0; i < len(r.Tracks) && r.Level == progress.Reading; i++ {
			v.through = min(v.through, r.Tracks[i].Through)
		}
	}
	return v
}

// passable returns those of the reports that anything downstream needs.
func (s *station) passable(reports []*progress.Report) []*progress.Report {
	if len(s.readers) > 0 {
		return reports
	}
	return slices.DeleteFunc(slices.Clone(reports), func(r *progress.Report) bool { return r.Level == progress.Reading })
}

// finishStations waits, when nothing more will come from outside, until the stations
// have sent all that they have. With over, they give up what waits for more.
func (in *instance) finishStations(over bool) {
	for again := true; again; { // executed rows can reach an earlier station
		again = false
		for at, s := range in.stations {
			if over {
				in.watch.finishing.Store(max(in.watch.finishing.Load(), int64(at+1)))
			}
			for slices.ContainsFunc(s.here, func(t stationTask) bool { return !t.quiet(over) }) {
				poke(in.watch.urgent)
				if in.poll(5*time.Millisecond, nil, in.intake.Done()); in.intake.Err() != nil || in.failed.Err() != nil {
					return
				}
				again = true
			}
		}
	}
}
