// Package watermark works out how far event time has come for a bolt whose tasks
// may be spread over several members.
//
// Each member sees only some of the tuples. It turns those and the sources' reports
// into a reading, and the readings of all members give the watermark. Times are Unix
// milliseconds, and the clocks of two sources are never compared.
//
// The package has no clock, no lock and no goroutine.
package watermark

import (
	"slices"
	"time"

	"github.com/galestream/gale/internal/progress"
	"github.com/galestream/gale/topology"
)

// Options describe a bolt and its sources.
type Options struct {
	Lag, Idle time.Duration
	// OwnTime says that the bolt computes each tuple's time.
	OwnTime bool
	// Eager has a reading given at every change, where it would be put off to spare the links.
	Eager bool
	// Members is how many have tasks of the bolt.
	Members int
	// Sources are the source tasks whose tracks count.
	Sources []Source
}

// Source is one task that the bolt's tuples come from.
type Source struct {
	Number uint32
	// Timed says that it gives its tuples a time.
	Timed bool
	// Claims says that its reports will have a Watermark, and it holds the bolt's until they do.
	// A bolt that has its own time stays behind that one by Holds.
	Claims bool
	Holds  time.Duration
}

// Gauge works out one bolt's watermark on one member. It is not safe for concurrent use.
type Gauge struct {
	lag, idle int64
	ownTime   bool
	eager     bool
	members   int
	// arrivals says that some tuples are stamped as they arrive.
	arrivals bool
	// sources has those that can hold the watermark, each with its last report.
	sources map[uint32]*source

	tracks map[uint64]*track
	recent *track // of the last observation
	now    int64  // as last told

	sent   reading
	sentAt int64

	heard map[int]reading
	view  *view // of heard, or nil if that has changed

	watermark, latest int64
}

type source struct {
	Source
	claims bool // its watermark takes the place of its tuples' times
	report *progress.Report
}

// New returns a gauge whose watermark is [topology.Beginning].
func New(o Options) *Gauge {
	g := &Gauge{
		lag: o.Lag.Milliseconds(), idle: max(o.Idle.Milliseconds(), 1), ownTime: o.OwnTime, eager: o.Eager, members: max(o.Members, 1),
		arrivals: !o.OwnTime && len(o.Sources) == 0,
		sources:  map[uint32]*source{}, tracks: map[uint64]*track{}, heard: map[int]reading{},
		now: topology.Beginning, sentAt: topology.Beginning, watermark: topology.Beginning, latest: topology.Beginning,
	}
	for _, s := range o.Sources {
		if o.OwnTime || s.Timed || s.Claims {
			g.sources[s.Number] = &source{Source: s, claims: s.Claims && !o.OwnTime}
		} else {
			g.arrivals = true
		}
	}
	if o.OwnTime && len(o.Sources) == 0 {
		g.track(loose)
	}
	return g
}

// Restore takes what an earlier Advance returned. The greatest of each counts.
func (g *Gauge) Restore(watermark, latest int64) {
	g.watermark, g.latest = max(g.watermark, watermark), max(g.latest, latest)
}

// Observe notes a tuple that was consumed here, and whose time is its own and not
// its arrival. The time counts once the track's floor has reached the position, so
// that a tuple which overtakes others does not make them late.
func (g *Gauge) Observe(track, position uint64, time int64) {
	if g.recent == nil || g.recent.id != track {
		g.recent = g.track(track)
	}
	g.recent.observe(sighting{position, time}, g.now)
}

// SetClock tells the time, by which [Gauge.Observe] knows the times that are in the future.
func (g *Gauge) SetClock(now int64) { g.now = now }

// Likely returns the latest time of the last observed track that is neither in the future nor a stray.
func (g *Gauge) Likely() int64 { return g.recent.likely() }

func (g *Gauge) track(id uint64) *track {
	t := g.tracks[id]
	if t == nil {
		t = newTrack(id, g.lag)
		g.tracks[id] = t
	}
	return t
}

