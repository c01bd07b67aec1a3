package watermark

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/galestream/gale/internal/progress"
	"github.com/galestream/gale/topology"
)

const (
	today     = 1_800_000_000_000
	yesterday = today - 86_400_000
	lag, idle = 10_000, 60_000
	none      = topology.Beginning
)

// fleet is two members and their sources. Source n starts with track n, and its clock
// is n hours ahead.
type fleet struct {
	*testing.T
	now     int64
	members [2]*Gauge
	reports map[uint32]*progress.Report
	// busy has the tracks that are not caught up, and mute the sources that are not heard.
	busy     map[uint64]bool
	mute     map[uint32]bool
	readings int
}

func newFleet(t *testing.T, o Options, sources ...Source) *fleet {
	o.Lag, o.Members, o.Sources = lag*time.Millisecond, 2, sources
	if o.Idle == 0 {
		o.Idle = idle * time.Millisecond
	}
	f := &fleet{T: t, now: today, members: [2]*Gauge{New(o), New(o)}, reports: map[uint32]*progress.Report{}, busy: map[uint64]bool{}, mute: map[uint32]bool{}}
	for _, s := range sources {
		f.reports[s.Number] = &progress.Report{Source: s.Number, Settled: true, Watermark: none, Tracks: []topology.Track{{ID: uint64(s.Number)}}}
	}
	return f
}

func timed(n uint32) Source { return Source{Number: n, Timed: true} }

// done has a member consume a track's next tuple, and raises the floor.
func (f *fleet) done(member int, source uint32, time int64) {
	track := &f.reports[source].Tracks[0]
	track.Floor++
	f.members[member].Observe(track.ID, track.Floor, time)
}

// after lets time pass, and checks the watermark of both members.
func (f *fleet) after(millis, want int64) {
	f.Helper()
	f.between(millis, want, want)
}

func (f *fleet) between(millis, least, most int64) {
	f.Helper()
	for ; millis > 0; millis -= 100 {
		f.now += 100
		var reports []*progress.Report
		for n, r := range f.reports {
			r.Seq, r.At = r.Seq+1, f.now+int64(n)*3_600_000
			for i := range r.Tracks {
				if !f.busy[r.Tracks[i].ID] {
					r.Tracks[i].Through = r.At
				}
			}
			if !f.mute[n] {
				reports = append(reports, new(*r))
			}
		}
		for from, g := range f.members {
			if reading := g.Follow(f.now, reports); reading != nil {
				f.readings++
				for _, to := range f.members {
					if err := to.Hear(from*7, reading); err != nil {
						f.Fatal(err)
					}
				}
			}
		}
		for _, g := range f.members {
			g.Advance(f.now)
		}
	}
	for i, g := range f.members {
		if got, _ := g.Advance(f.now); got < least || got > most {
			f.Fatalf("member %d has the watermark %d, want %d to %d", i, got, least, most)
		}
	}
}

func TestTheSlowestTrackSetsTheWatermark(t *testing.T) {
	f := newFleet(t, Options{}, timed(1), timed(2))
	f.done(0, 1, today-1000)
	f.after(1000, none)
	f.done(1, 2, yesterday)
	f.after(100, yesterday-lag)
	f.busy[2] = true
	f.after(3*idle, yesterday-lag)
}

func TestATimeCountsOnlyWithTheFloor(t *testing.T) {
	f := newFleet(t, Options{}, timed(1))
	f.after(100, none)
	f.members[0].Observe(1, 3, yesterday+3000)
	f.done(1, 1, yesterday+1000)
	f.after(500, yesterday+1000-lag)
	f.done(0, 1, yesterday+2000)
	f.after(100, yesterday+2000-lag)
	f.reports[1].Tracks[0].Floor = 3
	f.after(100, yesterday+3000-lag)
}

func TestAFutureTimeCountsWhenTheClockReachesIt(t *testing.T) {
	f := newFleet(t, Options{}, timed(1))
	f.done(0, 1, today+365*86_400_000)
	f.done(0, 1, today+3000)
	f.done(0, 1, today+40)
	f.done(0, 1, today+50)
	f.after(2900, today+50-lag)
	f.after(100, today+3000-lag)
}

func TestIdleTracksAreLeftOutAndThenTimePasses(t *testing.T) {
	f := newFleet(t, Options{}, timed(1), timed(2))
	f.done(0, 1, yesterday)
	f.after(idle/2, none)
	f.done(1, 2, yesterday+5000)
	f.after(idle/2, yesterday-lag)
	f.after(100, yesterday+5000-lag)
	f.readings = 0
	f.between(idle, yesterday+5000+89_000-lag, yesterday+5000+90_000-lag)
	if f.readings > 2*(idle/1000+2) {
		t.Errorf("%d readings in an idle minute", f.readings)
	}
	f.done(0, 2, yesterday+200_000)
	f.after(idle, yesterday+200_000-lag)
}

