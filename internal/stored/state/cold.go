package state

import (
	"cmp"
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/galestream/gale/internal/stored/cache"
	"github.com/galestream/gale/topology"
)

// cold is the part of a key group that is on disk. Its keys are as follows, with numbers in
// big-endian order. An entry's timer is on disk just when the entry is.
//
//	'e' id            the entry's data
//	't' clock due id  nothing
type cold struct {
	*cache.Space
	entries int
	bytes   int64
	// first is, for each clock, not after the first timer here. In the table's heap, one timer
	// stands for all of them, and brings the next few to memory when it comes up.
	first [clocks]*coldTimer
}

// coldTimer has its due by the group's clock.
type coldTimer struct {
	due    int64
	id     topology.ID
	serial uint32 // of its stand-in in the heap, if it is first
}

func (a coldTimer) compare(b coldTimer) int {
	return cmp.Or(cmp.Compare(a.due, b.due), compareIDs(a.id, b.id))
}

// A group's timers are brought to memory by at most this many, and about this many bytes of entries.
const fetchTimers, fetchBytes = 16, 16 << 10

var errNoRoom = errors.New("the cache has no room")

func appendKeyID(key []byte, id topology.ID) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(key, id.Hi), id.Lo)
}

func idOfKey(key []byte) topology.ID {
	key = key[len(key)-16:]
	return topology.ID{Hi: binary.BigEndian.Uint64(key), Lo: binary.BigEndian.Uint64(key[8:])}
}

func entryKey(id topology.ID) []byte { return appendKeyID(append(make([]byte, 0, 18), 'e'), id) }

func timerKey(clock Clock, m coldTimer) []byte {
	return appendKeyID(binary.BigEndian.AppendUint64(append(make([]byte, 0, 26), 't', byte(clock)), uint64(m.due)^1<<63), m.id)
}

func (c *cold) size() int64 {
	if c == nil {
		return 0
	}
	return c.bytes
}

func (c *cold) count(data string, sign int) {
	c.entries += sign
	c.bytes += int64(sign) * sizeOf(data)
}

// nextBefore returns the first entry from an id on that has its Hi, unless the one given is before that.
func (c *cold) nextBefore(from, id topology.ID, data string) (topology.ID, string, error) {
	last := topology.ID{Hi: from.Hi, Lo: math.MaxUint64}
	if data != "" {
		last = id
	}
	err := c.Scan(entryKey(from), append(entryKey(last), 0), func(key, value []byte) bool {
		id, data = idOfKey(key), string(value)
		return false
	})
	return id, data, err
}

func (c *cold) each(f func(id topology.ID, data string)) error {
	found := 0
	err := c.Scan([]byte{'e'}, []byte{'e' + 1}, func(key, value []byte) bool {
		found++
		f(idOfKey(key), string(value))
		return true
	})
	if err == nil && found != c.entries { // an image that lacked some would lose them for good
		err = cache.ErrLost
	}
	return err
}

// fetch moves an entry from the disk to memory, with its timer.
func (t *Table) fetch(number int, id topology.ID) (e entry, err error) {
	g, key := t.group(number), entryKey(id)
	if e.data, err = g.cold.Get(key); err != nil {
		return e, err
	}
	if e.data != "" {
		clock, due := t.timerOf(e.data)
		if err = g.cold.Delete(key); err == nil && clock != None {
			err = g.cold.Delete(timerKey(clock, coldTimer{due: due, id: id}))
		}
		if err != nil {
			return e, err
		}
		g.cold.count(e.data, -1)
		e.change, e.timer = noChange, t.arm(clock, due-g.skewOn(clock, due), number, id)
	}
	g.entries.put(id, e)
	t.grown += int64(len(e.data)) + entryBytes + keyBytes
	return e, nil
}

