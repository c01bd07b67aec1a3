package state

import (
	"fmt"
	"testing"

	"github.com/galestream/gale/grouping"
	"github.com/galestream/gale/internal/store"
	"github.com/galestream/gale/internal/store/storetest"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// holder is a worker.
type holder struct {
	*Warm
	Loads
}

func newHolder() *holder { return &holder{Warm: NewWarm(nil)} }

func (h *holder) options(task, tasks int) Options {
	return Options{Task: task, Tasks: tasks, Warm: h.Warm, Loads: &h.Loads}
}

// loaded returns the groups that it has read from their beginning since it was last asked, and whether it has read anything.
func (h *holder) loaded(r Reason) string {
	return fmt.Sprint(h.Loads[r].Groups.Swap(0), h.Loads[r].Bytes.Swap(0) > 0)
}

func (k task) setAll(n int64) {
	for i := range 2000 {
		if key := keyOf(i); k.Owns(grouping.Group(key.Hash)) {
			k.Set(Cell{Key: key, Value: value.Int(n)})
		}
	}
}

func (k task) wantAll(t *testing.T, n int64) {
	t.Helper()
	for i := range 2000 {
		if key := keyOf(i); k.Owns(grouping.Group(key.Hash)) {
			v, _ := k.Get(&key, 0)
			equal(t, "a value", v, value.Int(n))
		}
	}
}

func (k task) leave(t *testing.T) {
	t.Helper()
	equal(t, "leaving", k.log.Leave(t.Context(), k.Table), nil)
}

func TestOnlyGroupsThatWereNotKeptAreLoaded(t *testing.T) {
	s, a, b := storetest.New(t), newHolder(), newHolder()
	k := open(t, s, a.options(0, 1), Run{Round: 1})
	k.setAll(1)
	k.log.Cut(k.Table) // it is never written, and more is pending
	k.setAll(2)
	k.leave(t)

	k = open(t, s, a.options(0, 1), Run{Round: 2})
	equal(t, "after a restart", a.loaded(ToStart), "0 false")
	k.wantAll(t, 2)
	ahead := Share{"state", b.options(3, 4)}
	equal(t, "catching up", b.CatchUp(t.Context(), s, "t", ahead, nil), nil)
	equal(t, "ahead", b.loaded(Ahead), "256 true")
	k.setAll(3)
	k.leave(t)

	for i, want := range []string{"0 false", "0 false", "256 true", "0 true"} {
		h := []*holder{a, a, b, b}[i]
		open(t, s, h.options(i, 4), Run{Round: 3}).wantAll(t, 3)
		equal(t, fmt.Sprint("task ", i), h.loaded(ToStart), want)
	}
}

func TestKeptGroupsAreUsedOnlyAsFarAsTheyMatchTheLog(t *testing.T) {
	write := func(t *testing.T, s *store.Store, tidy bool) {
		other := open(t, s, whole, Run{Round: 2})
		other.setAll(2)
		other.log.untidy = tidy
		other.commit(t)
	}
	for name, c := range map[string]struct {
		meanwhile func(*testing.T, *store.Store)
		loaded    string
	}{
		"another has written":            {func(t *testing.T, s *store.Store) { write(t, s, false) }, "0 true"},
		"another has written a snapshot": {func(t *testing.T, s *store.Store) { write(t, s, true) }, "1024 true"},
		"the log was purged, and has come as far again": {func(t *testing.T, s *store.Store) {
			equal(t, "dropping", s.Log("t", "state").Drop(t.Context()), nil)
			write(t, s, false)
		}, "1024 true"},
	} {
		t.Run(name, func(t *testing.T) {
			s, h := storetest.New(t), newHolder()
			k := open(t, s, h.options(0, 1), Run{Round: 1})
			k.setAll(1)
			k.leave(t)
			c.meanwhile(t, s)
			open(t, s, h.options(0, 1), Run{Round: 3}).wantAll(t, 2)
			equal(t, "loaded", h.loaded(ToStart), c.loaded)
		})
	}
}

func TestASnapshotThatWasFollowedIsNotMadeAgain(t *testing.T) {
	s, h := storetest.New(t), newHolder()
	k, share := open(t, s, whole, Run{Round: 1}), Share{"state", h.options(0, 1)}
	for range 7 {
		for n := range 1024 {
			k.Set(Cell{Key: keyOf(n), Value: value.String(noise(1000))})
		}
		k.commitOne(t)
		equal(t, "catching up", h.CatchUp(t.Context(), s, "t", share, nil), nil)
	}
	equal(t, "a snapshot is due at first", k.log.Wants(k.Table), true)
	for k.log.Wants(k.Table) {
		k.commitOne(t)
		equal(t, "catching up", h.CatchUp(t.Context(), s, "t", share, nil), nil)
	}
	heir := open(t, s, share.Options, Run{Round: 2})
	equal(t, "read in the pause, and a snapshot is due", fmt.Sprint(h.loaded(ToStart), " ", heir.log.Wants(heir.Table)), "0 false false")
}

func TestAFencedTableLeavesNothing(t *testing.T) {
	s, h := storetest.New(t), newHolder()
	k := open(t, s, h.options(0, 1), Run{Round: 1})
	k.setAll(1)
	k.commit(t)
	open(t, s, whole, Run{Round: 2})
	k.setAll(2)
	equal(t, "leaving", k.log.Leave(t.Context(), k.Table), store.ErrFenced)
	open(t, s, h.options(0, 1), Run{Round: 3}).wantAll(t, 1)
}

func TestARunThatBeginsAfreshDiscardsWhatWasKept(t *testing.T) {
	s, h := storetest.New(t), newHolder()
	k := open(t, s, h.options(0, 1), Run{Epoch: topology.ID{Lo: 1}, Round: 1, Afresh: true})
	k.setAll(1)
	k.Emit(0, new(outputOf(1)))
	k.leave(t)
	equal(t, "stats", open(t, s, h.options(0, 1), Run{Epoch: topology.ID{Lo: 2}, Round: 2, Afresh: true}).Stats(), Stats{})
}

func TestKeptValuesGoByANewClock(t *testing.T) {
	for _, memory := range []int64{1 << 20, 1000} {
		s, c := storetest.New(t), newCache(t, memory)
		o := Options{Tasks: 64, Cache: c, Warm: NewWarm(c)}
		k := open(t, s, o, Run{Round: 1})
		for group := range 16 {
			k.Set(Cell{Key: keyIn(group), Value: value.Int(1), Due: 5})
		}
		k.leave(t)
		o.Clock = Aged
		k = open(t, s, o, Run{Round: 2})
		equal(t, "due", len(k.Due(nil, Aged, 5, 99)), 16)
		k.leave(t)
		k = open(t, s, o, Run{Round: 3})
		equal(t, "due again, since they were not deleted", len(k.Due(nil, Aged, 5, 99)), 16)
		k.leave(t)
		o.Warm.KeepOnly(nil)
		equal(t, "the memory that is left", c.Usage().Memory, 0)
	}
}
