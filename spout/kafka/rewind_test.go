package kafka

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/galestream/gale/topology"
)

func TestRewindIsDoneOnceThroughRestarts(t *testing.T) {
	s := realSource(t, 1)
	s.fill(t, 0, 20, 1)
	first := s.open(t, "", catchUp).rest()

	var done atomic.Int64
	id := topology.NewID()
	pending := func(task *topology.Task) {
		task.Rewind = topology.Rewind{ID: id, Done: func(context.Context) error { done.Add(1); return nil }}
	}
	r := s.open(t, `"start":"latest"`, pending)
	again := r.take(5)
	expect(t, again, 0, 5)
	if again[0].ID == first[0].ID || again[0].Track == first[0].Track {
		t.Error("a record that is read again has its old id or track")
	}
	r.ack(again...)
	eventually(t, "the rewind is done", func() bool { return done.Load() > 0 })
	r.close()

	// The request is still pending if a crash came before that was stored.
	expect(t, s.open(t, "", pending, catchUp).rest(), 5, 20)
}

func TestTellsThatItIsCaughtUpAfterARewindAndReadsOn(t *testing.T) {
	s := realSource(t, 2)
	s.fill(t, 0, 20, 2)
	s.open(t, "", catchUp).rest()
	id := topology.NewID()
	r := s.open(t, "", func(task *topology.Task) {
		task.TellCaughtUp, task.Rewind = true, topology.Rewind{ID: id, Done: func(context.Context) error { return nil }}
	})
	if got := numbers(r.take(20)); len(slices.Compact(slices.Sorted(slices.Values(got)))) != 20 {
		t.Errorf("it read %v", got)
	}
	if _, err := r.next(patience, 1); !errors.Is(err, topology.ErrCaughtUp) {
		t.Fatalf("after the backlog, Next returned %v", err)
	}
	s.fill(t, 20, 21, 2)
	expect(t, r.take(1), 20, 21)
}