// fetchTimers moves a group's first timers on a clock to memory. Their stand-in has just left the heap.
func (t *Table) fetchTimers(number int, clock Clock) error {
	c := t.group(number).cold
	first, found := *c.first[clock], make([]coldTimer, 0, fetchTimers+1)
	c.first[clock] = nil
	if err := c.Scan(timerKey(clock, first), []byte{'t', byte(clock) + 1}, func(key, _ []byte) bool {
		found = append(found, coldTimer{due: int64(binary.BigEndian.Uint64(key[2:]) ^ 1<<63), id: idOfKey(key)})
		return len(found) <= fetchTimers
	}); err != nil {
		return err
	}
	room := fetchBytes
	for i, m := range found {
		// If the one that was first has left the disk, it may be long until the next is due.
		if i == fetchTimers || room <= 0 || found[0].compare(first) != 0 {
			t.standIn(number, clock, m)
			break
		}
		e, err := t.fetch(number, m.id)
		if err != nil {
			return err
		}
		room -= len(e.data)
	}
	return nil
}

// evict moves a group's entries to the disk, but for those that were used since the last time.
func (t *Table) evict(number int) error {
	g := t.group(number)
	if g.cold == nil {
		space := t.opts.Cache.NewSpace()
		if space == nil {
			return errNoRoom
		}
		g.cold = &cold{Space: space}
		t.OnDisk.Store(true)
	} else if !g.cold.Lost() && !g.cold.HasRoom() {
		return errNoRoom
	}
	type leaver struct {
		id topology.ID
		entry
	}
	var leavers []leaver
	var staying entries // new ones, so that the room of the others is given back
	for id, e := range g.entries.all() {
		if e.change&used != 0 || e.timer == taken {
			e.change &^= used
			staying.put(id, e)
		} else if e.data != "" {
			leavers = append(leavers, leaver{id, e})
		}
	}
	slices.SortFunc(leavers, func(a, b leaver) int { return compareIDs(a.id, b.id) })
	var firsts [clocks]*coldTimer
	if err := g.cold.Put(func(put func(key []byte, value string)) {
		for _, l := range leavers {
			put(entryKey(l.id), l.data)
			g.cold.count(l.data, 1)
			if clock, due := t.timerOf(l.data); clock != None {
				m := coldTimer{due: due, id: l.id}
				put(timerKey(clock, m), "")
				t.disarm(clock, l.entry)
				if firsts[clock] == nil || m.compare(*firsts[clock]) < 0 {
					firsts[clock] = new(m)
				}
			}
		}
	}); err != nil {
		return err
	}
	g.entries = staying
	for clock, m := range firsts {
		if old := g.cold.first[clock]; m != nil && (old == nil || m.compare(*old) < 0) {
			t.standIn(number, Clock(clock), *m)
		}
	}
	return nil
}

// tend comes before each use of the table that may take more memory.
func (t *Table) tend() {
	if t.grown > t.step {
		t.Trim()
	}
}

// Trim tells the cache how much memory the table takes, and moves cold entries to the disk while
// that is too much. The table does so itself as it grows. Call it now and then as well, so that
// an idle table makes room for others.
func (t *Table) Trim() {
	t.grown = 0
	if t.err != nil || t.opts.Cache == nil {
		return
	}
	var memory int64
	for i := range t.groups {
		memory += t.groups[i].memory()
	}
	t.account.Set(memory + t.timerBytes())
	// The first round may only find that all entries were used.
	for tries := 2 * len(t.groups); tries > 0 && t.account.Over(); tries-- {
		t.hand = (t.hand + 1) % len(t.groups)
		g := &t.groups[t.hand]
		if g.entries.count == 0 {
			continue
		}
		memory -= g.memory()
		if err := t.evict(t.span.first + t.hand); errors.Is(err, errNoRoom) {
			break
		} else if err != nil {
			t.repair()
			return
		}
		memory += g.memory()
		t.account.Set(memory + t.timerBytes())
	}
	for clock := range clocks {
		t.sweep(clock)
	}
}
