package state

import (
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/galestream/gale/grouping"
	"github.com/galestream/gale/internal/progress"
	"github.com/galestream/gale/internal/store"
	"github.com/galestream/gale/internal/store/storetest"
	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

var whole = Options{Tasks: 1}

func TestAFrozenWriterCannotWriteWhenItWakes(t *testing.T) {
	for _, c := range []struct {
		name           string
		tasks          int
		wrote, tidying bool
	}{
		{"restart", 1, true, false},
		{"rescale", 2, true, false},
		{"rescale before its first record", 2, false, false},
		{"rescale that has deleted its topic", 2, true, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			s, key := storetest.New(t), keyIn(0)
			frozen := open(t, s, whole, Run{Round: 1})
			if c.wrote {
				frozen.commit(t)
			}
			var heir task
			for i := c.tasks - 1; i >= 0; i-- {
				if heir = open(t, s, Options{Task: i, Tasks: c.tasks}, Run{Round: 2}); c.tidying {
					heir.commit(t)
				}
			}
			frozen.Set(Cell{Key: key, Value: value.Int(1)})
			r := frozen.log.Cut(frozen.Table)
			for range 2 {
				equal(t, "its write", frozen.log.Write(t.Context(), r, true), store.ErrFenced)
			}
			if _, _, err := Open(t.Context(), s, "t", "state", whole, Run{Round: 1}); !errors.Is(err, store.ErrFenced) {
				t.Fatalf("opening again: %v", err)
			}
			heir.commit(t)
			equal(t, "cells", open(t, s, whole, Run{Round: 3}).Stats().Cells, 0)
		})
	}
}

// The successor has shown itself but not yet fenced, so the old owner can finish a
// snapshot that covers the successor's groups.
func TestAnOldOwnerDeletesNothingOfItsSuccessor(t *testing.T) {
	s := storetest.New(t)
	old := open(t, s, whole, Run{Round: 1})
	heir, _, err := s.Log("t", "state").Journal(t.Context(), "0-511", 2, func(string) bool { return false })
	equal(t, "opening", err, nil)
	old.log.untidy = true
	old.commit(t)
	equal(t, "the successor", heir.Check(t.Context()), nil)
}

func TestSiblingsOpenAndCompactTogether(t *testing.T) {
	const keys = 3000
	s := storetest.New(t)
	for round, tasks := range []int{2, 5, 3, 8, 2} {
		var all sync.WaitGroup
		for i := range tasks {
			all.Go(func() {
				log, table, err := Open(t.Context(), s, "t", "state", Options{Task: i, Tasks: tasks}, Run{Round: uint64(round + 1)})
				for n := 0; n < keys && err == nil; n++ {
					if key := keyOf(n); table.Owns(grouping.Group(key.Hash)) {
						v, _ := table.Get(&key, 0)
						count, _ := v.Int()
						table.Set(Cell{Key: key, Value: value.Int(count + 1)})
					}
					for err == nil && (n%500 == 499 && table.Dirty() || log.Wants(table)) {
						err = log.Write(t.Context(), log.Cut(table), false)
					}
				}
				if err != nil {
					t.Error(err)
				}
			})
		}
		all.Wait()
		topics, err := s.Log("t", "state").Topics(t.Context(), "*")
		if err != nil || len(topics) != tasks {
			t.Fatalf("%d tasks left %v: %v", tasks, topics, err)
		}
	}
	k := open(t, s, whole, Run{Round: 9})
	equal(t, "cells", k.Stats().Cells, keys)
	for c := range k.Cells() {
		equal(t, "count", c.Value, value.Int(5))
	}
}

func TestStorageFollowsTheLiveState(t *testing.T) {
	const keys = 1000
	for name, restartEvery := range map[string]int{"steady": 1000, "restarting": 8} {
		t.Run(name, func(t *testing.T) {
			s := storetest.New(t)
			var k task
			within := func(most int64) {
				t.Helper()
				if size, err := s.Log("t", "state").Size(t.Context()); err != nil || size > most {
					t.Fatalf("%d bytes hold %d: %v", size, k.Stats().Bytes, err)
				}
			}
			for batch := range 150 {
				if batch%restartEvery == 0 {
					k = open(t, s, whole, Run{Round: uint64(batch + 1)})
				}
				for n := range 150 {
					k.Set(Cell{Key: keyOf((batch*150 + n) % keys), Value: value.String(noise(1000))})
				}
				k.commitOne(t)
				within(10 << 20)
			}
			for n := range keys {
				k.Set(Cell{Key: keyOf(n)})
			}
			k.commit(t)
			within(leastSlack + 64<<10)
		})
	}
}

