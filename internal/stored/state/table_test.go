package state

import (
	"fmt"
	"math"
	"testing"

	"github.com/galestream/gale/grouping"
	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

func TestSpansAreTheGroupsThatRoutingGives(t *testing.T) {
	for tasks := 1; tasks <= grouping.Groups; tasks++ {
		next := 0
		for i := range tasks {
			s := spanOf(i, tasks)
			if s.first != next || grouping.Owner(s.first, tasks) != i || grouping.Owner(s.end-1, tasks) != i {
				t.Fatalf("task %d of %d has %v", i, tasks, s)
			}
			next = s.end
		}
		equal(t, "the end", next, grouping.Groups)
	}
}

func TestNames(t *testing.T) {
	kind, ref, ok := ParseLogName(LogName(Join, "pair_up", "a"))
	equal(t, "parsed", fmt.Sprintf("%s %s %t", kind, ref, ok), "join pair_up true")
	equal(t, "signatures share a log", LogName(Keyed, "n", "a") == LogName(Keyed, "n", "b"), false)
	for _, name := range []string{"dead", "state-n", "queue-n-01234567", "5", "7-3", "0-1024", "0-1x", "-1-4"} {
		_, _, ok := ParseLogName(name)
		if _, err := parseTopic(name); ok || err == nil {
			t.Errorf("%q was taken for a log's name or a topic", name)
		}
	}
}

func TestARecordHasOnlyTheLastValueOfACell(t *testing.T) {
	table, once := NewTable(whole), NewTable(whole)
	for n := range int64(1000) {
		table.Set(Cell{Key: keyOf(1), Part: 3, Value: value.Int(n)})
	}
	last := Cell{Key: keyOf(1), Part: 3, Value: value.Int(999)}
	once.Set(last)
	equal(t, "stats", table.Stats(), once.Stats())
	equal(t, "record", string(table.cut(Run{}, span{}).data), string(once.cut(Run{}, span{}).data))
	for c := range table.Cells() {
		equal(t, "cell", c, last)
	}
	table.Set(Cell{Key: keyOf(2)})
	table.Pass(1)
	table.SetTimes(1, 1)
	table.Follow([]topology.Track{{ID: 1, Floor: 1}}, true)
	equal(t, "dirty", table.Dirty(), false)
	table.Set(Cell{Key: keyOf(1), Part: 3})
	equal(t, "after a delete", fmt.Sprint(table.Dirty(), table.Stats().Cells, table.Stats().Bytes), "true 0 0")
}

func TestCellsComeDueOnceAndInOrder(t *testing.T) {
	table := NewTable(Options{Tasks: 1, Clock: Event})
	set := func(part uint64, due int64) {
		table.Set(Cell{Key: keyOf(1), Part: part, Value: value.Int(1), Due: due})
	}
	due := func(upTo int64, most int) (parts string) {
		for _, c := range table.Due(nil, Event, upTo, most) {
			parts += fmt.Sprint(c.Part)
		}
		return parts
	}
	set(5, 20)
	for n := range int64(10_000) {
		set(1, 10_029-n)
	}
	if len(table.timers[Event].list) > 2000 {
		t.Fatalf("two cells have %d timers", len(table.timers[Event].list))
	}
	set(2, -5)
	set(3, 1)
	set(3, 0)
	set(4, 20)
	set(6, 2)
	table.Set(Cell{Key: keyOf(1), Part: 6})
	equal(t, "early", table.HasDue(Event, -6), false)
	equal(t, "the first two", due(20, 2), "24")
	equal(t, "the rest", due(30, 9), "51")
	equal(t, "again", table.HasDue(Event, topology.Forever), false)
	equal(t, "cells", table.Stats().Cells, 5)
	set(4, 20)
	equal(t, "once it is set", due(20, 9), "4")
}

func TestIDsGoByFloorOrAfterADay(t *testing.T) {
	table, named := NewTable(whole), tupleAt(1, 2)
	named.Origin.Named = true
	tuples := []*topology.Tuple{tupleAt(1, 1), tupleAt(1, 9), tupleAt(2, 9), named, tupleAt(0, 7)}
	check := func(when, want string) {
		t.Helper()
		got := fmt.Sprint(table.Stats().IDs, " ")
		for _, tuple := range tuples {
			got += fmt.Sprint(table.Seen(0, tuple))[:1]
		}
		equal(t, when, got, want)
	}
	table.Follow([]topology.Track{{ID: 1, Floor: 2}}, false)
	check("below a floor", "0 tffff")
	for _, tuple := range tuples {
		table.Consume(0, tuple)
		table.Consume(0, tuple)
	}
	table.Pass(idLife - 1)
	table.Follow([]topology.Track{{ID: 1, Floor: 1}}, false)
	check("within a day", "4 ttttt")
	table.Pass(1)
	check("after it", "2 tttff")
	table.Follow([]topology.Track{{ID: 1, Floor: 9}}, true)
	table.Pass(idLife - 1)
	check("without track 2", "1 tttff")
	table.Pass(1)
	check("a day later", "0 ttfff")
	table.Follow(nil, true)
	equal(t, "tracks", len(table.tracks), 0)
}

func TestParkedTupleIsKnownByItsIDAlone(t *testing.T) {
	table, parked := NewTable(whole), tupleAt(1, 5)
	parked.Origin.Parked = true
	table.Follow([]topology.Track{{ID: 1, Floor: 9}}, true)
	equal(t, "below the floor", table.Seen(0, parked), false)
	table.Consume(0, parked)
	equal(t, "once consumed", table.Seen(0, parked), true)
	table.Follow([]topology.Track{{ID: 1, Floor: 9}}, true)
	equal(t, "ids after the next report", table.Stats().IDs, 0)
}

func TestOutputsWaitForTheirRecords(t *testing.T) {
	table := NewTable(whole)
	table.Emit(0, new(outputOf(1)))
	table.Emit(0, new(outputOf(2)))
	r := table.cut(Run{}, span{})
	table.Emit(0, new(outputOf(3)))
	equal(t, "before it is written", len(table.Unsent(nil, 9)), 0)
	table.Written(r)
	equal(t, "sent", fmt.Sprint(len(table.Unsent(nil, 1)), len(table.Unsent(nil, 9)), len(table.Unsent(nil, 9))), "1 1 0")
	table.Done([]uint64{2, 2, 0, 3, 99})
	table.Written(table.cut(Run{}, span{}))
	equal(t, "finished and left", fmt.Sprint(table.Finished(), table.Stats().Outputs), "0 2")
	table.Done([]uint64{1})
	r = table.cut(Run{}, span{})
	equal(t, "before the mark is written", table.Finished(), 0)
	table.Written(r)
	equal(t, "after", table.Finished(), 2)

	for n := range uint64(1000) {
		table.Emit(0, new(outputOf(n)))
		table.Written(table.cut(Run{}, span{}))
		table.Done([]uint64{table.LastRef()})
	}
	if n := len(table.outputs.list); n > 2 {
		t.Fatalf("one unfinished output holds on to %d", n)
	}
}

func TestAKeyHasTimersOnSeveralClocks(t *testing.T) {
	table := NewTable(Options{Tasks: 1, Clock: Aged})
	for part := range uint64(9) {
		table.Set(Cell{Key: keyOf(1).Of(turn.Kind(part % 3)), Part: part / 3, Value: value.Int(1), Due: 100 - int64(part)})
	}
	table.Set(Cell{Key: keyOf(1).Of(turn.EventTimers), Part: 1})
	table.SetOwnTimer(Ticks, 96)
	equal(t, "timers", table.Stats().Timers, 5)
	for clock, want := range map[Clock]string{Live: "", Ticks: "0@96 ", Aged: "2@94 1@97 0@100 ", Wall: "2@93 1@96 0@99 ", Event: "2@92 0@98 "} {
		got := ""
		for _, c := range table.Due(table.Due(nil, clock, 90, 9), clock, 100, 9) {
			got += fmt.Sprint(c.Part, "@", c.Due, " ")
		}
		equal(t, fmt.Sprint("clock ", clock), got, want)
	}
}

func TestAScanGivesOneKeysPartsInOrder(t *testing.T) {
	parts := []uint64{0, 1, 7, 1 << 62, 1 << 63, math.MaxUint64 - 1, math.MaxUint64}
	for _, lo := range []uint64{0, 1, 1 << 63, math.MaxUint64 - 3, math.MaxUint64} {
		table, key, neighbour := NewTable(whole), keyOf(1), keyOf(1)
		key.ID.Lo, neighbour.ID.Lo = lo, lo+3
		scan := func(from uint64) (found []uint64) {
			for c, ok := table.Next(&key, from); ok; c, ok = table.Next(&key, c.Part+1) {
				if found = append(found, c.Part); c.Part == math.MaxUint64 {
					break
				}
			}
			return found
		}
		table.Set(Cell{Key: neighbour, Value: value.Int(1)})
		for i, part := range parts {
			table.Set(Cell{Key: key, Part: part, Value: value.Int(1)})
			if i > 1 {
				equal(t, "so far", fmt.Sprint(scan(0)), fmt.Sprint(parts[:i+1]))
			}
		}
		table.Set(Cell{Key: key, Part: 7})
		equal(t, "from 2, without 7", fmt.Sprint(scan(2)), fmt.Sprint(parts[3:]))
	}
}
