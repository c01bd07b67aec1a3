package state

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/galestream/gale/grouping"
	"github.com/galestream/gale/internal/store/storetest"
	"github.com/galestream/gale/internal/stored/cache"
	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

func newCache(t testing.TB, memory int64) *cache.Cache {
	c := cache.New(cache.Options{Memory: memory, Folder: t.TempDir()})
	t.Cleanup(c.Close)
	return c
}

// loseDisk closes a cache under some tables, and returns the one that they have in its place.
func loseDisk(t testing.TB, old *cache.Cache, tables ...*Table) *cache.Cache {
	old.Close()
	c := newCache(t, old.Memory)
	for _, table := range tables {
		table.opts.Cache, table.account = c, cache.Account{Cache: c}
	}
	return c
}

// twins are a table with hardly any memory and one without a limit, which get the same calls.
type twins struct {
	t       *testing.T
	rand    *rand.Rand
	tight   task
	roomy   *Table
	keys    []turn.Key
	serial  uint64
	writing *Record
}

func (w *twins) same(what string, ask func(*Table) any) {
	w.t.Helper()
	equal(w.t, what, fmt.Sprint(ask(w.tight.Table)), fmt.Sprint(ask(w.roomy)))
}

func (w *twins) both(do func(*Table)) { do(w.tight.Table); do(w.roomy) }

func (w *twins) step() {
	key, part := &w.keys[w.rand.IntN(len(w.keys))], pick[uint64](w.rand, 0, 0, 1, 2, 3, 4, 1<<63, math.MaxUint64)
	group, clock := grouping.Group(key.Hash), pick(w.rand, Wall, Aged, Event, Live)
	w.serial++
	switch n := w.rand.IntN(100); {
	case n < 45:
		c := Cell{Key: *key, Part: part, Value: value.String(fmt.Sprint(w.serial, strings.Repeat("x", pick(w.rand, 0, 10, 200)))), Due: pick(w.rand, 0, w.roomy.Now()+w.rand.Int64N(50))}
		w.both(func(t *Table) { t.Set(c) })
	case n < 52:
		w.both(func(t *Table) { t.Set(Cell{Key: *key, Part: part}) })
	case n < 67:
		w.same("a value", func(t *Table) any { return fmt.Sprint(t.Get(key, part)) })
	case n < 75:
		w.same("a scan", func(t *Table) any { return fmt.Sprint(t.Next(key, part)) })
	case n < 79:
		reading, most := w.roomy.Now()+w.rand.Int64N(10), 1+w.rand.IntN(40)
		w.same("what is due", func(t *Table) any { return t.Due(nil, clock, reading, most) })
	case n < 81:
		w.same("the next due", func(t *Table) any { return fmt.Sprint(t.NextDue(clock)) })
	case n < 93:
		tuple := tupleAt(w.rand.Uint64N(3), 1+w.rand.Uint64N(300))
		group = grouping.Group(w.keys[tuple.ID.Lo%uint64(len(w.keys))].Hash)
		w.same("seen", func(t *Table) any { return t.Seen(group, tuple) })
		w.both(func(t *Table) { t.Consume(group, tuple) })
	case n < 94: // the ids of track 2 go by live time from then on
		w.both(func(t *Table) { t.Follow([]topology.Track{{ID: 1}}, true) })
	case n < 95:
		millis := pick[int64](w.rand, 1, 1, 1, 5, idLife/3)
		w.both(func(t *Table) { t.Pass(millis) })
	case n < 96:
		w.same("a group's cells", func(t *Table) any {
			return slices.SortedFunc(slices.Values(t.CellsOf(group, func(Cell) bool { return true })), func(a, b Cell) int { return compareIDs(a.Key.Cell(a.Part), b.Key.Cell(b.Part)) })
		})
	default:
		w.advanceRecord()
	}
	w.same("sizes", func(t *Table) any { return []any{t.stats.Cells, t.stats.Timers, t.stats.IDs, t.stats.Bytes, t.Err()} })
}

// advanceRecord takes the next of the three steps of a record, between any of which the disk may be lost.
func (w *twins) advanceRecord() {
	switch {
	case w.writing == nil:
		w.tight.log.untidy = w.rand.IntN(4) == 0
		w.writing = w.tight.log.Cut(w.tight.Table)
	case !w.writing.stored:
		equal(w.t, "writing", w.tight.log.Write(w.t.Context(), w.writing, false), nil)
	default:
		w.tight.Written(w.writing)
		w.writing = nil
	}
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func TestATableOnDiskAnswersAsOneInMemory(t *testing.T) {
	s := storetest.New(t)
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			o := Options{Tasks: 256, Clock: []Clock{Aged, Event, Live}[seed]}
			w := &twins{t: t, rand: rand.New(rand.NewPCG(seed, 2)), roomy: NewTable(o)}
			for n := 0; len(w.keys) < 100; n++ {
				if key := keyOf(n); w.roomy.Owns(grouping.Group(key.Hash)) {
					w.keys = append(w.keys, key, key.Of(turn.ClockTimers), key.Of(turn.EventTimers))
				}
			}
			o.Cache = newCache(t, 2000<<seed)
			log, table, err := Open(t.Context(), s, "t", fmt.Sprint("s", seed), o, Run{Round: 1})
			equal(t, "opening", err, nil)
			w.tight = task{table, log}
			repairs, onDisk := 0, int64(0)
			table.Repair = func() error {
				repairs++
				return log.Repair(t.Context(), table)
			}
			for range 2500 {
				if w.step(); w.rand.IntN(150) == 0 {
					_, disk := table.Footprint()
					onDisk, o.Cache = max(onDisk, disk), loseDisk(t, o.Cache, table)
				}
			}
			for clock := range ofIDs {
				w.same("all that is left to come due", func(t *Table) any { return t.Due(nil, clock, topology.Forever, math.MaxInt) })
			}
			if repairs < 5 || onDisk < 10_000 {
				t.Errorf("it was repaired %d times, and had at most %d bytes on disk", repairs, onDisk)
			}
			table.Release()
			equal(t, "the memory that is left", o.Cache.Usage().Memory, 0)
		})
	}
}

