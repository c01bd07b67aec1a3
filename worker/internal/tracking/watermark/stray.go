package watermark

import (
	"cmp"
	"slices"

	"github.com/galestream/gale/topology"
)

// This file keeps a stray time, such as one event that is dated a day after its neighbours,
// from closing the windows in between.
//
// A time is believed at once if it is no further ahead of the believed ones than the lag and the
// clock explain. Any other is a leap, and is in doubt until the data show what it was:
//
//   - If a later tuple of the track takes the old times further, the leap was a stray, and is forgotten.
//   - If more leaps follow, or nothing does, there is a real gap, and the leap is believed.

const (
	// leapsForGap is how many leaps make a gap, and silenceForGap how long a silence does.
	leapsForGap, silenceForGap = 8, 5_000
	// Up to this position a track has no pace yet, so a leap waits for no silence.
	youngTrack = 32
	// clockSlack allows for the clock being read only now and then.
	clockSlack = 1000
)

// admit takes a time that is not in the future.
func (t *track) admit(s sighting, now int64) {
	if t.loose || t.explains(s, now) {
		t.believe(s, now)
		return
	}
	// A message is one leap, however many tuples are made of it.
	if i := slices.IndexFunc(t.doubted, func(leap sighting) bool { return leap.position == s.position }); i >= 0 {
		t.doubted[i].time = max(t.doubted[i].time, s.time)
		return
	}
	t.doubted = append(t.doubted, s)
	if len(t.doubted) >= leapsForGap {
		t.believeLeast(now)
	}
}

func (t *track) explains(s sighting, now int64) bool {
	return t.believed != topology.Beginning && s.time-t.believed <= t.lag+now-t.believedAt+clockSlack
}

func (t *track) believe(s sighting, now int64) {
	t.await(s)
	if s.time > t.believed {
		t.goOnFrom(s, now)
	}
}

// goOnFrom takes a believed time that was the greatest so far, at this member or another.
func (t *track) goOnFrom(s sighting, now int64) {
	if s.time > t.believed {
		t.believed, t.believedAt = s.time, now
	}
	if len(t.doubted) == 0 {
		return
	}
	doubted := t.doubted
	t.doubted = nil
	for _, leap := range doubted {
		switch {
		case t.explains(leap, now):
			t.believe(leap, now)
		case leap.position >= s.position:
			t.doubted = append(t.doubted, leap)
		}
	}
}

// believeLeast believes the shortest leap, which may settle the others.
func (t *track) believeLeast(now int64) {
	least := slices.MinFunc(t.doubted, func(a, b sighting) int { return cmp.Compare(a.time, b.time) })
	t.doubted = slices.DeleteFunc(t.doubted, func(s sighting) bool { return s == least })
	t.believe(least, now)
}

// endDoubt takes the leaps as gaps, once none is past a position.
func (t *track) endDoubt(position uint64, now int64) {
	for len(t.doubted) > 0 && t.doubted[len(t.doubted)-1].position <= position {
		t.believeLeast(now)
	}
}

// likely returns the latest time that is believed, or that has little to be judged by.
func (t *track) likely() int64 {
	if n := len(t.doubted); n > 0 && (t.believed == topology.Beginning || t.doubted[n-1].position <= youngTrack) {
		return t.doubted[n-1].time
	}
	return t.believed
}