func TestTimePassesNoFurtherThanTheClock(t *testing.T) {
	f := newFleet(t, Options{Idle: 200 * time.Millisecond}, timed(1))
	f.done(0, 1, today)
	f.after(300, today+200-lag)
	f.after(200, today+400-lag)
	f.members[0].Restore(none, today+3_600_000)
	f.after(200, today+700-lag)
}

func TestSourcesThatAreUnheardOrUnsettledHold(t *testing.T) {
	f := newFleet(t, Options{}, timed(1), timed(2))
	f.mute[2], f.reports[2].Tracks = true, nil
	f.done(0, 1, yesterday)
	f.after(1000, none)
	f.mute[2] = false
	f.after(100, yesterday-lag)
	f.reports[2].Settled = false
	f.done(0, 1, yesterday+1)
	f.after(1000, yesterday-lag)
	f.reports[2].Settled = true
	f.after(100, yesterday+1-lag)

	g := New(Options{Members: 2, Sources: []Source{timed(1)}})
	g.Observe(1, 1, yesterday)
	if err := g.Hear(0, g.Follow(today, []*progress.Report{f.reports[1]})); err != nil {
		t.Fatal(err)
	}
	if got, _ := g.Advance(today); got != none {
		t.Errorf("advanced to %d with a member unheard", got)
	}
}

func TestAMovingTrackHoldsForAWhile(t *testing.T) {
	f := newFleet(t, Options{}, timed(1), timed(2))
	f.done(0, 1, today)
	f.done(0, 2, yesterday)
	f.after(100, yesterday-lag)
	moved := f.reports[2].Tracks[0]
	f.reports[2].Tracks = nil
	f.after(4000, yesterday-lag)
	f.reports[1].Tracks = append(f.reports[1].Tracks, moved)
	f.after(10_000, yesterday-lag)
	f.reports[1].Tracks = f.reports[1].Tracks[:1]
	f.after(5000, yesterday-lag)
	f.after(100, today-lag)
}

func TestADrainedSourceIsLeftOut(t *testing.T) {
	f := newFleet(t, Options{}, timed(1), timed(2))
	f.done(0, 1, yesterday+5000)
	f.done(0, 2, yesterday)
	f.after(100, yesterday-lag)
	f.reports[2].Level, f.busy[2] = progress.Ended, true
	f.after(100, yesterday+5000-lag)
	f.between(2*idle, yesterday+5000+2*idle-1000-lag, yesterday+5100+2*idle-lag)
}

func TestTimePassesAfterARestart(t *testing.T) {
	f := newFleet(t, Options{}, timed(1))
	f.after(2*idle, none)

	f = newFleet(t, Options{}, timed(1))
	f.members[0].Restore(yesterday-lag, yesterday)
	f.members[1].Restore(yesterday-lag, none)
	f.after(idle, yesterday-lag)
	f.after(100, yesterday+idle-lag)
}

func TestArrivalTime(t *testing.T) {
	newFleet(t, Options{}).after(0, today)
	newFleet(t, Options{}, Source{Number: 1}).after(0, today)
	f := newFleet(t, Options{}, Source{Number: 1}, timed(2))
	f.mute[1] = true
	f.after(idle, none)
	f.after(100, f.now+100-lag)
}

func TestAnUpstreamWindowsWatermark(t *testing.T) {
	upstream := Source{Number: 1, Timed: true, Claims: true}
	f := newFleet(t, Options{}, upstream, Source{Number: 2})
	f.done(0, 1, today)
	f.after(2*idle, none)
	f.reports[1].Watermark = yesterday
	f.after(2*idle, yesterday)

	f = newFleet(t, Options{}, upstream)
	f.reports[1].Watermark = topology.Forever
	f.after(100, none)

	f = newFleet(t, Options{OwnTime: true}, upstream)
	f.reports[1].Watermark = today
	f.done(0, 1, yesterday)
	f.after(100, yesterday-lag)

	upstream.Holds = time.Minute
	f = newFleet(t, Options{OwnTime: true}, upstream)
	f.reports[1].Watermark = yesterday
	f.done(0, 1, today)
	f.after(2*idle, yesterday-60_000)
}