// Follow takes the latest reports of the sources that were heard, and is called
// about ten times a second. It returns this member's reading if that has changed,
// and otherwise nil.
func (g *Gauge) Follow(now int64, reports []*progress.Report) []byte {
	g.now = now
	for _, r := range reports {
		if s := g.sources[r.Source]; s != nil {
			s.report = r
			s.claims = s.claims || !g.ownTime && r.Watermark != topology.Beginning
			continue
		}
		for _, listed := range r.Tracks { // a state store on the way puts loose tuples on its own track
			if t := g.tracks[listed.ID]; t != nil && progress.OfStore(t.id) {
				t.loose = true
			}
		}
	}
	r := reading{head: head{Version: version, Settled: true}}
	for _, s := range g.sources {
		if s.report == nil || !s.report.Settled && s.report.Level == progress.Reading {
			r.Settled = false
		}
		if s.report != nil && !s.claims {
			for _, listed := range s.report.Tracks {
				g.track(listed.ID).list(s, listed)
			}
		}
	}
	for id, t := range g.tracks {
		e, counts := t.follow(now, g.idle, r.Settled)
		if id == loose {
			e.Out = len(g.sources) > 0
		}
		switch {
		case counts:
			if !e.Out && e.Quiet < g.idle {
				e.Quiet = 0 // so that its growth is no change
			}
			r.entries = append(r.entries, e)
			g.latest = max(g.latest, e.Time)
		case now-t.touched > forgetAfter:
			delete(g.tracks, id)
			g.recent = nil
		}
	}
	slices.SortFunc(r.entries, byTrack)
	r.Latest = g.latest
	if !g.worthSending(r) {
		return nil
	}
	g.sent, g.sentAt = r, now
	return r.encode()
}

// paceEvery is the longest that a reading is put off if only its quiet has grown.
const paceEvery = 1000

func (g *Gauge) worthSending(r reading) bool {
	if r.head != g.sent.head {
		return true
	}
	soon := !g.eager && g.now >= g.sentAt && g.now-g.sentAt < min(g.idle, paceEvery)
	return !slices.EqualFunc(g.sent.entries, r.entries, func(was, is entry) bool {
		if soon && was.Quiet > 0 && is.Quiet > was.Quiet {
			is.Quiet = was.Quiet
		}
		return was == is
	})
}

// Hear takes a member's latest reading, this member's too. Members may be numbered in any way.
func (g *Gauge) Hear(member int, data []byte) error {
	r, err := decode(data)
	if err != nil {
		return err
	}
	g.heard[member], g.view = r, nil
	g.latest = max(g.latest, r.Latest)
	for _, e := range r.entries {
		if t := g.tracks[e.Track]; t != nil {
			t.goOnFrom(sighting{e.Position, e.Time}, g.now)
		}
	}
	return nil
}

// Advance returns the watermark and the latest event time that has counted. Neither
// ever falls, and the watermark is never [topology.Forever].
func (g *Gauge) Advance(now int64) (watermark, latest int64) {
	g.now = now
	if bound := g.bound(now); bound != topology.Forever {
		g.watermark = max(g.watermark, min(bound, g.upstream()))
	}
	return g.watermark, g.latest
}

// upstream is how far the bolts upstream that go by event time let one that has its own time go.
func (g *Gauge) upstream() int64 {
	limit := topology.Forever
	for _, s := range g.sources {
		if holds := s.Holds.Milliseconds(); g.ownTime && s.Claims && s.report != nil && s.report.Level != progress.Ended {
			limit = min(limit, max(s.report.Watermark, topology.Beginning+holds)-holds)
		}
	}
	return limit
}

// bound is the least of what the sources allow, or Forever if none has a say.
func (g *Gauge) bound(now int64) int64 {
	bound := topology.Forever
	if g.arrivals {
		bound = now
		if len(g.sources) == 0 {
			return bound
		}
	}
	if g.view == nil {
		g.view = combine(g.heard, g.members, g.idle)
	}
	if !g.view.settled {
		return topology.Beginning
	}
	claimed, open := false, len(g.sources) == 0
	for _, s := range g.sources {
		switch {
		case s.report == nil:
			return topology.Beginning
		case s.report.Level == progress.Ended:
		case !s.claims:
			open = true
		case s.report.Watermark != topology.Forever:
			bound, claimed = min(bound, s.report.Watermark), true
		}
	}
	switch {
	case g.view.active:
		return min(bound, g.behind(g.view.least))
	case claimed, !open && g.arrivals:
		return bound
	case !open:
		return g.behind(g.latest)
	case g.latest != topology.Beginning:
		// Time goes on from the latest event, so a replay that pauses does not jump to today.
		return g.behind(min(g.latest+g.view.quiet, now))
	case g.arrivals:
		return g.behind(now)
	}
	return topology.Beginning
}

func (g *Gauge) behind(time int64) int64 { return max(time, topology.Beginning+g.lag) - g.lag }
