package deadletter_test

import (
	"fmt"
	"testing"

	"github.com/galestream/gale/internal/deadletter"
	"github.com/galestream/gale/internal/store/storetest"
	"github.com/galestream/gale/internal/wire"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

func put(t *testing.T, box *deadletter.Box, epoch uint64, ids ...uint64) {
	t.Helper()
	var letters []wire.Stored
	for _, id := range ids {
		letters = append(letters, wire.Stored{Tuple: topology.Tuple{ID: topology.ID{Lo: id}, Parent: &topology.Port{}, Fields: value.Object()}})
	}
	if _, err := box.Put(t.Context(), "sink", topology.ID{Lo: epoch}, letters); err != nil {
		t.Fatal(err)
	}
}

func list(t *testing.T, box *deadletter.Box) string {
	t.Helper()
	var ids []uint64
	for letter, err := range box.All(t.Context()) {
		if err != nil {
			t.Fatal(err)
		}
		ids = append(ids, letter.ID.Lo)
	}
	return fmt.Sprint(ids)
}

func TestLetterStoredTwiceCountsOnce(t *testing.T) {
	box := deadletter.Open(storetest.New(t), "t")
	put(t, box, 1, 1, 2)
	put(t, box, 1, 2, 3)
	if got := list(t, box); got != "[1 2 3]" {
		t.Errorf("listed %s", got)
	}
	replayed, err := box.Replay(t.Context(), func(l deadletter.Letter) bool { return l.ID.Lo == 2 })
	if got := list(t, box); err != nil || replayed.Count != 1 || got != "[1 3]" {
		t.Errorf("replayed %d (%v), leaving %s", replayed.Count, err, got)
	}
}

func TestPurgeKeepsTheOthersAndTheirRun(t *testing.T) {
	box := deadletter.Open(storetest.New(t), "t")
	put(t, box, 1, 1, 2, 3)
	put(t, box, 2, 4)
	if n, err := box.Purge(t.Context(), func(l deadletter.Letter) bool { return l.ID.Lo == 2 }); n != 1 || err != nil {
		t.Fatalf("purged %d: %v", n, err)
	}
	if n, err := box.Count(t.Context(), topology.ID{Lo: 1}); n != 2 || err != nil {
		t.Errorf("the first run has %d letters (%v), want 2", n, err)
	}
}
