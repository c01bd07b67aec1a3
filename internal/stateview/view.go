// Package stateview presents a bolt's state to those who read it: calls, `gale state` and the
// console. It says which key a call means, and makes rows of cells. The cells are copies, so a
// bolt's [topology.StateReader] never runs while its task is locked.
package stateview

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"time"

	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// View says how a bolt's cells become rows.
type View struct {
	Plan *topology.StatePlan
	// Reader is the bolt, or nil if its state reads as part 0.
	Reader topology.StateReader
	// Now tells which values have outlived the ttl.
	Now time.Time
	// Whole adds what a call does not give: a key's further parts, and its timers.
	Whole bool
}

// Row is one key's entry, {key, value}, with the hash of the key.
type Row struct {
	value.Value
	Hash uint64
}

// Rows gives a row for each key among the cells that has state, in the order of the keys'
// hashes, from one on. It reorders and overwrites the cells, and ends after an error.
func (v View) Rows(cells []turn.Cell, from uint64) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		cells := slices.DeleteFunc(cells, func(c turn.Cell) bool { return c.Key.Hash < from || v.outlived(&c) })
		slices.SortFunc(cells, func(a, b turn.Cell) int {
			return cmp.Or(compareKeys(a.Key, b.Key), cmp.Compare(a.Key.Kind, b.Key.Kind), cmp.Compare(a.Part, b.Part))
		})
		for len(cells) > 0 {
			n := 1
			for n < len(cells) && compareKeys(cells[0].Key, cells[n].Key) == 0 {
				n++
			}
			row, err := v.row(cells[:n])
			if err != nil {
				yield(Row{}, fmt.Errorf("reading the state of the key %.100s: %w", cells[0].Key.Value, err))
				return
			}
			if !row.IsNull() && !yield(Row{row, cells[0].Key.Hash}, nil) {
				return
			}
			cells = cells[n:]
		}
	}
}

// outlived reports whether a cell is past the ttl. With LastsWhole, only part 0 tells a key's age.
func (v View) outlived(c *turn.Cell) bool {
	if v.Plan.LastsWhole && c.Part != 0 {
		return false
	}
	return v.Plan.TTL > 0 && c.Key.Kind == turn.Values && c.Due <= v.Now.Add(-v.Plan.TTL).UnixMilli()
}

// compareKeys orders keys, whatever their kinds.
func compareKeys(a, b turn.Key) int {
	a, b = a.Of(turn.Values), b.Of(turn.Values)
	return cmp.Or(cmp.Compare(a.Hash, b.Hash), cmp.Compare(a.ID.Hi, b.ID.Hi), cmp.Compare(a.ID.Lo, b.ID.Lo))
}

// row returns null if the key has nothing to show.
func (v View) row(cells keyCells) (value.Value, error) {
	key := cells[0].Key.Of(turn.Values)
	state, err := v.read(&key, cells)
	if err != nil {
		return value.Null, err
	}
	var more []value.Member
	if v.Whole && v.Reader == nil {
		more = appendParts(more, cells)
	}
	if v.Whole && (v.Reader == nil || !v.Plan.Private) { // otherwise they are the type's to present
		more = appendTimers(more, cells)
	}
	if state.IsNull() && len(more) == 0 {
		return value.Null, nil
	}
	return value.Object(append([]value.Member{value.Field("key", key.Value), value.Field("value", state)}, more...)...), nil
}

func (v View) read(key *turn.Key, cells keyCells) (_ value.Value, err error) {
	if v.Reader == nil {
		return cells.Load(key, 0), nil
	}
	defer func() {
		if r := recover(); r != nil {
			err = topology.Panicked(r)
		}
	}()
	changes := &turn.Changes{Stored: cells, Keys: []turn.Key{*key}, Timed: v.Plan.Time != nil, Watermark: topology.Beginning}
	batch := topology.NewBatch(make([]topology.Tuple, 1), nil, new(turn.Ledger).Reset(1, turn.Host{State: changes}))
	return v.Reader.ReadState(batch.State(0))
}

// appendParts adds the member parts, with the values beside part 0 by their numbers, if there are any.
func appendParts(row []value.Member, cells keyCells) []value.Member {
	var parts []value.Member
	for _, c := range cells {
		if c.Key.Kind == turn.Values && c.Part != 0 {
			parts = append(parts, value.Field(strconv.FormatUint(c.Part, 10), c.Value))
		}
	}
	if parts == nil {
		return row
	}
	return append(row, value.Field("parts", value.Object(parts...)))
}

// appendTimers adds the member timers, the earliest first, if there are any.
func appendTimers(row []value.Member, cells keyCells) []value.Member {
	first := cells.search(turn.ClockTimers, 0)
	if first == len(cells) {
		return row
	}
	var timers []value.Value
	for _, c := range slices.SortedStableFunc(slices.Values(cells[first:]), func(a, b turn.Cell) int { return a.Time().Compare(b.Time()) }) {
		carried := value.Field("value", turn.TimerValue(c.Value))
		if carried.Value.Kind() == value.KindString {
			carried.Name = "name"
		}
		timers = append(timers, value.Object(carried, value.Field("time", value.String(c.Time().UTC().Format(time.RFC3339Nano)))))
	}
	return append(row, value.Field("timers", value.Array(timers...)))
}

// keyCells are the cells of one key, by kind and then by part. They implement [turn.StoredState].
type keyCells []turn.Cell

// search returns the index of the first cell that is not before a part.
func (cells keyCells) search(kind turn.Kind, part uint64) int {
	i, _ := slices.BinarySearchFunc(cells, part, func(c turn.Cell, part uint64) int {
		return cmp.Or(cmp.Compare(c.Key.Kind, kind), cmp.Compare(c.Part, part))
	})
	return i
}

func (cells keyCells) Load(key *turn.Key, part uint64) value.Value {
	if i := cells.search(key.Kind, part); i < len(cells) && cells[i].Key.Kind == key.Kind && cells[i].Part == part {
		return cells[i].Value
	}
	return value.Null
}

func (cells keyCells) Next(key *turn.Key, from uint64) (part uint64, v value.Value, found bool) {
	if i := cells.search(key.Kind, from); i < len(cells) && cells[i].Key.Kind == key.Kind {
		return cells[i].Part, cells[i].Value, true
	}
	return 0, value.Null, false
}

// A reader has no batch, and so no way to other keys.
func (keyCells) Locate(value.Value) turn.Key { return turn.Key{} }
func (keyCells) Keys() iter.Seq[value.Value] { return slices.Values([]value.Value(nil)) }
