package state

import (
	"encoding/binary"
	"iter"
	"math"

	"github.com/galestream/gale/internal/progress"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/tupleid"
)

const (
	// idLife is how long an id is kept that no floor can release, in live milliseconds.
	idLife = 24 * 60 * 60 * 1000
	// idBytes is about what a stored id takes.
	idBytes = 30
)

// lease says how long an id is kept: until its track's floor reaches until, or with
// no track, until its group's live clock does.
type lease struct{ track, until uint64 }

// consumed is an id for the next record.
type consumed struct {
	id    topology.ID
	group int
	lease
}

// inFlight has the ids that a floor will release, which it does within moments.
type inFlight struct {
	ids tupleid.Map[flying]
	// overdue counts the calls of Follow that have left ids which could go.
	overdue int
}

type flying struct {
	track *track
	until uint64
	group int
}

// sweepIDs is how many ids in flight each call of Follow pays for going through. Behind a straggler
// there can be millions, which are then gone through less often.
const sweepIDs = 1 << 17

type track struct {
	id, floor uint64
	// heard is when Follow last named it.
	heard int64
	// ended says that Follow has had all live tracks, and this was not among them.
	ended bool
	// least is the lowest position of its ids in flight, or zero if it has none.
	least uint64
}

func (k *track) note(position uint64) {
	if k.least == 0 || position < k.least {
		k.least = position
	}
}

// Seen reports whether a tuple was consumed already: its id is known, or it is not
// Named and lies [topology.Origin.Behind] a floor that [Table.Follow] gave.
func (t *Table) Seen(group int, tuple *topology.Tuple) bool {
	if known := t.knows(group, tuple.ID); known || !tracked(&tuple.Origin) {
		return known
	}
	k := t.tracks[tuple.Origin.Track]
	return k != nil && tuple.Origin.Behind(k.floor)
}

func tracked(o *topology.Origin) bool { return o.Track != 0 && o.Position != 0 && !o.Named }

// Consume notes a tuple's id.
func (t *Table) Consume(group int, tuple *topology.Tuple) {
	if t.knows(group, tuple.ID) {
		return
	}
	if !tracked(&tuple.Origin) {
		t.consumeForADay(group, tuple.ID)
		return
	}
	l := lease{tuple.Origin.Track, tuple.Origin.Position}
	t.keepInFlight(group, tuple.ID, l)
	t.record(consumed{tuple.ID, group, l})
}

// Follow takes new floors, and forgets the ids that they have passed. With all, these
// are all the live tracks. The ids of any other go at once if it was a state store's, since a
// state store reports only when all that it had at its start is done. A spout may give its
// messages again, so their ids are kept for a day of live time from now.
func (t *Table) Follow(tracks []topology.Track, all bool) {
	for _, k := range t.tracks {
		k.ended = all
	}
	for _, given := range tracks {
		k := t.track(given.ID)
		k.heard, k.ended = t.now, false
		if given.Floor > k.floor {
			k.floor, t.floors[given.ID] = given.Floor, given.Floor
		}
	}
	var passed, ended bool
	for _, k := range t.tracks {
		passed, ended = passed || k.least != 0 && k.least <= k.floor, ended || k.least != 0 && k.ended
	}
	if passed {
		t.inFlight.overdue++
	}
	if ended || passed && t.inFlight.overdue*sweepIDs >= t.inFlight.ids.Len() {
		t.sweepInFlight()
	}
	for id, k := range t.tracks {
		switch {
		case !k.ended:
		case progress.OfStore(id):
			t.floors[id] = math.MaxUint64
			delete(t.tracks, id)
		case t.now-k.heard >= idLife: // its floor stands for the ids below it, and so is kept as long as they would be
			delete(t.tracks, id)
		}
	}
}

// sweepInFlight takes out the ids that a floor has passed, and those whose track has ended.
func (t *Table) sweepInFlight() {
	t.inFlight.overdue = 0
	for _, k := range t.tracks {
		k.least = 0
	}
	var left []consumed
	t.inFlight.ids.DeleteFunc(func(id topology.ID, f *flying) bool {
		if !f.track.ended && f.until > f.track.floor {
			f.track.note(f.until)
			return false
		}
		if f.track.ended && !progress.OfStore(f.track.id) {
			left = append(left, consumed{id: id, group: f.group})
		}
		t.countID(t.group(f.group), -1)
		return true
	})
	for _, c := range left {
		t.consumeForADay(c.group, c.id)
	}
}

func (t *Table) track(id uint64) *track {
	k := t.tracks[id]
	if k == nil {
		k = &track{id: id, heard: t.now}
		t.tracks[id] = k
	}
	return k
}

// An id that goes by live time is an entry of its group's back end. The entry's id is its
// complement, which keeps it apart from the cells. Its data are its due in 8 bytes, fewer than any cell has.
func entryOf(id topology.ID) topology.ID { return topology.ID{Hi: ^id.Hi, Lo: ^id.Lo} }

func isID(data string) bool { return len(data) == 8 }

func untilOf(data string) int64 { return int64(binary.LittleEndian.Uint64([]byte(data))) }

func (t *Table) knows(number int, id topology.ID) bool {
	if found := t.inFlight.ids.Find(id) != nil; found || t.stats.IDs == t.inFlight.ids.Len() || t.group(number).ids == 0 {
		return found
	}
	t.tend()
	return t.find(number, entryOf(id)).data != ""
}

// record puts an id in the next record.
func (t *Table) record(c consumed) {
	t.consumed = append(t.consumed, c)
	t.stats.PendingBytes += idBytes
}

func (t *Table) keepInFlight(number int, id topology.ID, l lease) {
	k := t.track(l.track)
	k.note(l.until)
	t.inFlight.ids.Set(id, flying{k, l.until, number})
	t.countID(t.group(number), 1)
}

// idsInFlight gives those of some groups.
func (t *Table) idsInFlight(of span) iter.Seq[consumed] {
	return func(yield func(consumed) bool) {
		if of.first == of.end {
			return
		}
		for id, f := range t.inFlight.ids.All() {
			if of.has(f.group) && !yield(consumed{id, f.group, lease{f.track.id, f.until}}) {
				return
			}
		}
	}
}

func (t *Table) consumeForADay(number int, id topology.ID) {
	until := uint64(t.now + t.group(number).skew + idLife)
	t.keepUntil(number, id, until)
	t.record(consumed{id, number, lease{until: until}})
}

// keepUntil keeps an id until its group's live clock has a reading.
func (t *Table) keepUntil(number int, id topology.ID, until uint64) {
	t.tend()
	old := t.find(number, entryOf(id))
	t.disarm(ofIDs, old)
	e := entry{data: string(binary.LittleEndian.AppendUint64(nil, until))}
	e.timer = t.arm(ofIDs, int64(until)-t.group(number).skew, number, entryOf(id))
	t.replace(number, entryOf(id), old, e)
}

// forgetOld forgets the ids whose live time is over.
func (t *Table) forgetOld() {
	for t.HasDue(ofIDs, t.now) {
		m := t.fire(ofIDs)
		t.replace(int(m.group), m.id, t.find(int(m.group), m.id), entry{})
	}
}

// countID counts an id in flight.
func (t *Table) countID(g *group, sign int) {
	t.stats.IDs += sign
	t.grow(g, int64(sign*idBytes))
}
