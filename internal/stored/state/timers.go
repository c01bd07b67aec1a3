package state

import (
	"math"
	"slices"

	"github.com/galestream/gale/topology"
)

// Clock names a kind of time, in milliseconds but for Wall. A timer is a due on a clock, and has fired
// once the clock reads at least that. The table reads no clock: whoever asks what is due gives the reading.
type Clock uint8

const (
	// None is for dues that are stored, but that nobody waits for.
	None Clock = iota
	// Wall is the time of day in nanoseconds, which goes on while the topology is stopped.
	Wall
	// Ticks is the time of day for the task's own timer.
	Ticks
	// Aged is the time of day set back by a ttl. A value is due on it at the time when it was set,
	// so a new ttl applies to the values that are there.
	Aged
	// Event is the watermark.
	Event
	// Live is [Table.Now], which runs only while input can come. A due on it keeps its distance
	// from the reading through a restart or a rescale.
	Live
	// ofIDs is Live for remembered ids, which the table forgets by itself.
	ofIDs
	clocks
)

// timer is void once what it is for no longer has its serial. That spares each Set a search.
type timer struct {
	due    int64
	id     topology.ID
	serial uint32
	group  int16
	clock  Clock
	kind   timerKind
}

// timerKind says what a timer is for.
type timerKind uint8

const (
	forEntry timerKind = iota
	// forDisk stands in for the timers that a group has on disk.
	forDisk
	forTask
)

const (
	// taken is in place of the serial of an entry that has come due.
	taken = math.MaxUint32
	// timerBytes is about the memory that a timer takes, with its part of the void ones.
	timerBytes = 48
	// dueBytes is about the most that [Table.Due] gives at once.
	dueBytes = 8 << 20
)

// arm sets the timer of an entry that is about to be put, and returns its serial.
func (t *Table) arm(clock Clock, due int64, group int, id topology.ID) (serial uint32) {
	if clock == None || due == 0 || t.replaying {
		return 0
	}
	t.sweep(clock)
	return t.timers[clock].add(timer{due: due, id: id, group: int16(group), clock: clock})
}

func (e entry) isArmed() bool { return e.timer != 0 && e.timer != taken }

// disarm is for an entry that is about to be replaced, or to leave memory.
func (t *Table) disarm(clock Clock, e entry) {
	if e.isArmed() && !t.replaying {
		t.timers[clock].armed--
	}
}

// standIn notes which is the first timer that a group has on disk.
func (t *Table) standIn(number int, clock Clock, m coldTimer) {
	g, h := t.group(number), &t.timers[clock]
	if old := g.cold.first[clock]; old != nil && !t.replaying {
		h.armed--
	}
	if !t.replaying {
		m.serial = h.add(timer{due: m.due - g.skewOn(clock, m.due), id: m.id, group: int16(number), clock: clock, kind: forDisk})
	}
	g.cold.first[clock] = &m
}

// armGroup sets the timers of a group that was replayed or kept. With again, entries that have
// come due do so once more.
func (t *Table) armGroup(number int, again bool) {
	g := t.group(number)
	if t.opts.Clock != None || g.ids+g.timers > 0 || g.timed {
		for id, e := range g.entries.all() {
			if e.data != "" && (again || e.timer != taken) {
				clock, due := t.timerOf(e.data)
				e.timer = t.arm(clock, due-g.skewOn(clock, due), number, id)
				g.entries.put(id, e)
			}
		}
	}
	g.timed = t.opts.Clock != None
	for clock := range clocks {
		if g.cold != nil && g.cold.first[clock] != nil {
			first := *g.cold.first[clock]
			g.cold.first[clock] = nil
			t.standIn(number, clock, first)
		}
	}
}

// sweep drops a clock's void timers once they are the greater part.
func (t *Table) sweep(clock Clock) {
	if h := &t.timers[clock]; len(h.list) > 2*h.armed+1024 {
		h.list = slices.DeleteFunc(h.list, t.void)
		if cap(h.list) > 4*len(h.list)+4096 {
			h.list = slices.Clone(h.list)
		}
		h.reorder()
	}
}

func (t *Table) void(m timer) bool {
	switch m.kind {
	case forEntry:
		e, _ := t.group(int(m.group)).entries.get(m.id)
		return e.timer != m.serial
	case forDisk:
		c := t.group(int(m.group)).cold
		return c == nil || c.first[m.clock] == nil || c.first[m.clock].serial != m.serial
	}
	return false
}

func (t *Table) timerBytes() (bytes int64) {
	for i := range t.timers {
		bytes += int64(t.timers[i].armed) * timerBytes
	}
	return bytes
}

// SetOwnTimer sets a timer that is the task's own, such as for a tick. It is not stored, and
// [Table.Due] gives it as a cell without a key.
func (t *Table) SetOwnTimer(clock Clock, due int64) {
	t.timers[clock].add(timer{due: due, kind: forTask})
}

// NextDue returns when a clock's first timer is due, and false if it has none.
func (t *Table) NextDue(clock Clock) (int64, bool) { return t.firstBy(clock, topology.Forever) }

// firstBy returns the due of a clock's first timer, if that is due at a reading. The timer is
// then in memory, and first in the heap.
func (t *Table) firstBy(clock Clock, reading int64) (int64, bool) {
	for h := &t.timers[clock]; len(h.list) > 0 && h.list[0].due <= reading; {
		switch m := h.list[0]; {
		case t.void(m):
			h.pop()
		case m.kind != forDisk:
			return m.due, true
		default:
			t.fire(clock)
			if err := t.fetchTimers(int(m.group), clock); err != nil {
				t.repair()
			}
		}
	}
	return 0, false
}

// HasDue reports whether [Table.Due] would give a cell.
func (t *Table) HasDue(clock Clock, reading int64) bool {
	_, found := t.firstBy(clock, reading)
	return found
}

// fire takes a clock's first timer, which is not void.
func (t *Table) fire(clock Clock) timer {
	h := &t.timers[clock]
	m := h.list[0]
	h.pop()
	h.armed--
	return m
}

// Due appends at most that many cells that are due when a clock has this reading, earliest
// first, and ties in a fixed order. A cell stays in the table, and is not given again
// unless it is set again or the table is recovered.
func (t *Table) Due(dst []Cell, clock Clock, reading int64, most int) []Cell {
	t.tend()
	for room := dueBytes; most > 0 && room > 0 && t.HasDue(clock, reading); most-- {
		m := t.fire(clock)
		if m.kind == forTask {
			dst = append(dst, Cell{Due: m.due})
			continue
		}
		g := t.group(int(m.group))
		e, _ := g.entries.get(m.id)
		e.timer, room = taken, room-len(e.data)
		g.entries.put(m.id, e)
		dst = append(dst, t.export(g, m.id, e.data))
	}
	return dst
}