// A rescale starts a snapshot of all state at once, while the tasks have a backlog.
func TestImagesOfLargeGroupsGoNoFasterThanTheirRoomWhileThereAreChanges(t *testing.T) {
	const groups, records = 8, 12
	k := open(t, storetest.New(t), Options{Tasks: grouping.Groups / groups}, Run{Round: 1})
	for group := range groups {
		k.Set(Cell{Key: keyIn(group), Value: value.String(noise(4 * imageBytes))})
	}
	k.commit(t)
	k.log.untidy = true
	for n := range uint64(records) {
		k.Consume(0, tupleAt(1, n+1))
		k.commitOne(t)
	}
	equal(t, "the groups with an image", k.log.left.first, records/4)
	for range groups - records/4 {
		k.commitOne(t)
	}
	equal(t, "a snapshot is under way, after a record for each other group", k.log.Wants(k.Table), false)
}

func TestWhatASnapshotHasReplacedIsDeletedALittleWithEachRecord(t *testing.T) {
	defer func(old int64) { collectBytes = old }(collectBytes)
	collectBytes = 200_000
	s := storetest.New(t)
	k := open(t, s, whole, Run{Round: 1})
	for group := range 20 {
		k.Set(Cell{Key: keyIn(group), Value: value.String(noise(50_000))})
		k.commitOne(t)
	}
	var size, most int64
	for k.log.untidy = true; k.log.Wants(k.Table); {
		k.commitOne(t)
		now, err := s.Log("t", "state").Size(t.Context())
		equal(t, "error", err, nil)
		size, most = now, max(most, size-now)
	}
	if most == 0 || most > 2*collectBytes || size > k.Stats().Bytes*11/10 {
		t.Errorf("%d bytes went with one record, and %d are left for %d", most, size, k.Stats().Bytes)
	}
	equal(t, "cells", open(t, s, whole, Run{Round: 2}).Stats().Cells, 20)
}

func TestManySmallRecordsAreCompacted(t *testing.T) {
	s := storetest.New(t)
	k := open(t, s, whole, Run{Round: 1})
	for range leastSlack/leastWeight + 10 {
		k.Pass(1)
		k.commit(t)
	}
	if topics, err := s.Log("t", "state").Topics(t.Context(), "*"); err != nil || topics["0-1023"] > 12 {
		t.Fatalf("messages: %v, %v", topics, err)
	}
	equal(t, "a group's clock", open(t, s, whole, Run{Round: 2}).group(7).skew, leastSlack/leastWeight+10)
}

func TestLiveDuesKeepTheirDistanceWhenOwnersMerge(t *testing.T) {
	s, keys := storetest.New(t), []turn.Key{keyIn(0), keyIn(1023)}
	for i, passed := range []int64{100, 900} {
		k := open(t, s, Options{Task: i, Tasks: 2, Clock: Live}, Run{Round: 1})
		k.Pass(5000 * passed)
		k.Set(Cell{Key: keys[i], Value: value.Int(passed), Due: k.Now() + 1000})
		k.Pass(passed)
		k.SetTimes(passed, -passed)
		k.commit(t)
	}
	for round := range int64(3) {
		k := open(t, s, Options{Tasks: 1, Clock: Live}, Run{Round: uint64(round + 2)})
		due := k.Due(nil, Live, k.Now()+1000, 9)
		equal(t, "time left", fmt.Sprint(len(due), due[0].Due-k.Now(), due[1].Due-k.Now()), fmt.Sprint(2, 100-10*round, 900-10*round))
		equal(t, "times", fmt.Sprint(k.Times()), "900 -100")
		k.Pass(10)
		k.commit(t)
	}
	k := open(t, s, whole, Run{Round: 9})
	k.Set(Cell{Key: keys[0], Value: value.Int(1), Due: 77})
	k.Pass(10)
	k.commit(t)
	_, due := open(t, s, whole, Run{Round: 10}).Get(&keys[0], 0)
	equal(t, "a due in event time", due, 77)
}

func TestStoredFloorsOnlyPruneIDs(t *testing.T) {
	s := storetest.New(t)
	k := open(t, s, whole, Run{Round: 1})
	k.Consume(0, tupleAt(1, 5))
	k.Consume(0, tupleAt(1, 6))
	k.Follow([]topology.Track{{ID: 1, Floor: 5}}, true)
	k.commit(t)
	k = open(t, s, whole, Run{Round: 2})
	equal(t, "ids, and seen", fmt.Sprint(k.Stats().IDs, k.Seen(0, tupleAt(1, 5)), k.Seen(0, tupleAt(1, 6))), "1 false true")
}