func TestAStrayTimeClosesNothing(t *testing.T) {
	const start = today - 30*86_400_000
	for name, c := range map[string]struct{ at, member int }{
		"the first": {0, 0}, "an early one": {5, 0}, "a later one": {70, 0}, "all that one member sees": {70, 1},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t, Options{}, timed(1))
			for i := range 100 {
				if i == c.at {
					f.done(c.member, 1, start+86_400_000)
				}
				if i == c.at && i > youngTrack { // the source pauses just there
					f.after(1000, start+int64(i-1)*100-lag)
				}
				f.done(0, 1, start+int64(i)*100)
			}
			f.after(idle/2, start+9900-lag)
			if got := f.members[0].Likely(); got != start+9900 {
				t.Errorf("after a restart, time would go on from %d", got)
			}
		})
	}
}

func TestAStrayMessageOfManyTuplesClosesNothing(t *testing.T) {
	const start = today - 30*86_400_000
	f := newFleet(t, Options{}, timed(1))
	for i := range int64(100) {
		f.done(0, 1, start+i)
	}
	f.after(100, start+99-lag)
	f.done(0, 1, yesterday)
	for range 2 * leapsForGap {
		f.members[0].Observe(1, f.reports[1].Tracks[0].Floor, yesterday)
	}
	f.done(0, 1, start+100)
	f.after(idle/2, start+100-lag)
}

func TestARealGapMovesTheWatermark(t *testing.T) {
	const start, later = today - 30*86_400_000, yesterday
	for name, c := range map[string]struct {
		events int
		within int64
	}{"more events follow": {leapsForGap, 100}, "nothing follows": {1, silenceForGap + 200}} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t, Options{}, timed(1))
			for i := range int64(100) {
				f.done(0, 1, start+i)
			}
			for range c.events {
				f.done(0, 1, later)
				f.done(0, 1, start) // a device whose clock has stopped proves nothing
			}
			f.after(c.within, later-lag)
		})
	}
}

func TestSlowLiveEventsAreNoLeaps(t *testing.T) {
	f := newFleet(t, Options{}, timed(1))
	for range 2 * youngTrack {
		at := f.now
		f.done(0, 1, at)
		f.after(100, at-lag)
		f.after(3*lag, at-lag)
	}
}

func TestTuplesWithoutATrack(t *testing.T) {
	f := newFleet(t, Options{OwnTime: true})
	f.members[1].Observe(0, 0, yesterday)
	f.after(idle, yesterday-lag)
	f.after(100, yesterday+idle-lag)

	f = newFleet(t, Options{}, timed(1))
	f.members[1].Observe(0, 0, yesterday-5000)
	f.done(0, 1, yesterday)
	f.after(100, yesterday-lag)
	f.members[1].Observe(0, 0, yesterday+5000)
	f.after(idle-100, yesterday-lag)
	f.between(2000, yesterday+5000+idle-lag, yesterday+7000+idle-lag)
}

func TestSightingsDoNotPileUp(t *testing.T) {
	f := newFleet(t, Options{}, timed(1))
	g := f.members[0]
	for i := range int64(100_000) {
		g.Observe(1, uint64(i+1), yesterday+i)
		g.Observe(9, uint64(i+1), today+86_400_000+i)
	}
	f.after(100, none)
	if n, m := len(g.tracks[1].pending), len(g.tracks[9].ahead); n > mostPending || m != 1 {
		t.Errorf("%d are pending and %d ahead", n, m)
	}
	f.reports[1].Tracks[0].Floor, f.busy[1] = 100_000, true
	f.after(forgetAfter+100, yesterday+99_999-lag)
	if len(g.tracks) != 1 {
		t.Errorf("%d tracks are kept", len(g.tracks))
	}
}

func TestATrackCountsTheGreatestTimeBelowItsFloor(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1)) //nolint:gosec // seeded on purpose
	for range 200 {
		track, floor := newTrack(1, 0), uint64(0)
		var all []sighting
		for range 100 {
			s := sighting{floor + random.Uint64N(12), int64(floor) + random.Int64N(20)}
			all = append(all, s)
			track.observe(s, today)
			floor += random.Uint64N(2)
			track.endDoubt(math.MaxUint64, today)
			track.count(floor)
			want := none
			for _, s := range all {
				if s.position <= floor {
					want = max(want, s.time)
				}
			}
			if track.time != want {
				t.Fatalf("at floor %d of %v the time is %d, want %d", floor, all, track.time, want)
			}
		}
	}
}

func TestABrokenReadingIsRefused(t *testing.T) {
	g := New(Options{OwnTime: true})
	good := g.Follow(today, nil)
	for _, data := range [][]byte{nil, good[:3], good[:len(good)-1], append([]byte{9}, good[1:]...)} {
		if g.Hear(0, data) == nil {
			t.Errorf("%x was taken", data)
		}
	}
}
