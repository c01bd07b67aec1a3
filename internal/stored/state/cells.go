package state

import (
	"encoding/binary"
	"math"
	"strings"

	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/internal/wire"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// Cell is one part of a key's state. A value is due on [Options.Clock], and a timer on the clock of its kind.
type Cell = turn.Cell

// change is a cell for the next record. Empty data delete it.
type change struct {
	id    topology.ID
	group int
	data  string
}

// cellOverhead is about what a stored cell takes beside its data.
const cellOverhead = 20

// packed is what a cell's entry holds, which is also its stored form. A live due is by its group's clock.
type packed struct {
	hash, part uint64
	due        int64
	key, value string
	kind       turn.Kind
}

func (p packed) pack() string {
	head := binary.LittleEndian.AppendUint64(make([]byte, 0, 8+3*binary.MaxVarintLen64), p.hash)
	head = binary.AppendUvarint(binary.AppendVarint(binary.AppendUvarint(head, p.part), p.due), uint64(len(p.key)))
	var data strings.Builder
	data.Grow(len(head) + len(p.key) + len(p.value) + len(p.kind.Mark()))
	data.Write(head)
	data.WriteString(p.key)
	data.WriteString(p.value)
	data.WriteString(p.kind.Mark())
	return data.String()
}

func unpack(data string) (p packed, ok bool) {
	r := reader{wire.Reader{Rest: data}}
	p.hash, p.part, p.due, p.key = r.Uint64(), r.Uvarint(), r.varint(), r.Text()
	p.value, p.kind = turn.CutMark(r.Rest)
	return p, p.key != "" && p.value != ""
}

func dueOf(data string) int64 {
	p, _ := unpack(data)
	return p.due
}

// skewOn is what turns a due of the table's into one of the group's.
func (g *group) skewOn(clock Clock, due int64) int64 {
	if due == 0 || clock != Live && clock != ofIDs {
		return 0
	}
	return g.skew
}

func (t *Table) clockOf(kind turn.Kind) Clock {
	return [...]Clock{turn.Values: t.opts.Clock, turn.ClockTimers: Wall, turn.EventTimers: Event}[kind]
}

// timerOf returns the clock on which an entry is due, or None, and its due as its group counts.
func (t *Table) timerOf(data string) (Clock, int64) {
	if isID(data) {
		return ofIDs, untilOf(data)
	}
	if p, _ := unpack(data); p.due != 0 {
		return t.clockOf(p.kind), p.due
	}
	return None, 0
}

func (t *Table) export(g *group, id topology.ID, data string) Cell {
	p, _ := unpack(data)
	key := turn.Key{Value: value.Trusted(p.key), ID: topology.ID{Hi: id.Hi, Lo: id.Lo - p.part}, Hash: p.hash, Kind: p.kind}
	return Cell{Key: key, Part: p.part, Value: value.Trusted(p.value), Due: p.due - g.skewOn(t.clockOf(p.kind), p.due)}
}

// Get returns a cell's value and due, or null.
func (t *Table) Get(key *turn.Key, part uint64) (v value.Value, due int64) {
	t.tend()
	number, g := t.groupOf(key)
	e, found := g.entries.get(key.Cell(part))
	if g.cold != nil && !found {
		e = t.find(number, key.Cell(part))
	} else if g.cold != nil && e.change&used == 0 {
		e.change |= used
		g.entries.put(key.Cell(part), e)
	}
	if e.data == "" {
		return value.Null, 0
	}
	p, _ := unpack(e.data)
	return value.Trusted(p.value), p.due - g.skewOn(t.clockOf(p.kind), p.due)
}

// Next returns the key's cell with the lowest part that is at least from.
func (t *Table) Next(key *turn.Key, from uint64) (Cell, bool) {
	number, g := t.groupOf(key)
	// A cell's id is the key's plus its part, so the ids wrap around once as the parts rise.
	for {
		at := key.Cell(from)
		id, data := t.next(number, at)
		if data == "" {
			id.Lo = math.MaxUint64
		}
		part := from + (id.Lo - at.Lo)
		if part < from {
			return Cell{}, false
		}
		if data != "" && !isID(data) {
			if c := t.export(g, id, data); c.Part == part { // otherwise it is another key's
				return c, true
			}
		}
		if part == math.MaxUint64 {
			return Cell{}, false
		}
		from = part + 1
	}
}

// Set replaces a cell and its timer, and copies its texts. A null Value deletes both.
func (t *Table) Set(to Cell) {
	t.tend()
	number, g := t.groupOf(&to.Key)
	id, clock := to.Key.Cell(to.Part), t.clockOf(to.Key.Kind)
	old := t.find(number, id)
	if old.data == "" && to.Value.IsNull() {
		return
	}
	e := entry{change: old.change &^ used}
	if !to.Value.IsNull() {
		e.data = packed{to.Key.Hash, to.Part, to.Due + g.skewOn(clock, to.Due), to.Key.Value.JSON(), to.Value.JSON(), to.Key.Kind}.pack()
	}
	if old.data != "" && int(e.change) < len(t.changed) && t.changed[e.change].id == id {
		t.changed[e.change].data = e.data
		t.stats.PendingBytes += int64(len(e.data) - len(old.data))
	} else {
		e.change = uint32(len(t.changed))
		t.changed = append(t.changed, change{id, number, e.data})
		t.stats.PendingBytes += int64(len(e.data) + cellOverhead)
	}
	if old.data != "" {
		e.change |= used
	}
	if old.isArmed() && e.data != "" && dueOf(old.data) == dueOf(e.data) {
		e.timer = old.timer
	} else if t.disarm(clock, old); e.data != "" {
		e.timer = t.arm(clock, to.Due, number, id)
	}
	t.replace(number, id, old, e)
}

// CellsOf returns those of a group's cells that keep picks, in no fixed order.
func (t *Table) CellsOf(number int, keep func(Cell) bool) []Cell {
	for g := t.group(number); ; t.repair() {
		var cells []Cell
		if err := g.each(func(id topology.ID, data string) {
			if isID(data) {
				return
			}
			if c := t.export(g, id, data); keep(c) {
				cells = append(cells, c)
			}
		}); err == nil {
			return cells
		}
	}
}