func TestARunThatBeginsAfreshDiscardsOtherEpochs(t *testing.T) {
	s, first, second := storetest.New(t), topology.ID{Lo: 1}, topology.ID{Lo: 2}
	k := open(t, s, whole, Run{Epoch: first, Round: 1, Afresh: true})
	for n := range 100 {
		k.Set(Cell{Key: keyOf(n), Value: value.Int(1)})
	}
	k.Emit(1023, new(outputOf(1)))
	k.SetTimes(5, 5)
	k.Follow([]topology.Track{{ID: 1, Floor: 9}}, true)
	k.commit(t)
	equal(t, "cells of a resumed run", open(t, s, whole, Run{Epoch: first, Round: 2, Afresh: true}).Stats().Cells, 100)
	equal(t, "cells of a run that inherits", open(t, s, whole, Run{Epoch: second, Round: 3}).Stats().Cells, 100)

	k = open(t, s, whole, Run{Epoch: second, Round: 4, Afresh: true})
	equal(t, "stats", k.Stats(), Stats{})
	equal(t, "a snapshot is due", k.log.Wants(k.Table), true)
	k.Set(Cell{Key: keyIn(0), Value: value.String(noise(2 * imageBytes))})
	k.Consume(1023, tupleAt(1, 1))
	k.commitOne(t) // only the first group has an image

	for i, afresh := range []bool{true, false} {
		k = open(t, s, whole, Run{Epoch: second, Round: uint64(5 + i), Afresh: afresh})
		watermark, _ := k.Times()
		equal(t, "what is left", fmt.Sprint(k.Stats().Cells, k.Stats().IDs, k.Stats().Outputs, watermark), fmt.Sprint(1, 1, 0, topology.Beginning))
	}
}

func TestOutputsOfEarlierRoundsComeFirst(t *testing.T) {
	s := storetest.New(t)
	k := open(t, s, whole, Run{Round: 1})
	k.Emit(1, new(outputOf(1)))
	k.Emit(0, new(outputOf(2)))
	k.commit(t)
	for n := range uint64(2) { // the same round twice, as after an error
		k = open(t, s, Options{Task: 1, Tasks: 2}, Run{Round: 2})
		k.Emit(1023, new(outputOf(3+n)))
		k.commit(t)
	}
	var got []uint64
	for _, out := range open(t, s, whole, Run{Round: 3}).Unsent(nil, 9) {
		got = append(got, out.ID.Lo)
	}
	equal(t, "order", fmt.Sprint(got), "[1 2 3 4]")
}

func TestDescribeLeavesTheWriterAlone(t *testing.T) {
	s := storetest.New(t)
	stats, err := Describe(t.Context(), s, "t", "state")
	logs, _ := s.Logs(t.Context(), "t")
	equal(t, "a missing log", fmt.Sprint(stats, err, logs), fmt.Sprint(Description{}, nil, []string{}))
	k := open(t, s, Options{Task: 1, Tasks: 2}, Run{Round: 1})
	k.Set(Cell{Key: keyIn(600), Value: value.Int(1)})
	k.Consume(600, tupleAt(1, 1))
	k.Emit(600, new(outputOf(1)))
	k.commit(t)
	stats, err = Describe(t.Context(), s, "t", "state")
	equal(t, "error", err, nil)
	equal(t, "stats", stats.Stats, k.Stats())
	k.commit(t)
}

func TestIDsOfAStagesEarlierStartGoForGoodOnceAllHaveReported(t *testing.T) {
	s, earlier, now := storetest.New(t), progress.NewStoreTrack(), []topology.Track{{ID: progress.NewStoreTrack()}}
	k := open(t, s, whole, Run{Round: 1})
	k.Consume(0, tupleAt(earlier, 5))
	k.commit(t)
	k = open(t, s, whole, Run{Round: 2})
	k.Follow(now, false)
	equal(t, "while some have not", k.Seen(0, tupleAt(earlier, 5)), true)
	k.Follow(now, true)
	k.Consume(0, tupleAt(now[0].ID, 1))
	k.commit(t)
	k = open(t, s, whole, Run{Round: 3})
	equal(t, "ids, and which", fmt.Sprint(k.Stats().IDs, k.Seen(0, tupleAt(now[0].ID, 1))), "1 true")
}