// Each phase has many times the memory's worth of entries.
func TestMemoryStaysWithinItsLimit(t *testing.T) {
	const keys, limit = 1500, 64 << 10
	s, text := storetest.New(t), value.String(strings.Repeat("x", 100))
	o := Options{Tasks: 128, Clock: Event, Cache: newCache(t, limit)}
	var own []turn.Key
	for n := 0; len(own) < keys; n++ {
		if key := keyOf(n); spanOf(0, o.Tasks).has(grouping.Group(key.Hash)) {
			own = append(own, key)
		}
	}
	var k task
	within := func(when string) {
		t.Helper()
		memory, timers := int64(0), 0
		for i := range k.groups {
			memory += k.groups[i].memory()
		}
		for clock := range k.timers {
			timers += k.timers[clock].armed
		}
		if memory > limit || timers > keys/2 {
			t.Fatalf("%s, the entries take %d bytes, beside %d timers", when, memory, timers)
		}
	}
	k = open(t, s, o, Run{Round: 1})
	for n, key := range own {
		k.Set(Cell{Key: key, Value: text, Due: int64(1 + n*7919%keys)})
		if k.Consume(grouping.Group(key.Hash), tupleAt(0, uint64(n))); n%100 == 99 {
			k.commit(t)
			within("while it is filled")
		}
	}
	stats := k.Stats()
	k.Release()
	k = open(t, s, o, Run{Round: 2})
	defer k.Release()
	within("after a recovery")
	equal(t, "the sizes", k.Stats(), stats)
	for n, key := range own {
		if v, _ := k.Get(&key, 0); v != text || !k.Seen(grouping.Group(key.Hash), tupleAt(0, uint64(n))) {
			t.Fatalf("key %d has %v, or its id is lost", n, v)
		}
	}
	within("after reading all")
	for next := int64(1); next <= keys; within("while they expire") {
		for _, c := range k.Due(nil, Event, keys, 50) {
			equal(t, "the next due", c.Due, next)
			k.Set(Cell{Key: c.Key})
			next++
		}
	}
	k.Pass(idLife)
	within("after a day")
	equal(t, "what is left", fmt.Sprint(k.Stats().Cells, k.Stats().IDs), "0 0")
}

func TestAnIdleTableMakesRoomForAnother(t *testing.T) {
	const limit = 64 << 10
	o := Options{Tasks: 1, Cache: newCache(t, limit)}
	fill := func() *Table {
		table := NewTable(o)
		t.Cleanup(table.Release)
		for n := range 440 {
			table.Set(Cell{Key: keyOf(n), Value: value.Int(1)})
		}
		table.Trim()
		return table
	}
	idle := fill()
	equal(t, "the disk while all fits", o.Cache.Usage().Disk, 0)
	fill()
	idle.Trim()
	if memory, disk := idle.Footprint(); disk == 0 || o.Cache.Usage().Memory > limit {
		t.Errorf("the idle one has %d in memory and %d on disk, of %+v", memory, disk, o.Cache.Usage())
	}
}

func TestWithoutADiskStateStaysInMemory(t *testing.T) {
	table := NewTable(Options{Tasks: 1, Cache: cache.New(cache.Options{Memory: 1000, Folder: "cold_test.go/no folder"})})
	for n := range 200 {
		table.Set(Cell{Key: keyOf(n), Value: value.Int(1)})
	}
	equal(t, "cells and error", fmt.Sprint(len(slices.Collect(table.Cells())), table.Err()), "200 <nil>")
}

func TestATableThatCannotBeRepairedWritesNothing(t *testing.T) {
	s, c := storetest.New(t), newCache(t, 1000)
	k := open(t, s, Options{Tasks: 64, Cache: c}, Run{Round: 1})
	for group := range 16 {
		k.Set(Cell{Key: keyIn(group), Value: value.String(strings.Repeat("x", 500))})
	}
	k.commit(t)
	failure := errors.New("the store is away")
	k.Repair = func() error { return failure }
	c.Close()
	k.log.untidy = true // so the record would have images, which lack all that was on disk
	equal(t, "writing", k.log.Write(t.Context(), k.log.Cut(k.Table), false), failure)
	equal(t, "cells", open(t, s, whole, Run{Round: 2}).Stats().Cells, 16)
}
