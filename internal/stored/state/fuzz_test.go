package state

import (
	"encoding/binary"
	"maps"
	"slices"
	"testing"

	"github.com/zeebo/xxh3"
)

// What any record leaves in a table comes back from a snapshot of that table.
func FuzzRecord(f *testing.F) {
	good := pinnedRecord(f)
	f.Add(good[:len(good)-8])
	o, all := Options{Tasks: 128, Clock: Event}, spanOf(0, 1)
	cells := func(table *Table) map[Cell]bool {
		set := map[Cell]bool{}
		for c := range table.Cells() {
			set[c] = true
		}
		return set
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		p := newReplay(o)
		if p.apply(all, binary.LittleEndian.AppendUint64(slices.Clone(body), xxh3.Hash(body))) != nil {
			return
		}
		table := p.finish(Run{})
		p = newReplay(o)
		equal(t, "reading the snapshot", p.apply(table.span, table.cut(Run{}, table.span).data), nil)
		again := p.finish(Run{})
		equal(t, "stats", again.Stats(), table.Stats())
		equal(t, "the same cells", maps.Equal(cells(again), cells(table)), true)
		before, after := table.Unsent(nil, len(body)), again.Unsent(nil, len(body))
		equal(t, "the same outputs", slices.EqualFunc(before, after, func(a, b Output) bool { return a.ID == b.ID && a.Fields == b.Fields }), true)
	})
}
