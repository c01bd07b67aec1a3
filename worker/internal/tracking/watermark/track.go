package watermark

import (
	"cmp"
	"math"
	"slices"

	"github.com/galestream/gale/internal/progress"
	"github.com/galestream/gale/topology"
)

const (
	// loose is the track of tuples that have none: those that were executed, parked or
	// replayed. Its times count at once, and it is quiet by the local clock. Beside
	// real sources it holds nothing back, and only tells of the latest time.
	loose = 0
	// movingFor is how long a track that a source has given up holds the watermark,
	// while another takes it over.
	movingFor = 5_000
	// forgetAfter is how long a track is kept that has no tuples and that no source lists.
	forgetAfter = 600_000
	// mostPending bounds the sightings that wait for one track's floor.
	mostPending = 1024
)

// sighting is the time of the tuple at a position.
type sighting struct {
	position uint64
	time     int64
}

// track is what this member knows of one track.
type track struct {
	id    uint64
	loose bool // it counts as that track does
	lag   int64
	// time is the greatest that has counted, and position is that of its tuple.
	time     int64
	position uint64
	// believed is the greatest time that is taken as true, since believedAt by the local clock.
	// doubted are the times that leap past it.
	believed, believedAt int64
	doubted              []sighting
	// pending wait for the floor. They rise in both position and time.
	pending []sighting
	// ahead were after the clock when it was last read. They stay apart, or a time in
	// the future would hide the true ones behind it.
	ahead []sighting

	stirred bool  // a tuple came since the last follow
	touched int64 // by the local clock, when it last had a tuple or a source that reads it
	stirAt  int64 // by the local clock, when it last had a tuple or was first known
	holdTo  int64 // by the local clock, until when it counts as moving
	places  []place
}

// place is a track as one source lists it. Two do so while it moves.
type place struct {
	source *source
	topology.Track
	listed bool // since the last follow
	// seq and at are those of the report that was last followed.
	seq uint64
	at  int64
	// since is the At of the first report after the last tuple, or Forever until that comes.
	since int64
}

func newTrack(id uint64, lag int64) *track {
	return &track{id: id, loose: id == loose, lag: lag, time: topology.Beginning, believed: topology.Beginning, stirred: true, holdTo: topology.Beginning}
}

func (t *track) observe(s sighting, now int64) {
	t.stirred = true
	if s.time <= now {
		t.admit(s, now)
	} else if n := len(t.ahead); n == 0 || t.ahead[n-1].time != s.time || t.ahead[n-1].position > s.position {
		t.ahead = append(t.ahead, s)
	}
}

// await adds a sighting to pending, unless one that counts no later has as great a time.
func (t *track) await(s sighting) {
	from := len(t.pending)
	if from > 0 && t.pending[from-1].position >= s.position {
		from, _ = slices.BinarySearchFunc(t.pending, s.position, func(p sighting, position uint64) int {
			return cmp.Compare(p.position, position)
		})
		if next := t.pending[from]; next.position == s.position && next.time >= s.time {
			return
		}
	}
	if s.time <= t.time || from > 0 && t.pending[from-1].time >= s.time {
		return
	}
	to := from
	for to < len(t.pending) && t.pending[to].time <= s.time {
		to++
	}
	if t.pending = slices.Replace(t.pending, from, to, s); len(t.pending) == mostPending {
		// Leaving one out only puts off the watermark until the next counts. The last stays.
		for i := range mostPending / 2 {
			t.pending[i] = t.pending[2*i+1]
		}
		t.pending = t.pending[:mostPending/2]
	}
}

// sortAhead admits the times that the clock has reached, and keeps the nearest of the rest.
func (t *track) sortAhead(now int64) {
	nearest := sighting{time: topology.Forever}
	for _, s := range t.ahead {
		if s.time <= now {
			t.admit(s, now)
		} else if s.time < nearest.time {
			nearest = s
		}
	}
	if t.ahead = t.ahead[:0]; cap(t.ahead) > mostPending {
		t.ahead = nil
	}
	if nearest.time != topology.Forever {
		t.ahead = append(t.ahead, nearest)
	}
}

func (t *track) count(floor uint64) {
	n := 0
	for ; n < len(t.pending) && t.pending[n].position <= floor; n++ {
		t.time, t.position = t.pending[n].time, t.pending[n].position
	}
	t.pending = slices.Delete(t.pending, 0, n)
}

// list notes that a source's current report has the track.
func (t *track) list(s *source, listed topology.Track) {
	i := slices.IndexFunc(t.places, func(p place) bool { return p.source == s })
	if i < 0 {
		i, t.places = len(t.places), append(t.places, place{source: s, at: topology.Beginning, since: topology.Forever})
	}
	t.places[i].Track, t.places[i].listed = listed, true
}

// follow brings the track up to date, once the sources have listed theirs. It returns
// its entry, and whether that belongs in the reading.
func (t *track) follow(now, idle int64, settled bool) (e entry, counts bool) {
	stirred := t.stirred
	t.stirred = false
	if stirred {
		t.touched, t.stirAt = now, now
	}
	t.sortAhead(now)
	known := len(t.places)
	t.places = slices.DeleteFunc(t.places, func(p place) bool { return !p.listed && p.reading() })
	if len(t.places) < known || !settled && now < t.holdTo {
		t.holdTo = now + movingFor
	}
	floor, quiet, read := uint64(math.MaxUint64), topology.Forever, false
	for i := range t.places {
		if p := &t.places[i]; p.reading() {
			floor, quiet, read = min(floor, p.Floor), min(quiet, p.follow(stirred)), true
		}
	}
	switch {
	case read:
		if quiet >= min(idle, silenceForGap) {
			t.endDoubt(floor, now)
		}
		t.endDoubt(min(floor, youngTrack), now)
		t.count(floor)
		t.touched = now
		return entry{Track: t.id, Position: t.position, Time: t.time, Quiet: quiet}, true
	case now < t.holdTo:
		return entry{Track: t.id, Position: t.position, Time: t.time}, true
	case len(t.places) > 0 || t.loose:
		// No report tells of its quiet, and there is nothing that it could have overtaken.
		t.endDoubt(math.MaxUint64, now)
		t.count(math.MaxUint64)
		return entry{Track: t.id, Position: t.position, Time: t.time, Quiet: max(now-t.stirAt, 0), Out: true}, true
	}
	return entry{}, false
}

func (p *place) reading() bool { return p.source.report.Level == progress.Reading }

// follow returns how long the source is known to have had nothing for this member.
func (p *place) follow(stirred bool) (quiet int64) {
	r := p.source.report
	if stirred {
		p.since = topology.Forever
	}
	if p.since == topology.Forever && (r.Seq != p.seq || r.At != p.at) {
		p.since = r.At
	}
	p.seq, p.at, p.listed = r.Seq, r.At, false
	if p.Through == 0 || p.Through <= p.since {
		return 0
	}
	return p.Through - p.since
}
