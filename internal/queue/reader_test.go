package queue

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/galestream/gale/internal/store/storetest"
	"github.com/galestream/gale/internal/wire"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// With one tuple stuck in each record, a large window would outgrow what the marks can hold.
func TestReadingWaitsWhileTooManyRecordsArePartlyDone(t *testing.T) {
	ctx, log := t.Context(), storetest.New(t).Log("t", "l")
	r, err := NewReader(log, 1<<20, 1)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	r.mostMarked = 3
	tuple := wire.Stored{Tuple: topology.Tuple{Parent: &topology.Port{}, Fields: value.Object()}}
	var stuck []uint64
	for n := range 4 {
		if _, err := Write(ctx, log, "a", []wire.Stored{tuple, tuple}); err != nil {
			t.Fatal(err)
		}
		if n == 3 {
			brief, cancel := context.WithTimeout(ctx, 100*time.Millisecond)
			items, err := r.Read(brief, 2, false)
			if cancel(); !errors.Is(err, context.DeadlineExceeded) {
				t.Fatalf("it read %d more tuples: %v", len(items), err)
			}
			if err := r.Ack(ctx, stuck[:1]); err != nil {
				t.Fatal(err)
			}
		}
		items, err := r.Read(ctx, 2, false)
		if err == nil {
			stuck, err = append(stuck, items[0].Ref), r.Ack(ctx, []uint64{items[1].Ref})
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestTheMostMarksFitAMessage(t *testing.T) {
	marks, err := storetest.New(t).Log("t", "l").Marks(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for record := range uint64(2 * mostMarked) { // records that were read by then may add to them
		marks.Set(1<<40+record, fullRecord-1)
	}
	if err := marks.Save(t.Context()); err != nil {
		t.Error(err)
	}
}
